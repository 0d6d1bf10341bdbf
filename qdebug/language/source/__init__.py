"""Source text, places in it, and what can go wrong with it."""
