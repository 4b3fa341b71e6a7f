"""Simulated students beside real ones, under a change that really happened."""
