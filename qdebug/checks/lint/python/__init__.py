"""Lint for Python scripts and notebooks: what their text shows, and what the circuits of a run show."""
