"""A campaign's folder: the store that it resumes from, and the scripts. No file in it is ever replaced or removed."""

from __future__ import annotations

import hashlib
import os
import re
from contextlib import AbstractContextManager, suppress
from itertools import count
from pathlib import Path

from qdebug.campaigns.journal import Journal, open_journal
from qdebug.campaigns.morph.results import Reduction
from qdebug.language.source.files import make_folder, write_atomically

STORE = "morph-store.jsonl"


def open_store(folder: Path) -> AbstractContextManager[Journal]:
    make_folder(folder)
    return open_journal(folder / STORE, "morph", "name another folder with --out")


def save_script(folder: Path, reduction: Reduction) -> Path:
    """Saves the script under a name made from its text. A different file of that name is left alone."""
    text = reduction.script.encode()
    words = re.sub(r"[^a-z0-9]+", "-", " ".join([reduction.outcome.status, reduction.lane, *reduction.relations]))
    stem = f"{words}-{hashlib.sha256(text).hexdigest()[:8]}"
    for number in count(1):
        path = folder / (f"{stem}.py" if number == 1 else f"{stem}-{number}.py")
        if not os.path.lexists(path):
            write_atomically(path, text)
        with suppress(OSError):
            if path.is_file() and path.read_bytes() == text:
                break
    return path
