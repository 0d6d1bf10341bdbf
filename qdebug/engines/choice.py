"""Engines by name."""

from __future__ import annotations

from qdebug.engines.interface import ENGINE_NAMES, Engine, EngineContext
from qdebug.language.source.diagnostics import InputError, did_you_mean


def create_engine(name: str, context: EngineContext) -> Engine:
    """A fresh engine, by one of `ENGINE_NAMES`. Only that engine's code and libraries are imported."""
    match name:
        case "auto":
            from qdebug.engines.auto.logic_first import LogicFirstEngine

            return LogicFirstEngine(context)
        case "dense":
            from qdebug.engines.dense.engine import DenseEngine

            return DenseEngine(context)
        case "dd":
            from qdebug.engines.dd.engine import DiagramEngine

            return DiagramEngine(context)
        case "mps":
            from qdebug.engines.mps.engine import MpsEngine

            return MpsEngine(context)
        case "stabilizer":
            from qdebug.engines.frame.engine import StabilizerEngine

            return StabilizerEngine(context)
    raise InputError("unknown-engine", f"there is no engine `{name}`{did_you_mean(name, ENGINE_NAMES)}")
