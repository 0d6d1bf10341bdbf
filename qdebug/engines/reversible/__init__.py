"""Reversible logic on every input at once: each wire is a formula of the inputs."""
