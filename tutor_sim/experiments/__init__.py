"""Scenarios, their arms, and comparisons between them."""
