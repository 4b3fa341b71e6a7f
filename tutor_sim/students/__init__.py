"""Ground truth: simulated students, and what they really know."""
