"""Qiskit, which is little-endian like qdebug."""
