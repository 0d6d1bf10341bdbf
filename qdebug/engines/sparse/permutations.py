"""Finds permutations that were spelled out in gates which branch, such as a Toffoli in h, t and cx."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from qdebug.engines.dense.steps import apply_gate
from qdebug.engines.interface import ROUNDING
from qdebug.language.gates.gate import Gate, Unitary

_WIDTH = 3
_LONGEST_RUN = 32


def leading_permutation(gates: Sequence[Gate], start: int) -> tuple[Gate, int]:
    """The shortest run from `start` that only permutes and phases, as one gate, and its length; else the first gate."""
    product = np.eye(1 << _WIDTH, dtype=np.complex128)
    places: dict[int, int] = {}
    for length, gate in enumerate(gates[start : start + _LONGEST_RUN], 1):
        for qubit in gate.qubits:
            places.setdefault(qubit, _WIDTH + len(places))
        if len(places) > _WIDTH:
            break
        apply_gate(product.ravel(), gate, places)
        if length > 1 and gate.unitary.images is None:
            size = 1 << len(places)
            block = product[:size, :size]
            is_entry = np.abs(block) > ROUNDING
            if np.count_nonzero(is_entry) == size:
                phases = np.where(is_entry, block / np.where(is_entry, np.abs(block), 1), 0)
                return Gate(Unitary(phases), tuple(places)), length
    return gates[start], 1
