"""Every clock counts seconds."""

MINUTE = 60.0
DAY = 86_400.0
