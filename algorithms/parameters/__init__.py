"""The parameters that several algorithms share: how they are declared, and how they are read."""
