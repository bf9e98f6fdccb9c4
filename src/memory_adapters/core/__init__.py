"""The records that every layer shares, and the rules for what a valid one is."""
