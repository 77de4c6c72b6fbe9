"""Review cases, and the decisions that people make on them."""
