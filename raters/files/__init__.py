"""Reading ratings from the files that scoring programmes keep."""

from raters.files.options import ReadingOptions
from raters.files.reading import current_ratings, read_anchors, read_ratings

__all__ = ["ReadingOptions", "current_ratings", "read_anchors", "read_ratings"]
