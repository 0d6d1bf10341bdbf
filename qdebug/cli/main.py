"""The entry point of `qdebug`: it prepares the process, runs the command line and exits."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from qdebug.language.source.collector import collect_rarely, skip_last_collection


def expand_wildcards(words: Sequence[str]) -> list[str]:
    """Does what Windows' shells leave to the program. Brackets stay as they are, since `q[0]` is no pattern."""
    import glob

    expanded = []
    for word in words:
        is_pattern = "*" in word or "?" in word
        matches = glob.glob(word.replace("[", "[[]"), recursive=True) if is_pattern else []  # noqa: PTH207
        expanded += sorted(matches) or [word]
    return expanded


def main() -> None:
    # This comes first, since importing click makes enough objects to set off the collector some twenty times.
    collect_rarely()
    from qdebug.cli.dispatch import qdebug, run
    from qdebug.cli.output import prepare_streams

    if "_QDEBUG_COMPLETE" in os.environ:
        qdebug.main(prog_name="qdebug")
    prepare_streams()
    code = run(expand_wildcards(sys.argv[1:]) if sys.platform == "win32" else sys.argv[1:])
    skip_last_collection()
    sys.exit(code)
