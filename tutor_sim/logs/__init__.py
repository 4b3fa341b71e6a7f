"""Reading and writing response logs."""
