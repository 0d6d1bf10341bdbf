"""Settles what QCross and MorphQ recorded, by testing each run against exact simulation of its own program."""
