"""A Clifford frame on a few small dense states, with measurement outcomes as symbols. It needs no other package."""
