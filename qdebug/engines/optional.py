"""The packages of two engines have no wheels for some machines, so qdebug installs without them there."""

from __future__ import annotations

from qdebug.engines.interface import BeyondEngine


def missing_engine(engine: str, requirement: str) -> BeyondEngine:
    """The message stands alone, since `auto` quotes it among the reasons why no engine could answer."""
    message = f'the {engine} engine is not installed; `pip install "{requirement}"` adds it'
    advice = "where that package has no wheel, pip needs a C++ compiler; --engine auto works without it"
    return BeyondEngine("missing-engine", message, help=advice)
