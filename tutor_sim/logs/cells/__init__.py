"""From a table's cells to names, answers, numbers and dates."""
