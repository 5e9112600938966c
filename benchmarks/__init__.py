"""Side-by-side timings and accuracy studies. Run each as `python -m benchmarks.NAME`."""
