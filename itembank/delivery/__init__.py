"""Examinees, their sessions and their responses."""
