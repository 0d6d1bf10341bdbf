"""What the assertions mean, and their verdicts over all measurement paths."""
