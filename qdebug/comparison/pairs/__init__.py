"""Comparing two programs with each other."""
