"""The tables and addresses of imports and exports: an app of its own, because stored data carry its label."""
