"""What holds for English alone."""
