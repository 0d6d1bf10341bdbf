"""An engine's package may have no wheel for some machines, so qdebug installs without it there."""

from __future__ import annotations

import sys

from qdebug.engines.interface import BeyondEngine


def missing_engine(engine: str, requirement: str, least_python: tuple[int, ...] = (3,)) -> BeyondEngine:
    """The message stands alone, since `auto` quotes it among the reasons why no engine could answer."""
    message = f'the {engine} engine is not installed; `pip install "{requirement}"` adds it'
    if sys.version_info < least_python:
        message += f", under Python {'.'.join(map(str, least_python))} or later"
    advice = "where that package has no wheel, pip needs a C++ compiler; --engine auto works without it"
    return BeyondEngine("missing-engine", message, help=advice)
