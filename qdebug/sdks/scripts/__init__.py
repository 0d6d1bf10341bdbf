"""Running a user's script or notebook in a process of its own, to get its circuits."""
