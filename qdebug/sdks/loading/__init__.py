"""From what a user names or passes to a program."""
