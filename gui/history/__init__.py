"""A register in the window: opening one, and what has been at a place."""
