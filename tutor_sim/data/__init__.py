"""What every layer talks about: curricula, rosters, logs and events."""
