"""Engines by name."""

from __future__ import annotations

from qdebug.engines.dense.engine import DenseEngine
from qdebug.engines.interface import Engine, EngineContext
from qdebug.source.diagnostics import InputError, did_you_mean


def create_engine(name: str, context: EngineContext) -> Engine:
    """A fresh engine, by one of `ENGINE_NAMES`."""
    if name in ("auto", "dense"):
        return DenseEngine(context)
    raise InputError("unknown-engine", f"there is no engine `{name}`{did_you_mean(name, ('auto', 'dense'))}")
