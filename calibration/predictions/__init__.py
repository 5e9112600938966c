"""Stored predictors, their predictions, and the jobs and pages around them."""
