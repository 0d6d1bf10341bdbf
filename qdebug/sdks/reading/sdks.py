"""Telling which SDK an object belongs to, without importing any."""

from __future__ import annotations

import sys
from importlib import import_module
from types import ModuleType

from qdebug.language.source.diagnostics import InputError
from qdebug.sdks.reading.listing import Listing

CIRCUIT_CLASSES = {"qiskit": "QuantumCircuit", "cirq": "AbstractCircuit", "pyquil": "Program"}


def sdk_of(thing: object) -> str | None:
    """An SDK that has not been imported cannot have made it."""
    for sdk, name in CIRCUIT_CLASSES.items():
        if isinstance(thing, getattr(sys.modules.get(sdk), name, ())):
            return sdk
    return None


def part_of(sdk: str, module: str) -> ModuleType:
    """Each SDK's package has the modules `read`, `read_lines` and `assertions`."""
    return import_module(f"qdebug.sdks.{sdk}.{module}")


def describe(circuit: object) -> Listing:
    """Raises `InputError` for anything that is no circuit, or that holds what qdebug cannot run."""
    sdk = sdk_of(circuit)
    if sdk is None:
        raise InputError("unsupported-input", f"cannot load a program from a `{type(circuit).__name__}`")
    try:
        listing: Listing = part_of(sdk, "read").read(circuit)
    except RecursionError:
        raise InputError("unsupported", "this circuit's subcircuits or formulas are nested too deeply") from None
    return listing
