"""The edits of a script that are worth trying, each with a cost that is lower the more often people need it."""
