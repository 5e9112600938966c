"""Summaries, sentences and plots, for pages and reports alike."""
