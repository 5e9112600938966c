"""The tables of a many-facet analysis, computed from arrays of ratings and estimates."""
