"""One module for each row of reach.py."""
