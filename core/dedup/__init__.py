"""Deduplication: which records of one delivery describe the same thing."""
