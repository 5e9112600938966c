"""The 24-hour clock on every page, as in alerts."""

DATETIME_FORMAT = "j M Y, H:i"
TIME_FORMAT = "H:i"
