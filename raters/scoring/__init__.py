"""Scoring operations: scripts out to raters, and scores out to examinees."""
