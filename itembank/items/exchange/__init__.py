"""Item files into and out of the bank."""
