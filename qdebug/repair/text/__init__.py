"""Changing the text of a program."""
