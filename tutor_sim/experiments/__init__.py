"""Running a scenario's arms, and resuming them."""
