"""How assertions are written. `grammar` has a row for each kind, and each part of a row is a class of its own."""
