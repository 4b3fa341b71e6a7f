"""From bytes or a frame to a table."""
