"""Changing the text of a program, in OpenQASM or in Python."""
