"""Judging a program: assertions and why they fail, tests, coverage and lint."""
