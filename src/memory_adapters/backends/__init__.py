"""The backends behind a client, and the protocols that they meet."""
