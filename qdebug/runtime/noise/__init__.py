"""Running a program with noise: one run at a time, or all of them as a mixed state."""
