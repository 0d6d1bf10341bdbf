"""The full state vector, in numpy."""
