"""One file for each thing that an editor asks. Nothing here knows the protocol: places are spans."""
