"""Everything that writes examinees, sessions and responses."""
