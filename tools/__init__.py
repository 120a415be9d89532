"""The making of the weights that ship: one command for each file."""
