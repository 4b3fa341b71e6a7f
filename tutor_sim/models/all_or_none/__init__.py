"""Students who either know a skill or do not."""
