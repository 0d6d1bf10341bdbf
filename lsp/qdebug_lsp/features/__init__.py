"""What an editor asks about a file. Nothing here knows the protocol: places are spans."""
