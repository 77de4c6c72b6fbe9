"""What the algorithms share: their base classes, and one run."""
