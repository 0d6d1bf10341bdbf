"""Qiskit, Cirq and PyQuil: reading their programs, writing them, and stepping their simulators."""
