"""Contracts: claims about what gates do to every input, for `assert-op` and `qdebug.verify`."""
