"""Paths for reports that other tools read."""

from __future__ import annotations

import os
from pathlib import Path


def portable_path(name: str) -> Path:
    """Relative to the working folder if the file is inside it, and else absolute. It never holds `..`.

    Code hosts and coverage services match paths as text, and refuse or miss one with `..` in it.
    """
    path = Path(os.path.realpath(name)) if ".." in Path(name).parts else Path(name)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
