"""Assertions that leave a circuit without a record: deleted from it by hand, or dropped by an OpenQASM importer."""

from __future__ import annotations

import re
import weakref
from collections.abc import Hashable, Sequence
from dataclasses import replace

from qdebug.language.program.assertion_forms import ASSERTIONS
from qdebug.language.program.lost import LostAssertion
from qdebug.language.source.text import Span
from qdebug.sdks.following.ledger import follower_of, recording
from qdebug.sdks.markers.marker import Marker

_COMMENT = re.compile(r"//% *(?P<name>assert-\w+)|// (?P<record>lost assert-.*)")
_DELETED = "it was deleted from this circuit; to do without it, check a copy of the circuit"
# By the circuit's id, since circuits cannot be hashed, and then by origin. An entry goes with its circuit.
_MADE: dict[int, dict[str, LostAssertion]] = {}


def note_made(circuit: object, marker: Marker, place: Span | None) -> None:
    if place is None:
        return
    if id(circuit) not in _MADE:
        weakref.finalize(circuit, _MADE.pop, id(circuit))
    _MADE.setdefault(id(circuit), {})[marker.origin] = replace(marker.lost(_DELETED), span=place)


def deleted_from(circuit: object) -> tuple[LostAssertion, ...]:
    """The assertions that were made on this very circuit, and of which it no longer carries anything."""
    made = _MADE.get(id(circuit), {})
    left = {each.origin for each in follower_of(circuit).carried_in(circuit)} if made else set()
    return tuple(lost for origin, lost in made.items() if origin not in left)


def dropped_by_import(text: str) -> list[LostAssertion]:
    """A record for each assertion, and each earlier record, in the comments of some OpenQASM."""
    ledger = recording()
    if ledger and (ledger.exported or ledger.reimported):
        # The ledger knows the circuits that were exported, and names their assertions at their own lines.
        return []
    found = []
    for comment in _COMMENT.finditer(text):
        if comment["name"] in ASSERTIONS:
            line = text.count("\n", 0, comment.start()) + 1
            found.append(LostAssertion(comment["name"], f"the importer dropped it from line {line} of the OpenQASM"))
        elif record := LostAssertion.parse(comment["record"] or ""):
            found.append(record)
    return found


def positions_in(known: list[Hashable], qubits: Sequence[Hashable]) -> list[int]:
    """A qubit that is not `known` is added, since no gate has to touch a qubit of Cirq or PyQuil."""
    places = {qubit: place for place, qubit in enumerate(known)}
    for qubit in qubits:
        if qubit not in places:
            places[qubit] = len(known)
            known.append(qubit)
    return [places[qubit] for qubit in qubits]
