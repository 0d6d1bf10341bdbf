"""PyQuil and Quil. Nothing here contacts a server."""
