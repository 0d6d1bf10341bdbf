"""Whether two lists of gates do the same, at any width. `proof.prove` is the way in."""
