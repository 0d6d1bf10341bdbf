"""The functions that scripts are made of. They are copied as text, never imported, and cannot use qdebug."""
