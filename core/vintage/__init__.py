"""Vintage matching: what became of each feature, and what its identifier is now."""
