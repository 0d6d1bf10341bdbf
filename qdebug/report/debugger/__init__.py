"""A debugging session, for the terminal, an editor and a notebook."""
