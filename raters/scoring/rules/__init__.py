"""The decisions of scoring, on plain data and without Django."""
