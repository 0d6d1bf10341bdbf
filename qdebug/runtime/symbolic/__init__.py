"""Running a program for all outcomes of its measurements at once, with each measured bit as a symbol."""
