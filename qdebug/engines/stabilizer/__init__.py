"""Clifford gates and stabilizer states."""
