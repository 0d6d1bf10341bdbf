"""Running one program on several SDKs in lockstep, and comparing two programs."""
