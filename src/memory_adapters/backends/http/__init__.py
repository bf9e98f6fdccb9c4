"""The backends that speak HTTP, ours and BECOMER's, on one transport."""
