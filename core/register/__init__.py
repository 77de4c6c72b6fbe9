"""The rules of history: what a commit adds to a register, and what can be asked of one."""
