"""Deduplication rules: their vocabulary, their file format, and how their votes are counted."""
