"""What the algorithms share: their base classes, parameters and one run."""
