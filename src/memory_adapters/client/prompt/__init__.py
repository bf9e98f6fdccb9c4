"""What goes into the block of memories in a prompt, and its form."""
