"""The results of `check`, `lint`, `test` and `coverage`."""
