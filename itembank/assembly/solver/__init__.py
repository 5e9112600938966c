"""Chooses the items of a form by mixed-integer programming. Nothing here imports Django."""
