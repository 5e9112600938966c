"""Assessments, raters, ratings, and the fits and alerts that follow them."""
