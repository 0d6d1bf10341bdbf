"""The question that is put about two circuits, and its answer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from qdebug.language.gates.gate import Gate, wires_of
from qdebug.language.gates.table import standard_gate

# Circuits differ if some input leaves their states further apart than this (2-norm). It is looser than for two
# simulators, because a transpiler drops tiny rotations and resynthesises gates to an infidelity of about 1e-9.
TOLERANCE = 1e-4
# Many such approximations add up. Circuits are called equal only while what they leave on any few wires stays below
# the first of these, and their sum below the second.
MOST_LOCAL_ERROR, MOST_ERROR = 1e-3, 5e-2

_PREPARATIONS = {"0": (), "1": ("x",), "+": ("h",), "-": ("x", "h"), "+i": ("h", "s"), "-i": ("x", "h", "s")}
STATE_NAMES = tuple(_PREPARATIONS)


@dataclass(frozen=True)
class Problem:
    """Whether `second` does to every input what `first` does, up to one global phase.

    `initial` and `final` have the same keys: wires of the first, each with its wire in the second at the start and at
    the end. Any other wire of either circuit is an ancilla, which starts in |0> and must end there.
    Of those keys, the `clean` ones also start in |0>, and may end anywhere if it is the same in both. The `measured`
    ones are measured at the end, which erases any phase that depends only on their values. Of these,
    the `discarded` ones are then thrown away, so the circuits need not agree on them.
    """

    first: Sequence[Gate]
    second: Sequence[Gate]
    initial: Mapping[int, int]
    final: Mapping[int, int]
    clean: frozenset[int] = frozenset()
    measured: frozenset[int] = frozenset()
    discarded: frozenset[int] = frozenset()

    @classmethod
    def on_same_wires(cls, first: Sequence[Gate], second: Sequence[Gate], inputs: Iterable[int]) -> Problem:
        """The problem for two circuits that number their wires alike. All wires but the `inputs` start in |0>."""
        free = set(inputs)
        same = {wire: wire for wire in sorted(free | wires_of(first) | wires_of(second))}
        return cls(first, second, same, same, frozenset(same.keys() - free))

    @property
    def inputs(self) -> list[int]:
        return [wire for wire in self.initial if wire not in self.clean]

    @property
    def sides(self) -> tuple[Side, Side]:
        same = {wire: wire for wire in self.initial}
        return Side(self.first, same, same), Side(self.second, self.initial, self.final)

    def from_zero(self) -> Problem:
        return replace(self, clean=frozenset(self.initial))


@dataclass(frozen=True)
class Side:
    """One of a problem's circuits. `starts` and `ends` have its own wire for each wire that the problem pairs up."""

    gates: Sequence[Gate]
    starts: Mapping[int, int]
    ends: Mapping[int, int]

    @cached_property
    def wires(self) -> list[int]:
        return sorted(wires_of(self.gates).union(self.starts.values(), self.ends.values()))

    @cached_property
    def ancillas(self) -> set[int]:
        """The wires that must end in |0>."""
        return set(self.wires) - set(self.ends.values())

    def prepared(self, witness: Witness) -> list[Gate]:
        starts = dict(self.starts)
        return [*(gate.on(starts) for gate in witness.preparation), *self.gates]


def past_cone(gates: Sequence[Gate], wires: Iterable[int]) -> list[Gate]:
    """The gates that can affect how some wires end, in order."""
    return list(light_cone(reversed(gates), wires))[::-1]


def light_cone(gates: Iterable[Gate], wires: Iterable[int]) -> Iterator[Gate]:
    """The light cone of some wires: the gates that they can affect, or for gates in reverse, be affected by."""
    reached = set(wires)
    for gate in gates:
        if not reached.isdisjoint(gate.qubits):
            reached.update(gate.qubits)
            yield gate


@dataclass(frozen=True)
class Witness:
    """An input that shows a difference, on the first circuit's wires.

    Each wire starts in its one of `states` (a name from `STATE_NAMES`), or else in |0>. Where no such input could be
    checked, `gates` follow, and finish the preparation. `similarity` is the overlap of the two results, if it is known.
    With `before_measurement`, that is about the states that the final measurements get, and not about their outcomes.
    """

    states: Mapping[int, str] = field(default_factory=dict)
    gates: tuple[Gate, ...] = ()
    similarity: float | None = None
    before_measurement: bool = False

    @property
    def is_basis_state(self) -> bool:
        return not self.gates and set(self.states.values()) <= {"0", "1"}

    @property
    def preparation(self) -> list[Gate]:
        gates = [standard_gate(name, wire) for wire, state in self.states.items() for name in _PREPARATIONS[state]]
        return [*gates, *self.gates]


Edit = Literal["remove", "change", "replace", "insert"]


@dataclass(frozen=True)
class PartingPlace:
    """Gates of one circuit, by their indices, at which it parts from the other.

    `edit` is set where one edit makes the circuits equal: to remove the gate, change its angles, replace it, or
    insert a gate between the two. A fault that commutes with its neighbours can be mended in several places;
    `elsewhere` has an index for each of the others.
    """

    gates: tuple[int, ...] = ()
    edit: Edit | None = None
    elsewhere: tuple[int, ...] = ()


@dataclass(frozen=True)
class Equivalence:
    """The answer to a `Problem`. `equal` and `different` are proved, by `method`; `reason` says why it is `undecided`.

    Equal circuits are at most `error` apart, and `phases_only` if they need their final measurements to be so.
    Otherwise `places` says where they part, or where the proof stopped. If they would be equal with another final
    order of wires, that is `order`. `may_be_erased` says that the difference is proved up to the final measurements,
    but spreads too far to be followed into them.
    """

    verdict: Literal["equal", "different", "undecided"]
    method: str = ""
    reason: str = ""
    error: float = 0.0
    phases_only: bool = False
    places: tuple[PartingPlace, PartingPlace] = (PartingPlace(), PartingPlace())
    witness: Witness | None = None
    order: Mapping[int, int] | None = None
    may_be_erased: bool = False
