"""All that only reads."""
