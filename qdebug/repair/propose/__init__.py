"""The edits that are worth trying, and their order."""
