"""A Clifford frame on a few small dense states, with outcomes as symbols. The stabilizer engine is the frame alone."""
