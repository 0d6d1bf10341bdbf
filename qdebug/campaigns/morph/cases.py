"""A pair: a source program, and the relations that make its follow-up.

A relation is a change to a program that must leave its final state as it was.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from qdebug.language.gates.gate import Gate
from qdebug.sdks.morphing import Way
from qdebug.sdks.registry import SDKS


class RelationStage(IntEnum):
    """Relations apply in this order. Those that convert or compile mix freely."""

    ARRANGE = 0
    BUILD = 1
    EDIT = 2
    CONVERT = 3
    SIMULATE = 4


@dataclass(frozen=True, slots=True)
class RelationKind:
    stage: RelationStage
    # Whether it may synthesise gates anew, which SDKs do only up to a documented fidelity.
    approximates: bool = False
    # Whether it needs the SDK to run the circuit, or adds resets that leave the circuit no operator.
    needs_states: bool = False


# A campaign draws from these in this order, so a change of the order changes the pairs that a seed gives.
RELATIONS = {
    "qubit-order": RelationKind(RelationStage.ARRANGE),
    "partitions": RelationKind(RelationStage.ARRANGE, needs_states=True),
    "injected-parameters": RelationKind(RelationStage.BUILD),
    "qasm2-import": RelationKind(RelationStage.BUILD),
    "qasm3-import": RelationKind(RelationStage.BUILD),
    "quil-import": RelationKind(RelationStage.BUILD),
    "null-effect": RelationKind(RelationStage.EDIT),
    "added-register": RelationKind(RelationStage.EDIT),
    "barrier": RelationKind(RelationStage.EDIT),
    "reset": RelationKind(RelationStage.EDIT, needs_states=True),
    "initialize": RelationKind(RelationStage.EDIT, needs_states=True),
    "copy": RelationKind(RelationStage.CONVERT),
    "qasm2": RelationKind(RelationStage.CONVERT, approximates=True),
    "qasm3": RelationKind(RelationStage.CONVERT, approximates=True),
    "quil": RelationKind(RelationStage.CONVERT),
    "qpy": RelationKind(RelationStage.CONVERT),
    "cirq-json": RelationKind(RelationStage.CONVERT),
    "cirq-qiskit": RelationKind(RelationStage.CONVERT, approximates=True),
    "coupling-map": RelationKind(RelationStage.CONVERT, approximates=True),
    "gate-set": RelationKind(RelationStage.CONVERT, approximates=True),
    "optimisation-level": RelationKind(RelationStage.CONVERT, approximates=True),
    "transpilation-backend": RelationKind(RelationStage.CONVERT, approximates=True),
    "backend": RelationKind(RelationStage.SIMULATE, approximates=True, needs_states=True),
}
# The SDKs that can be tested, each with its ways to do the relations.
MORPHINGS = {name: morphing for name, sdk in SDKS.items() if (morphing := sdk.morphing())}
# Up to this width a pair is judged by the SDK's own states. A wider one is judged by qdebug's proof.
WIDEST_STATE = 14


class Relation(NamedTuple):
    """`way` names one of the SDK's ways to do it. The names of this class and its fields are in stores' keys."""

    name: str
    way: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.way})" if self.way else self.name

    @property
    def kind(self) -> RelationKind:
        return RELATIONS[self.name]

    def way_in(self, sdk: str) -> Way:
        return MORPHINGS[sdk].ways[self.name][self.way]

    def lane(self, sdk: str) -> str:
        """The name of the lane, an SDK and a route, on which the follow-up runs."""
        route = self.way_in(sdk).route
        return f"{sdk}:{route}" if route else sdk


@dataclass(frozen=True, slots=True)
class Case:
    """One pair to test. `block` holds the gates that a null effect applies and undoes. `seed` is for the relations."""

    sdk: str
    width: int
    gates: tuple[Gate, ...]
    relations: tuple[Relation, ...]
    block: tuple[Gate, ...] = ()
    seed: int = 0

    @property
    def is_wide(self) -> bool:
        return self.width > WIDEST_STATE

    def has(self, name: str) -> bool:
        """Whether this relation is applied, in any way."""
        return any(relation.name == name for relation in self.relations)

    @property
    def lane(self) -> str:
        routes = [relation.lane(self.sdk) for relation in self.relations]
        return next((lane for lane in reversed(routes) if lane != self.sdk), self.sdk)

    def on(self, places: dict[int, int]) -> Case:
        """Keeps only the gates that act within these qubits, and renumbers them. Global phases go with qubit 0."""
        gates, block = (
            tuple(gate.on(places) for gate in group if all(qubit in places for qubit in gate.qubits or (0,)))
            for group in (self.gates, self.block)
        )
        return replace(self, width=len(places), gates=gates, block=block)

    def halves(self) -> list[list[int]]:
        """The qubits that gates connect with qubit 0, and the others if there are any."""
        links, joined, size = {frozenset(gate.qubits) for gate in self.gates + self.block}, {0}, 0
        while size < len(joined):
            size = len(joined)
            joined = joined.union(*(link for link in links if link & joined))
        return [half for half in (sorted(joined), [q for q in range(self.width) if q not in joined]) if half]

    def fingerprint(self) -> str:
        gates = [[_identity(gate) for gate in group] for group in (self.gates, self.block)]
        return hashlib.sha256(repr((self.sdk, self.width, self.relations, self.seed, gates)).encode()).hexdigest()[:32]


def _identity(gate: Gate) -> object:
    unitary = gate.unitary
    matrix = b"" if unitary.standard else unitary.matrix.tobytes()
    return unitary.name, unitary.parameters, unitary.powers, matrix, gate.targets, gate.controls, gate.negated
