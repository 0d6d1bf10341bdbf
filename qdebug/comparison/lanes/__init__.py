"""Stepping one program through several SDKs. A lane is one SDK, one route into it and one version."""
