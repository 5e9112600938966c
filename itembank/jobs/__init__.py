"""The ledger of wanted work, and the workers that catch up with it."""
