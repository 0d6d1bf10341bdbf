"""The results of `morph` and `triage`."""
