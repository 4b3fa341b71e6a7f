"""Results as people read them, in the terminal or as HTML."""
