"""The main job: a program in; verdicts, with their reasons, out."""
