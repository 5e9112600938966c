"""Bringing a file of ratings into an assessment."""
