"""From an SDK's circuit to a listing, and from that to a program: what all readers share."""
