"""Gate branch coverage, with line and classical branch coverage beside it."""
