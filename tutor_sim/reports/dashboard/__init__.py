"""A run's progress, live in the terminal."""
