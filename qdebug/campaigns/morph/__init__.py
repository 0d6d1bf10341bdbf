"""Metamorphic testing of the SDKs: programs are changed in ways that must not change their state."""
