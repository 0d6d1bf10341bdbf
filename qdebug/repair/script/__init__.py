"""Repair of Python scripts: edits of the Python, each verified by running the script again."""
