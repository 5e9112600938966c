"""The changes-since feed, by which another system keeps its copy current."""
