"""One module for each subcommand, named as it is typed. Each has a click `command` that returns its exit code."""
