"""Reads and writes the tables, in one SQL for both databases."""
