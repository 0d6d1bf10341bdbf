"""The `qdebug` command line."""
