"""Strikes writers with faults and oversized input, and verifies what is left."""
