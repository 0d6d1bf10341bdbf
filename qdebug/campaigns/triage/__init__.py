"""Judges the runs that QCross and MorphQ recorded, by testing each against exact simulation of its program."""
