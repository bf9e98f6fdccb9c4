"""What the framework adapters share: their options, turns, recall and the error policy."""
