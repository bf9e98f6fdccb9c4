"""Serves a database to other processes: over HTTP with keys, or over MCP."""
