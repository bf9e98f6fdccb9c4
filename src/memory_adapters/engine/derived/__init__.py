"""Derived items: memories in a compartment of their namespace, which follow their sources."""
