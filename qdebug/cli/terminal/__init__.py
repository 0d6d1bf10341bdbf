"""The terminal debugger: a prompt with gdb's habits in front of a session."""
