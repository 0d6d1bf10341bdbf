"""Cheap estimates of which edits may work, so that few have to be verified."""
