"""Stim's circuit files. The `stim` package reads each instruction, and is imported only then."""
