"""Judging assertions from the counts of a device, where no state can be looked at."""
