"""What an SDK does to keep assertions in its circuits, and the accounting that notices when one has gone.

An assertion can leave without a record: a user deletes it, a reader passes it by, or an OpenQASM importer drops it.
"""

from __future__ import annotations

import re
import weakref
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Span
from qdebug.sdks.following.ledger import carried_in, recording
from qdebug.sdks.markers.marker import Carried, Marker
from qdebug.sdks.markers.templates import Members, PauliTerm
from qdebug.sdks.reading.formulas import real
from qdebug.sdks.reading.listing import Listing
from qdebug.sdks.sdk import Sdk, Unsupported

_COMMENT = re.compile(r"//% *(?P<name>assert-\w+)|// (?P<record>lost assert-.*)")
_DELETED = "it was deleted from this circuit; to do without it, check a copy of the circuit"
_UNREAD = "the reader of its circuit passed it by"


@dataclass(slots=True, eq=False)
class _MadeOnLine:
    """One line's assertions on one circuit. `unseen` counts those that were made since it was last loaded whole."""

    lost: LostAssertion
    unseen: int = 0


# The assertions that were made on each circuit, by its id, since circuits cannot be hashed, and then by their origins.
_MADE: dict[int, dict[str, _MadeOnLine]] = {}
# The circuits whose end cannot be watched for. They are kept, so that no other gets the same id.
_KEPT: list[object] = []


class Carrier:
    """Keeps assertions in one SDK's circuits, each as a marker on something that the SDK runs as no operation.

    A subclass gives `append`, `carried_in` and `strip`. Where another method raises `Unsupported`, the assertions that
    need it are refused at the user's line.
    """

    def __init__(self, sdk: Sdk) -> None:
        self.sdk = sdk

    def append(self, circuit: Any, marker: Marker, targets: Sequence[Any]) -> None:
        """Adds an assertion at the end of the circuit."""
        raise Unsupported(f"qdebug cannot add assertions to a {self.sdk.title} circuit")

    def carried_in(self, circuit: Any) -> Iterable[Carried]:
        """The circuit's assertions and its records of lost ones, at any depth: each copy, or a `Counter` of them."""
        return ()

    def strip(self, circuit: Any) -> Any:
        """A copy without assertions."""
        raise InputError("unsupported", f"qdebug cannot take assertions out of a {self.sdk.title} circuit")

    def guard(self) -> None:
        """From now on, the SDK's transformations keep each assertion or record that they lost it.

        Without this, one that leaves a marker out of a new circuit is noticed only in a script that qdebug runs.
        """

    def qubit(self, circuit: Any, given: Any) -> Any:
        """The qubit that the user means."""
        qubits = self.sdk.qubits_of(circuit)
        if given not in qubits:
            raise Unsupported(f"the circuit has no qubit {given!r}")
        return qubits[qubits.index(given)]

    def aligned(self, expected: Any, targets: list[Any]) -> tuple[Any, list[Any]]:
        """An expected circuit and the targets, such that they match by position.

        Where qubits are known only by name, a circuit on the targets themselves keeps its qubits.
        """
        if self.sdk.declares_qubits or not set(self.sdk.qubits_of(expected)) <= set(targets):
            return expected, targets
        padded = self.with_idle_qubits(expected, targets)
        qubits = self.sdk.qubits_of(padded)
        return padded, qubits if len(qubits) == len(targets) else targets

    def with_idle_qubits(self, circuit: Any, qubits: Sequence[Any]) -> Any:
        """A circuit that does the same and has all these qubits. By default, one that lacks some is refused later."""
        return circuit

    # The methods below give the parts of a template.

    def named(self, circuit: Any, name: str) -> Members | None:
        """What a name in a user's text stands for. By default, only declared registers of qubits have names."""
        if not self.sdk.declares_qubits:
            return None
        positions, qubits = self.sdk.registers_of(circuit).get(name), self.sdk.qubits_of(circuit)
        return Members([qubits[place] for place in positions], are_qubits=True) if positions else None

    def condition(self, circuit: Any, expression: Any) -> str:
        """The SDK's own classical expression."""
        raise Unsupported(f"a condition on a {self.sdk.title} circuit must be text")

    def number(self, value: Any) -> str:
        """A real number, or a formula of parameters."""
        return real(value)

    def outputs(self, circuit: Any) -> list[Members]:
        """The registers of an outcome, the rightmost first."""
        raise Unsupported(f"qdebug does not know the outcomes of a {self.sdk.title} circuit")

    def pauli_terms(self, circuit: Any, observable: Any, targets: Sequence[Any] | None) -> list[PauliTerm]:
        """`targets` are the qubits of an observable that does not name its own."""
        hint = "use `assert_that` with text such as 'expval(Z(q[0])) ~= 1'"
        raise Unsupported(f"qdebug does not read {self.sdk.title} observables", hint)


def note_made(circuit: object, marker: Marker, place: Span | None) -> None:
    """Remembers an assertion for as long as the circuit that it was made on lives."""
    if place is None:
        return
    if id(circuit) not in _MADE:
        try:
            weakref.finalize(circuit, _MADE.pop, id(circuit))
        except TypeError:
            _KEPT.append(circuit)
    first = _MadeOnLine(replace(marker.lost(_DELETED), span=place))
    _MADE.setdefault(id(circuit), {}).setdefault(marker.origin, first).unseen += 1


def deleted_from(listing: Listing, circuit: object) -> list[LostAssertion]:
    """The assertions that were made on this very circuit and are gone, though a loop may have made others like them."""
    missing, made = _missing_from(listing, circuit), _MADE.get(id(circuit), {})
    held = Counter[str]()
    if any(each.unseen > 1 for each in made.values()):
        for carried, count in Counter(carried_in(circuit)).items():
            held[carried.origin] += count
    for origin, line in made.items():
        if 0 < held[origin] < line.unseen:
            missing.append(line.lost)
        else:
            line.unseen = 0
    return missing


def _missing_from(listing: Listing, circuit: object) -> list[LostAssertion]:
    """The assertions that were made on this very circuit, and of which its listing has no trace."""
    made = _MADE.get(id(circuit), {})
    listed = listing.origins() if made else set()
    return [line.lost for origin, line in made.items() if origin not in listed]


def record_unread(listing: Listing, circuit: object) -> None:
    """Adds to a listing the record of each such assertion that the circuit still carries."""
    if missing := _missing_from(listing, circuit):
        carried = {each.origin for each in carried_in(circuit)}
        listing.add_records(replace(lost, reason=_UNREAD) for lost in missing if lost.origin in carried)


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
