"""Finds the circuits that a recorded Python program runs, from its syntax tree alone. Nothing is executed."""
