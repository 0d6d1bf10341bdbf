"""Work on many programs at once: triage of recorded test runs, and metamorphic testing of the SDKs."""
