"""Reading and writing many rows at once: `bulk` for plain values, `instances` for model instances."""
