"""What is recalled for a conversation and what of it is saved, for every adapter."""
