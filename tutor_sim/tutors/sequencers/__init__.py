"""What a student does next."""
