"""Every clock counts seconds."""

MINUTE = 60.0
HOUR = 3600.0
DAY = 86_400.0

BREAK = 30 * MINUTE
"""A longer gap between two answers starts a new sitting."""
USUAL_ANSWER = 20.0
"""How long an answer is taken to last where nothing says."""
