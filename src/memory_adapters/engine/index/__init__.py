"""The in-memory index of a namespace, which searches read."""
