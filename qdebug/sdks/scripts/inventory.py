"""From a ledger to the circuits in which its assertions are judged: each where it ends up, and only once there."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Hashable, Iterator, Mapping, Sized
from dataclasses import replace
from hashlib import sha256
from typing import Any, Literal

from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.text import Span
from qdebug.sdks.following.ledger import (
    MOST_CIRCUITS,
    Inputs,
    Ledger,
    LedgerEntry,
    MadeAssertion,
    carried_in,
    unrecorded,
)
from qdebug.sdks.markers.marker import Marker
from qdebug.sdks.reading.listing import Listing
from qdebug.sdks.registry import describe
from qdebug.sdks.scripts.results import ScriptCircuit

# Reading a circuit takes time, so a caller says which it needs: those to judge, those to choose one from, or all.
Wanted = Literal["judged", "offered", "all"]
_MOST_OFFERED = 100
_DECLARATION = re.compile(r"(?:qubit|bit|input .*?)(?:\[\d+\])? \w+;")
_DEFINITION = re.compile(r"(?:gate|def) (\w+)")


class Inventory:
    """The circuits of a ledger as they are now. `variables` are the global ones, by name.

    With `only_runs`, the others do not count, since the code that builds them did not finish.
    """

    def __init__(self, ledger: Ledger, variables: Mapping[str, Any] | None = None, only_runs: bool = False) -> None:
        self._ledger = ledger
        self._names: dict[LedgerEntry, str] = {}
        for name, circuit in sorted((variables or {}).items(), key=lambda pair: pair[0].startswith("_")):
            self._names.setdefault(ledger.found(circuit), name)
        kept = [] if only_runs else list(dict.fromkeys([*ledger.circuits, *self._names]))
        self._entries = sorted([*kept, *ledger.runs], key=lambda entry: entry.changed)
        self._listings: dict[int, tuple[Any, Listing | QdebugError]] = {}
        self._forwards: dict[Hashable, list[LedgerEntry]] = defaultdict(list)
        self._otherwise: dict[Hashable, list[LedgerEntry]] = defaultdict(list)
        self._find_assertions()
        self._holders = {entry for entries in self._forwards.values() for entry in entries}
        self._ends = {key: self._ends_of(key) for key in dict.fromkeys([*ledger.assertions, *self._forwards])}
        self._judged = {entry for entries in self._ends.values() for entry in entries}
        self._offered = [entry for entry in self._entries if self._is_offered(entry)]
        unnamed = [entry for entry in self._offered if entry not in self._names]
        self._names |= {entry: str(number) for number, entry in enumerate(unnamed, 1)}

    @property
    def choices(self) -> int:
        return len(self._offered)

    def circuits(self, wanted: Wanted) -> list[ScriptCircuit]:
        judged = self._without_repeats() if wanted != "offered" else {}
        if wanted == "judged":
            return list(judged.values())
        entries = self._entries if wanted == "all" else self._offered
        latest = set(entries if wanted == "all" else entries[-_MOST_OFFERED:])
        shown = [entry for entry in entries if entry in latest or not self._names[entry].isdecimal()]
        return [judged.get(entry) or self._circuit(entry) for entry in shown]

    def selected(self, circuit: Any, name: str) -> ScriptCircuit:
        return replace(self._circuit(self._ledger.found(circuit)), name=name, is_judged=True)

    def numbered(self, number: str) -> ScriptCircuit | None:
        entry = next((entry for entry, name in self._names.items() if name == number), None)
        return replace(self._circuit(entry), is_judged=True) if entry else None

    def missed(self) -> list[LostAssertion]:
        """The assertions that were made and that no circuit to judge holds."""
        found = []
        for key, made in self._ledger.assertions.items():
            if self._ledger.is_full:
                reason = f"it may be in more circuits than the {MOST_CIRCUITS:,} that qdebug follows"
            elif self._ends[key]:
                continue
            elif made.home in self._ledger.reimported:
                reason = "its circuit was exported as OpenQASM and imported again, which drops assertions"
            else:
                reason = "it is in none of the circuits that the script ran or ended with"
            if made.place:
                found.append(replace(made.marker.lost(reason), span=made.place))
        return list(dict.fromkeys(found))

    def assertions(self) -> list[MadeAssertion]:
        return list(self._ledger.assertions.values())

    def in_possible_blocks(self, variables: Container[str | None]) -> list[MadeAssertion]:
        """The assertions that end up in a circuit that was not run, or that one of these global variables holds."""

        def counts(key: Hashable) -> bool:
            is_named = any(self._names.get(entry, "") in variables for entry in self._forwards.get(key, ()))
            return is_named or not all(end.run for end in self._ends[key])

        return [made for key, made in self._ledger.assertions.items() if counts(key)]

    def varying(self) -> list[MadeAssertion]:
        """The assertions in circuits that have parameters, or had them before they were bound."""

        def varies(entry: LedgerEntry) -> bool:
            return self._has_inputs(entry) or any(use.kind == "bound" for each in entry.lineage for use in each.uses)

        return [made for key, made in self._ledger.assertions.items() if any(map(varies, self._ends[key]))]

    def _find_assertions(self) -> None:
        known: dict[int, set[Any]] = {}
        for entry in self._entries:
            if id(entry.circuit) not in known:
                known[id(entry.circuit)] = set(carried_in(entry.circuit))
            carried = known[id(entry.circuit)]
            for key in {each.identity for each in carried if isinstance(each, Marker) and not each.inverted}:
                self._forwards[key].append(entry)
            for each in carried:
                self._otherwise[each.identity if isinstance(each, Marker) else each.origin].append(entry)

    def _ends_of(self, key: Hashable) -> list[LedgerEntry]:
        """The circuits that hold it and that went into no other that does."""
        holders = self._forwards.get(key, [])
        made = self._ledger.assertions.get(key)
        home, origin = (made.home, made.marker.origin) if made else (None, None)
        # A copy with noise, say, which the script neither ran nor built on.
        holders = [each for each in holders if each is home or each.is_assembled or self._is_ideal(each)] or holders
        if not any(entry.run for entry in holders):
            if any(entry in self._ledger.reimported and entry not in self._names for entry in holders):
                return []
            # What holds it only inverted, or only its record, leaves it undecided. So it is not judged alone instead.
            losers = [*self._otherwise.get(key, ()), *self._otherwise.get(origin, ())]
            takers = [entry for entry in losers if entry.is_assembled and entry not in holders]
            if takers and not any(entry.is_assembled and entry is not home for entry in holders):
                return takers[-1:]
        ends = [entry for entry in holders if entry.run or not _has_gone_on(entry, entry is home, holders)]
        return ends or holders[-1:]

    def _is_offered(self, entry: LedgerEntry) -> bool:
        is_empty = isinstance(entry.circuit, Sized) and len(entry.circuit) == 0
        is_left = not entry.used and not is_empty
        return bool(entry.run) or entry in self._names or entry in self._judged or is_left

    def _without_repeats(self) -> dict[LedgerEntry, ScriptCircuit]:
        """Keeps one of each set of equal circuits, and prefers one that was run."""
        seen: set[object] = set()
        found = {}
        for entry in sorted(self._judged, key=lambda each: (not each.run, each not in self._names, each.changed)):
            circuit = replace(self._circuit(entry), is_judged=True)
            if listing := circuit.own_listing:
                if self._lacks_values(entry, listing):
                    continue
                contexts = set(_contexts(listing, entry.inputs))
                if contexts and contexts <= seen:
                    continue
                new = {place for place, _ in contexts - seen}
                circuit.repeated = frozenset(place for place, _ in contexts if place and place not in new)
                seen |= contexts
            found[entry] = circuit
        return dict(sorted(found.items(), key=lambda pair: pair[0].changed))

    def _lacks_values(self, entry: LedgerEntry, listing: Listing) -> bool:
        """Whether it is a template, all of whose assertions are also judged in circuits that have values."""
        if entry.run or not listing.input_names:
            return False
        others = [ends for ends in self._ends.values() if entry in ends]
        return all(any(other.run or not self._has_inputs(other) for other in ends) for ends in others)

    def _has_inputs(self, entry: LedgerEntry) -> bool:
        listing = self._listing(entry.circuit)
        return isinstance(listing, Listing) and bool(listing.input_names)

    def _is_ideal(self, entry: LedgerEntry) -> bool:
        if entry.lineage[1:]:
            return True
        listing = self._listing(entry.circuit)
        return isinstance(listing, Listing) and not listing.channels

    def _circuit(self, entry: LedgerEntry) -> ScriptCircuit:
        circuit = ScriptCircuit(self._names.get(entry, ""), self._listing(entry.circuit), entry.lineage[-1].created)
        circuit.uses, circuit.run, circuit.inputs = entry.uses, entry.run, entry.inputs
        circuit.has_assertions = entry in self._holders
        before = entry.untranspiled
        if before and before.size == len(entry.circuit):
            with unrecorded():
                written = self._listing(before.circuit())
            if isinstance(written, Listing):
                circuit.written, circuit.is_as_written = written, before.is_stock
        return circuit

    def _listing(self, circuit: Any) -> Listing | QdebugError:
        if id(circuit) not in self._listings:
            try:
                with unrecorded():
                    self._listings[id(circuit)] = circuit, describe(circuit)
            except QdebugError as error:
                self._listings[id(circuit)] = circuit, error
        return self._listings[id(circuit)][1]


def _has_gone_on(entry: LedgerEntry, is_home: bool, holders: list[LedgerEntry]) -> bool:
    """Whether another holder of an assertion stands in for this one."""
    if is_home:
        return len(holders) > 1
    if entry.used and any(other.changed > entry.used for other in holders):
        return True
    # A copy of a building block, made to draw it, say, is a building block too.
    is_block = any(use.kind == "composed" for each in entry.lineage[1:] for use in each.uses)
    return is_block and any(other.lineage[-1] is not entry.lineage[-1] for other in holders)


def _contexts(listing: Listing, inputs: Inputs) -> Iterator[tuple[Span | None, bytes]]:
    """For each assertion, its place and a digest of all that runs before it, with the values of the inputs."""
    values = {listing.input_names.get(name, name): repr(value) for name, value in inputs.items()}
    definitions: dict[str, tuple[bytes, list[Span | None]]] = {}
    main = digest = sha256()
    defining, inside = None, list[Span | None]()
    for number, line in enumerate(listing.text.splitlines(), 1):
        if header := _DEFINITION.match(line):
            defining, inside, digest = header[1], [], sha256()
            if defining in listing.matrices:
                digest.update(listing.matrices[defining].tobytes())
            elif defining in listing.channels:
                digest.update(listing.channels[defining].kraus.tobytes())
        elif not _DECLARATION.fullmatch(line):
            # Equal subcircuits may have different names.
            words = re.findall(r"\w+", line) if definitions or values else []
            called = [word for word in words if word in definitions]
            for word in called:
                line = line.replace(word, definitions[word][0].hex())
            digest.update(f"{line} {[values[word] for word in words if word in values]}\n".encode(errors="replace"))
            places = [place for word in called for place in definitions[word][1]]
            if line.lstrip().startswith(("assert-", "// lost ")):
                places.append(listing.places.get(number))
            if defining:
                inside = list(dict.fromkeys([*inside, *places]))
            else:
                yield from ((place, digest.digest()) for place in places)
        if defining and line.endswith("}") and not line.startswith(" "):
            definitions[defining], defining, digest = (digest.digest(), inside), None, main
