"""From whatever the user has (a path, text, a folder) to a checked program."""
