"""Stim's noise instructions as channels of Paulis."""

from __future__ import annotations

from itertools import product
from typing import Any

from qdebug.language.program.statements import NoiseChannel

_PAIRS = ["".join(pair) for pair in product("IXYZ", repeat=2)][1:]


def channel_of(instruction: Any) -> NoiseChannel:
    """Of an instruction that does nothing but add noise, and perhaps herald it."""
    name, odds = instruction.name, instruction.gate_args_copy()
    targets = instruction.targets_copy()
    if name in ("E", "ELSE_CORRELATED_ERROR"):
        letters = "".join(target.pauli_type for target in targets)
        chain = "first" if name == "E" else "else"
        return NoiseChannel((tuple(target.value for target in targets),), ((letters, odds[0]),), chain=chain)
    groups = tuple(tuple(target.value for target in group) for group in instruction.target_groups())
    if name in ("X_ERROR", "Y_ERROR", "Z_ERROR"):
        return NoiseChannel(groups, ((name[0], odds[0]),))
    outcomes = {
        "DEPOLARIZE1": "XYZ",
        "DEPOLARIZE2": _PAIRS,
        "PAULI_CHANNEL_1": "XYZ",
        "PAULI_CHANNEL_2": _PAIRS,
        "HERALDED_ERASE": "IXYZ",
        "HERALDED_PAULI_CHANNEL_1": "IXYZ",
    }.get(name, ())
    if outcomes and len(odds) == 1:
        odds = [odds[0] / len(outcomes)] * len(outcomes)
    return NoiseChannel(groups, tuple(zip(outcomes, odds, strict=False)), is_heralded=name.startswith("HERALDED"))
