"""The settings of a match, as one frozen value."""
