"""All that runs a program. It happens in worker processes, so that the server always answers."""
