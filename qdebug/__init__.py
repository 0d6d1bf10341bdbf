"""A simulation-backed debugger for quantum programs."""
