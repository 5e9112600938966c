"""A psychometric item bank."""
