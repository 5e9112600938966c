"""Everything that reads examinees, sessions and responses."""
