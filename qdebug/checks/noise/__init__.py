"""Judging assertions on the mixed state of a noisy program."""
