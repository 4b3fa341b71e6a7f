"""Statistics that know nothing of tutoring: intervals and the optimiser."""
