"""qdebug's Debug Adapter Protocol server."""
