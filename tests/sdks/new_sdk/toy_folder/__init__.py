"""What would be `qdebug/sdks/toy/`."""
