"""The automatic engine: the state as a product of factors, each on the engine that fits it."""
