"""Everything that reads ratings and estimates from the database."""
