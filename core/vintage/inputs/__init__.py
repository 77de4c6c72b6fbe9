"""The two layers, checked and made ready to be compared."""
