"""Which qubit of the second program stands for each qubit of the first."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Literal

from qdebug.comparison.pairs.sides import Side
from qdebug.language.program.program import Layout
from qdebug.sdks.registry import SDKS

_NUMBERED = re.compile(r"(?:\$|q_)(\d+)")


@dataclass(frozen=True)
class Order:
    """From the first program's qubits to the second's, at the start and at the end. All other qubits are ancillas.

    A number past a program's own qubits is an idle qubit that only the other one has.
    """

    initial: Mapping[int, int]
    final: Mapping[int, int]
    source: Literal["layout", "bits", "written", "search"]


def fitting_layout(side: Side, other: Side) -> Layout | None:
    """A transpiled circuit's layout, unless the other program cannot be its source."""
    layout = side.program.layout
    if layout is None or not all(0 <= qubit < len(side.table) for qubit in (*layout.initial, *layout.final)):
        return None
    theirs = other.program.layout
    if theirs and len(theirs.names) == len(layout.names):
        return layout
    is_its_source = theirs is not None and len(theirs.names) == len(side.table)
    return layout if len(other.table) <= len(layout.names) and not is_its_source else None


def declared_order(first: Side, second: Side, measured: Mapping[int, int]) -> Order:
    """The layout's, else the one that the `measured` pairs fix, else as written. A source must come first."""
    ours, theirs = fitting_layout(first, second), fitting_layout(second, first)
    if ours and theirs:
        initial, final = (
            dict(zip(ours.initial, theirs.initial, strict=True)),
            dict(zip(ours.final, theirs.final, strict=True)),
        )
        return Order(initial, final, "layout")
    if theirs:
        places = range(len(theirs.names))
        sources = _as_written(_keys(first), (theirs.names, places, places), is_open=False)
        initial, final = ({qubit: end[k] for qubit, k in sources.items()} for end in (theirs.initial, theirs.final))
        return Order(initial, final, "layout")
    written = written_order(first, second)
    if all(written.get(qubit) == other for qubit, other in measured.items()):
        return Order(written, written, "written")
    fixed = completed(measured, written, second.touched)
    return Order(fixed, fixed, "bits")


def written_order(first: Side, second: Side) -> dict[int, int]:
    is_open = not _declares_qubits(first) and not _declares_qubits(second)
    return _as_written(_keys(first), _keys(second), is_open)


def _declares_qubits(side: Side) -> bool:
    program = side.program
    return SDKS[program.sdk].declares_qubits if program.sdk in SDKS else not program.physical_qubits


def _keys(side: Side) -> tuple[list[Hashable], ...]:
    """What each qubit can be known by: its name, the number in a name like `$5`, and its place."""
    places: list[Hashable] = list(range(len(side.table)))
    names = [side.table.name(qubit) for qubit in range(len(side.table))]
    numbers = [int(match[1]) for name in names if (match := _NUMBERED.fullmatch(name))]
    is_numbered = not _declares_qubits(side) and len(numbers) == len(names)
    return list(names), list(numbers) if is_numbered else places, places


def _as_written(
    ours: Iterable[Iterable[Hashable]], theirs: Iterable[Iterable[Hashable]], is_open: bool
) -> dict[int, int]:
    """By the first kind of key under which the second has all of the first's qubits.

    Where a program has only the qubits that it uses (`is_open`), sharing some is enough.
    """
    for own, other in zip(ours, theirs, strict=True):
        keys, places = list(own), {key: place for place, key in enumerate(other)}
        is_shared = any(key in places for key in keys) or all(isinstance(key, int) for key in keys)
        if all(key in places for key in keys) or (is_open and is_shared):
            break
    idle = count(len(places))
    return {qubit: places[key] if key in places else next(idle) for qubit, key in enumerate(keys)}


def completed(partial: Mapping[int, int], base: Mapping[int, int], preferred: Iterable[int] = ()) -> dict[int, int]:
    """With a place for every other key of `base`: its own if that is free, or else the first free one."""
    found, taken = dict(partial), set(partial.values())
    found |= {qubit: place for qubit, place in base.items() if qubit not in found and place not in taken}
    taken = set(found.values())
    free = (place for place in dict.fromkeys([*sorted(preferred), *base.values()]) if place not in taken)
    return {qubit: found[qubit] if qubit in found else next(free) for qubit in base}
