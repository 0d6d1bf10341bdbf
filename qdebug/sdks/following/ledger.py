"""A record of what some Python does with circuits: which it makes, which go into others, and which it runs."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any, ClassVar, Literal, Self

from qdebug.language.source.python import PythonPlace
from qdebug.language.source.text import Span
from qdebug.sdks.following.hooks import wrap_method
from qdebug.sdks.following.places import calling_place, is_called_by_user
from qdebug.sdks.markers.marker import Carried, Marker
from qdebug.sdks.registry import owner_of, sdk_of

# A script may bind a circuit anew in each of a million iterations, and the ledger keeps what it records alive.
MOST_CIRCUITS = 2000

UseKind = Literal["composed", "copied", "bound", "transpiled", "run", "checked"]
Inputs = dict[Any, object]


@dataclass(frozen=True, slots=True)
class Use:
    """Something that was done with a circuit, and where."""

    kind: UseKind
    place: PythonPlace | None


@dataclass(frozen=True, slots=True)
class Untranspiled:
    """How to get the circuit that a transpiled one was made from, as long as that still has `size` instructions."""

    circuit: Callable[[], Any]
    size: int
    # Whether the passes were the SDK's own, which are meant to keep what a circuit does.
    is_stock: bool


@dataclass(eq=False, slots=True)
class LedgerEntry:
    """One circuit. `changed` and `used` are when it last took in another one, and first went into one since.

    For a circuit that was run, `circuit` is a copy from that moment, `run` says where, and `inputs` has the values
    that were passed with it.
    """

    circuit: Any
    created: PythonPlace | None
    changed: int
    used: int = 0
    # Whether other circuits went into it.
    is_assembled: bool = False
    uses: list[Use] = field(default_factory=list)
    untranspiled: Untranspiled | None = None
    run: Use | None = None
    inputs: Inputs = field(default_factory=dict)
    latest_copy: Any = None
    # The circuit that this is a copy, a binding or a transpiled form of.
    source: LedgerEntry | None = None
    # The circuit that this is the inverse of, or the like.
    mirrored: LedgerEntry | None = None

    @property
    def lineage(self) -> list[LedgerEntry]:
        """This one, its source, and so on."""
        found = [self]
        while source := found[-1].source:
            found.append(source)
        return found


@dataclass(frozen=True, slots=True)
class MadeAssertion:
    """`home` is the circuit that it was made on."""

    marker: Marker
    place: Span | None
    home: LedgerEntry


class Ledger:
    """Records while its `with` block lasts, for the SDKs in which `note_lines` has taken effect."""

    current: ClassVar[Ledger | None] = None

    def __init__(self) -> None:
        self.runs: list[LedgerEntry] = []
        # By their markers' identities.
        self.assertions: dict[Hashable, MadeAssertion] = {}
        # Verdicts that were reached on the spot, as `CheckResult`s. They must pickle.
        self.results: list[Any] = []
        # The results of `qdebug.check`, and those of them for which it was given a text, a file or a loaded program.
        self.checks: list[Any] = []
        self.checks_of_programs: list[Any] = []
        self.on_assertion: Callable[[], object] = lambda: None
        # The circuits that were exported as OpenQASM, and those of them that may have been imported again.
        self.exported: list[LedgerEntry] = []
        self.reimported: list[LedgerEntry] = []
        # Whether it stopped recording circuits with assertions, because there were too many.
        self.is_full = False
        self._entries: dict[int, LedgerEntry] = {}
        self._clock = count(1)
        self._serials: dict[str, int] = {}
        self._outer: Ledger | None = None

    def __enter__(self) -> Self:
        self._outer, Ledger.current = Ledger.current, self
        return self

    def __exit__(self, *_: object) -> None:
        Ledger.current = self._outer

    @property
    def circuits(self) -> list[LedgerEntry]:
        return list(self._entries.values())

    def entry(self, circuit: Any) -> LedgerEntry:
        entry = self._entries.get(id(circuit))
        if entry is None:
            entry = LedgerEntry(circuit, calling_place(), next(self._clock))
            if self._has_room():
                self._entries[id(circuit)] = entry
        return entry

    def found(self, circuit: Any) -> LedgerEntry:
        """The entry of a circuit that turns up when the work is done, so that its place may be unknown."""
        return self._entries.setdefault(id(circuit), LedgerEntry(circuit, None, next(self._clock)))

    def next_serial(self, origin: str) -> int:
        """Tells apart the assertions that one line makes again and again. The first is 0."""
        self._serials[origin] = self._serials.get(origin, -1) + 1
        return self._serials[origin]

    def note_assertion(self, circuit: Any, marker: Marker, place: Span | None) -> None:
        self.assertions[marker.identity] = MadeAssertion(marker, place, self.entry(circuit))
        self.on_assertion()

    def note_use(self, circuit: Any, kind: UseKind) -> LedgerEntry:
        entry = self.entry(circuit)
        entry.used = entry.used or next(self._clock)
        for each in (entry, entry.mirrored) if kind == "composed" else (entry,):
            if each and len(each.uses) < MOST_CIRCUITS:
                each.uses.append(Use(kind, calling_place()))
        return entry

    def note_derived(self, result: Any, source: Any, kind: UseKind) -> LedgerEntry:
        """`result` is the same circuit as `source` to its author, such as a copy or a binding."""
        former = self.note_use(source, kind)
        entry = self.entry(result)
        entry.changed, entry.is_assembled = next(self._clock), former.is_assembled
        entry.untranspiled = former.untranspiled
        if entry not in former.lineage:
            entry.source = former
        return entry

    def note_assembled(self, result: Any, parts: Iterable[Any]) -> None:
        for part in parts:
            if part is not result:
                self.note_use(part, "composed")
        entry = self.entry(result)
        entry.changed, entry.used, entry.is_assembled = next(self._clock), 0, True

    def note_run(self, circuit: Any, bindings: Iterable[Inputs], kind: UseKind = "run") -> None:
        entry, follower = self.note_use(circuit, kind), owner_of(circuit).follower()
        with unrecorded():
            if entry.latest_copy is None or not follower.is_same(entry.latest_copy, circuit):
                entry.latest_copy = follower.copy(circuit)
        use = Use(kind, calling_place())
        run = replace(entry, circuit=entry.latest_copy, used=0, uses=[], run=use, source=entry)
        for inputs in bindings:
            if not self._has_room():
                return
            self.runs.append(replace(run, changed=next(self._clock), inputs=inputs))

    def _has_room(self) -> bool:
        if len(self._entries) + len(self.runs) >= MOST_CIRCUITS and not self.is_full:
            self._forget_oldest()
            self.is_full = len(self._entries) + len(self.runs) > 0.9 * MOST_CIRCUITS
        return not self.is_full

    def _forget_oldest(self) -> None:
        """Of the circuits that no verdict depends on, only the latest few stay."""
        homes = {made.home for made in self.assertions.values()}
        recent = max(entry.changed for entry in [*self.circuits, *self.runs]) - MOST_CIRCUITS // 10

        def stays(entry: LedgerEntry) -> bool:
            if entry.changed > recent or entry in homes:
                return True
            return bool(self.assertions) and any(carried_in(entry.circuit))

        self._entries = {key: entry for key, entry in self._entries.items() if stays(entry)}
        self.runs = [entry for entry in self.runs if stays(entry)]


def carried_in(circuit: Any) -> Iterable[Carried]:
    return owner_of(circuit).carrier().carried_in(circuit)


class _Unrecorded(threading.local):
    """How many `unrecorded` blocks this thread is in."""

    depth = 0


_UNRECORDED = _Unrecorded()


@contextmanager
def unrecorded() -> Iterator[None]:
    """Keeps out of the ledger what a simulator or qdebug does with a circuit on this thread."""
    _UNRECORDED.depth += 1
    try:
        yield
    finally:
        _UNRECORDED.depth -= 1


def recording() -> Ledger | None:
    return None if _UNRECORDED.depth else Ledger.current


def follow(owner: object, names: str, note: Callable[..., object]) -> None:
    """Calls `note(ledger, result, *arguments)` after each call that the user's own code makes of these functions."""
    for name in names.split():
        wrap_method(owner, name, partial(_followed, note))


def _followed(note: Callable[..., object], original: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    result = original(*arguments, **keywords)
    ledger = recording()
    if ledger and result is not NotImplemented and is_called_by_user():
        with unrecorded():
            note(ledger, result, *arguments, **keywords)
    return result


def circuits_in(things: Iterable[object], depth: int = 2) -> Iterator[Any]:
    """The circuits among the things, and those in lists, tuples and dictionaries among them."""
    for thing in things:
        if isinstance(thing, (list, tuple, dict)):
            if depth:
                yield from circuits_in(thing.values() if isinstance(thing, dict) else thing, depth - 1)
        elif sdk_of(thing):
            yield thing


# The notes that every SDK needs, for `follow`.


def created(ledger: Ledger, _: object, circuit: Any, /, *arguments: Any, **__: Any) -> None:
    if parts := list(circuits_in(arguments)):
        ledger.note_assembled(circuit, parts)
    else:
        ledger.entry(circuit)


def combined(ledger: Ledger, result: Any, circuit: Any, /, *arguments: Any, **keywords: Any) -> None:
    """The result is a new circuit, or else the first was changed."""
    whole = result if sdk_of(result) else circuit
    ledger.note_assembled(whole, circuits_in([circuit, *arguments, *keywords.values()]))


def copied(ledger: Ledger, result: Any, circuit: Any, /, *_: Any, **__: Any) -> None:
    if result is not circuit and sdk_of(result):
        ledger.note_derived(result, circuit, "copied")


def mirrored(ledger: Ledger, result: Any, circuit: Any, /, *_: Any, **__: Any) -> None:
    """A new circuit that does not stand in for the one it came from, such as its inverse."""
    ledger.entry(result).mirrored = ledger.entry(circuit)


def wrapped(ledger: Ledger, _: object, circuit: Any, /, *__: Any, **___: Any) -> None:
    """The circuit becomes a gate."""
    ledger.note_use(circuit, "composed")


def exported(ledger: Ledger, _: object, /, *arguments: Any, **keywords: Any) -> None:
    ledger.exported += map(ledger.entry, circuits_in([*arguments, *keywords.values()]))


def imported(ledger: Ledger, result: Any, /, *_: Any, **__: Any) -> None:
    ledger.reimported += ledger.exported
    ledger.exported = []
    ledger.entry(result)
