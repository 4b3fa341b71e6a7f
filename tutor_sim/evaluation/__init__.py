"""Scoring tracers on students that they were not fitted on."""
