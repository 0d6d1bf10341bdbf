"""Which qubit and which result of the second program stand for each of the first's."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count, groupby
from typing import Literal

from qdebug.comparison.pairs.sides import PairSide
from qdebug.language.program.program import Layout
from qdebug.sdks.registry import SDKS

# Pairs of a result of each program, by name.
Matching = list[tuple[str, str]]
_NUMBERED = re.compile(r"(?:\$|q_)(\d+)")


@dataclass(frozen=True)
class QubitOrder:
    """From the first program's qubits to the second's, at the start and at the end. All other qubits are ancillas.

    A number past a program's own qubits is an idle qubit that only the other one has.
    """

    initial: Mapping[int, int]
    final: Mapping[int, int]
    source: Literal["layout", "bits", "written", "search"]


def fitting_layout(side: PairSide, other: PairSide) -> Layout | None:
    """A transpiled circuit's layout, unless the other program cannot be its source."""
    layout = side.program.layout
    if layout is None or not all(0 <= qubit < len(side.table) for qubit in (*layout.initial, *layout.final)):
        return None
    theirs = other.program.layout
    if theirs and len(theirs.names) == len(layout.names):
        return layout
    is_its_source = theirs is not None and len(theirs.names) == len(side.table)
    return layout if len(other.table) <= len(layout.names) and not is_its_source else None


def declared_order(first: PairSide, second: PairSide, measured: Mapping[int, int]) -> QubitOrder:
    """The order of a layout, else the one that the `measured` pairs fix, else as written. A source must be `first`."""
    ours, theirs = fitting_layout(first, second), fitting_layout(second, first)
    if ours and theirs:
        initial, final = (
            dict(zip(ours.initial, theirs.initial, strict=True)),
            dict(zip(ours.final, theirs.final, strict=True)),
        )
        return QubitOrder(initial, final, "layout")
    if theirs:
        places = range(len(theirs.names))
        sources = _as_written(_keys(first), (theirs.names, places, places), is_open=False)
        initial, final = ({qubit: end[k] for qubit, k in sources.items()} for end in (theirs.initial, theirs.final))
        return QubitOrder(initial, final, "layout")
    written = written_order(first, second)
    if all(written.get(qubit) == other for qubit, other in measured.items()):
        return QubitOrder(written, written, "written")
    fixed = completed(measured, written, second.touched)
    return QubitOrder(fixed, fixed, "bits")


def written_order(first: PairSide, second: PairSide) -> dict[int, int]:
    is_open = not _declares_qubits(first) and not _declares_qubits(second)
    return _as_written(_keys(first), _keys(second), is_open)


def _declares_qubits(side: PairSide) -> bool:
    program = side.program
    return SDKS[program.sdk].declares_qubits if program.sdk in SDKS else not program.physical_qubits


def _keys(side: PairSide) -> tuple[list[Hashable], ...]:
    """What each qubit can be known by: its name, the number in a name like `$5`, and its place."""
    places: list[Hashable] = list(range(len(side.table)))
    names = [side.table.name(qubit) for qubit in range(len(side.table))]
    numbers = [int(match[1]) for name in names if (match := _NUMBERED.fullmatch(name))]
    is_numbered = not _declares_qubits(side) and len(numbers) == len(names)
    return list(names), list(numbers) if is_numbered else places, places


def _as_written(
    ours: Iterable[Iterable[Hashable]], theirs: Iterable[Iterable[Hashable]], is_open: bool
) -> dict[int, int]:
    """Matches qubits by the first kind of key under which the second program has all of the first's.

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
    """Gives every other key of `base` a place too: its own if that is free, or else the first free one."""
    found, taken = dict(partial), set(partial.values())
    found |= {qubit: place for qubit, place in base.items() if qubit not in found and place not in taken}
    taken = set(found.values())
    free = (place for place in dict.fromkeys([*sorted(preferred), *base.values()]) if place not in taken)
    return {qubit: found[qubit] if qubit in found else next(free) for qubit in base}


def matched(first: Mapping[str, bool], second: Mapping[str, bool]) -> Matching | None:
    """Pairs the results, given each one's name and whether it is required. None if a required one has no partner.

    Names that both have go together (`c[0]` is also Cirq's `c_0`). The others go in order.
    """
    ours, theirs = _by_plain_name(first), _by_plain_name(second)
    pairs = [(name, name) for name in first if name in second]
    pairs += [(ours[k], theirs[k]) for k in ours if k in theirs and ours[k] not in second and theirs[k] not in first]
    rests = []
    for side, names in enumerate((first, second)):
        taken = {pair[side] for pair in pairs}
        rests.append([name for name in names if name not in taken])
    needed = [[name for name in rest if names[name]] for rest, names in zip(rests, (first, second), strict=True)]
    for one, other in (rests, needed) if all(needed) else (needed,):
        if len(one) == len(other):
            return pairs + list(zip(one, other, strict=True))
    return None


def _by_plain_name(names: Mapping[str, bool]) -> dict[str, str]:
    return {re.sub(r"(_0)+$", "", re.sub(r"\[(\d+)\]$", r"_\1", name)): name for name in names}


def mirrored(names: list[str]) -> dict[str, str]:
    """For each bit, the one at the same place from the other end of its register."""
    registers = [list(run) for _, run in groupby(names, lambda name: name.partition("[")[0])]
    return {name: other for run in registers for name, other in zip(run, reversed(run), strict=True)}
