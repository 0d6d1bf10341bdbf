"""The qubits, registers and operators of an SDK, by the positions that they have in a circuit's listing."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Sequence

_NUMBERED = re.compile(r"(\w*?[^\W\d_])[_\[(]?(\d+)[\])]?")


def registers_by_name(names: Iterable[str | None]) -> dict[str, list[int]]:
    """For an SDK without registers: qubits named `a0`, `a_1` or `a[2]` make up `a`, and those with no name `q`."""
    numbered: dict[str, list[tuple[int, int]]] = {}
    for position, name in enumerate(names):
        match = _NUMBERED.fullmatch(name or "")
        stem, number = (match[1], int(match[2])) if match else (name or "q", position)
        numbered.setdefault(stem, []).append((number, position))
    return {stem: [position for _, position in sorted(members)] for stem, members in numbered.items()}


def positions_in(known: list[Hashable], qubits: Sequence[Hashable]) -> list[int]:
    """A qubit that is not `known` is added, since no gate has to touch a qubit of Cirq or PyQuil."""
    places = {qubit: place for place, qubit in enumerate(known)}
    for qubit in qubits:
        if qubit not in places:
            places[qubit] = len(known)
            known.append(qubit)
    return [places[qubit] for qubit in qubits]
