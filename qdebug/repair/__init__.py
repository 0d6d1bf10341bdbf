"""Finding the faulty line, mending it, and refining assertions."""
