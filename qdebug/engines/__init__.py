"""The simulators, behind the small interface of `interface.py`, and the proof that two circuits are the same."""
