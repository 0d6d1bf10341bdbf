"""Warnings about programs that are valid, but probably not what was meant. A rule that is unsure keeps silent."""
