"""What a backend does, the messages that it takes and gives, and the export format."""
