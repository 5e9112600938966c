"""Everything that works out scores and queues from what is stored."""
