"""Splitting and moving assertions, and writing new ones."""
