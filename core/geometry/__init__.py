"""Shapes as they are compared, and the searches and measures on them."""
