"""Every clock counts seconds."""

MINUTE = 60.0
HOUR = 3600.0
DAY = 86_400.0
