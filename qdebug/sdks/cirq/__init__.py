"""Cirq, which is big-endian."""
