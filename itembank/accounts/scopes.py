"""What an API token may do."""

from enum import StrEnum


class Scope(StrEnum):
    RATINGS = "ratings"  # create assessments, post scripts and ratings
    RESULTS = "results"  # read estimates, alerts, abilities and released scores
    DELIVERY = "delivery"  # fetch published forms, register examinees, post sessions and responses
    ITEMS = "items"  # read and submit items, read their parameters and predictions
    KEYS = "keys"  # see the keys of the items that other scopes show
    JOBS = "jobs"  # read job states and metrics
    RELEASE = "release"  # release scores, which cannot be undone


DEFAULT_SCOPES = tuple(scope for scope in Scope if scope not in (Scope.KEYS, Scope.RELEASE))
DEFAULT_DAYS = 365
