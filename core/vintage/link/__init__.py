"""Linking features, one pass after another."""
