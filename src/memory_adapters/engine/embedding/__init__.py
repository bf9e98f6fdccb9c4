"""Turns text into the vectors and terms that are stored beside it."""
