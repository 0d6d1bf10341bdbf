"""The last word on a repair: the edited program, judged in full."""
