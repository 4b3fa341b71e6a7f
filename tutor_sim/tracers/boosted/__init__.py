"""Gradient-boosted trees over a student's history."""
