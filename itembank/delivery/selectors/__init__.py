"""Everything that reads them."""
