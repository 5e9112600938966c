"""Items in and out of files. Nothing here imports Django."""
