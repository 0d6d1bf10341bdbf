"""The one worker process, for work that may crash, hang or need another Python environment."""
