"""Why an assertion failed, read from the trace of the path on which it did."""
