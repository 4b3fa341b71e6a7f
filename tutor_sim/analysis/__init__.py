"""What an experiment found: metrics, verdicts, harm and power."""
