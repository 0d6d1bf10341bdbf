"""Work on many programs at once: triage of recorded test runs, and the workers that carry it."""
