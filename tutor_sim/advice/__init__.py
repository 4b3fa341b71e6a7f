"""From a log to advice: the search for a tutor, and its confirmation."""
