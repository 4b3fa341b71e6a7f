"""Logistic knowledge tracing."""
