"""Reading, writing and ordering many rows at once."""
