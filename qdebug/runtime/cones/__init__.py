"""Light cones that know which gates commute with a question."""
