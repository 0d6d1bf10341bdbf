"""Stepping through one run of a program, in both directions. The terminal and the DAP server drive this."""
