"""Simulators behind one small interface. Only `interface` and `choice` are meant for use from above."""
