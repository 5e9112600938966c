"""Item parameters from item text. Nothing here imports Django."""
