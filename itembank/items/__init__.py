"""The item bank: writing, review, security and search."""
