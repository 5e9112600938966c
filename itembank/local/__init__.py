"""The embedded PostgreSQL and the supervisor behind `itembank serve`."""
