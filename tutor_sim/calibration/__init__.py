"""From a response log to a scenario: fitted populations, and a check that they resemble it."""
