"""A live tutor over HTTP."""
