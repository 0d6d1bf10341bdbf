"""Conditions on the quantum state: what `assert-that` claims, and what the debugger's expressions ask."""
