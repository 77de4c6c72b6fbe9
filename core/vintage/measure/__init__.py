"""How the two vintages are compared: overlaps, distances, offsets and votes."""
