"""Reading and checking scenario files, and their sweeps."""
