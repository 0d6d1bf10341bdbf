"""qdebug's language server."""
