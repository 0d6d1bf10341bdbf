"""Following what the user's Python does with circuits: which line adds each operation, and where each circuit goes."""
