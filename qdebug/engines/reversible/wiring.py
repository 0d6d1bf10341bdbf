"""Runs gates on formulas: each wire holds a formula of the inputs, or is open for a few gates."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from qdebug.engines.interface import BeyondEngine
from qdebug.engines.reversible import open_qubits
from qdebug.engines.reversible.logic import FALSE, TRUE, Form, Logic, node_of
from qdebug.engines.reversible.open_qubits import AmplitudeTable, Angles, BooleanFunction, Parity, TableMove
from qdebug.engines.reversible.phases import Phases
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.masks import Echelon

# The most open qubits and variables that one block has together.
_LARGEST_BLOCK = 11
_LARGEST_BLOCK_OF_INPUTS = 4
_GATES_BETWEEN_REPORTS = 1024


class NotReversible(BeyondEngine):
    """The gates are not logic that formulas can follow."""

    def __init__(self) -> None:
        super().__init__("not-reversible", "the gates do not fall into small blocks that only permute and phase")


@dataclass(slots=True, eq=False, repr=False)
class OpenBlock:
    """Open qubits with their table, and the form of each variable of that table.

    It `is_fresh` while no formula has been moved into it, so that the other wires still tell all inputs apart.
    """

    table: AmplitudeTable = open_qubits.EMPTY
    qubits: list[int] = field(default_factory=list)
    variables: list[Form] = field(default_factory=list)
    is_fresh: bool = True
    # The XORs of the variables, each labelled with the parity that it is.
    _span: Echelon = field(default_factory=Echelon)

    def copy(self) -> OpenBlock:
        return replace(self, qubits=self.qubits.copy(), variables=self.variables.copy(), _span=self._span.copy())

    def parity_of(self, form: Form) -> Parity:
        """Adds a variable, unless the form is an XOR of those that there are."""
        new = 2 << len(self.variables)
        if (known := self._span.add(form & ~TRUE, new | form & TRUE)) is not None:
            return known ^ new
        self.variables.append(form)
        return new

    def absorb(self, other: OpenBlock) -> None:
        parities = [self.parity_of(form) for form in other.variables]
        self.qubits += other.qubits
        self.require_small()
        count, own = 1 << len(self.variables), self.table.amplitudes
        theirs = other.table.amplitudes[:, open_qubits.columns_of(parities, count)]
        self.table = AmplitudeTable((theirs[:, None] * np.tile(own, count // own.shape[1])).reshape(-1, count))
        self.is_fresh &= other.is_fresh

    def require_small(self) -> None:
        if len(self.qubits) + len(self.variables) > _LARGEST_BLOCK:
            raise NotReversible


class Wiring:
    """What some gates make of each input: the form of every wire, and the phase. A wire without a form is 0.

    With `odds`, a qubit that the gates put into superposition becomes a new variable, whose probability of being 1 is
    noted there. Without, every such qubit must come back to the basis. Raises `NotReversible`.
    """

    def __init__(self, logic: Logic, wires: Mapping[int, Form], odds: dict[int, float] | None = None) -> None:
        self.logic, self.wires, self.odds = logic, dict(wires), odds
        self.phases = Phases(logic)
        self.blocks: dict[int, OpenBlock] = {}

    def copy(self) -> Self:
        twin = type(self)(self.logic, self.wires, self.odds)
        copies = {block: block.copy() for block in set(self.blocks.values())}
        twin.phases, twin.blocks = self.phases.copy(), {qubit: copies[block] for qubit, block in self.blocks.items()}
        return twin

    def form(self, qubit: int) -> Form:
        """The form of a qubit that is not open."""
        return self.wires.get(qubit, FALSE)

    def run(self, gates: Sequence[Gate]) -> None:
        for start in range(0, len(gates), _GATES_BETWEEN_REPORTS):
            self.logic.context.advance(0)
            for gate in gates[start : start + _GATES_BETWEEN_REPORTS]:
                self.apply(gate)

    def apply(self, gate: Gate) -> None:
        gate, blocks = gate.with_target(), self.blocks
        if len(gate.targets) == 1 and not gate.controls and self._open_from_zero(gate.targets[0], gate.unitary):
            return
        if blocks and self.odds is not None:
            self._make_inputs_for(gate)
        conditions = [
            self.wires.get(qubit, FALSE) ^ (qubit in gate.negated) for qubit in gate.controls if qubit not in blocks
        ]
        if FALSE in conditions:
            return
        if gate.unitary.images is None or (blocks and not blocks.keys().isdisjoint(gate.qubits)):
            self._apply_in_block(gate, conditions)
        elif len(gate.targets) > _LARGEST_BLOCK:
            raise NotReversible
        else:
            self._permute(gate, conditions)

    def close(self, qubits: Iterable[int]) -> None:
        """Makes sure that each of these has a form."""
        for qubit in list(qubits):
            if qubit in self.blocks and not self._make_input(qubit):
                raise NotReversible

    def sum_over(self, qubit: int, variable: Form, probability: float) -> None:
        """Removes a variable on which only this open qubit depends, besides a phase of its own."""
        block, phases = self.blocks[qubit], self.phases
        turns = phases.terms.pop(variable, 0.0) + (0.5 if phases.sign & variable else 0.0)
        phases.sign &= ~variable
        start = np.array([math.sqrt(1 - probability), cmath.rect(math.sqrt(probability), math.tau * turns)])
        state = block.table.amplitudes @ (start[::-1] if block.variables[0] & TRUE else start)
        if np.abs(state).min() > open_qubits.ZERO:
            self.blocks[qubit] = OpenBlock(AmplitudeTable(state.reshape(2, 1)), [qubit])
        else:
            del self.blocks[qubit]
            self.wires[qubit] = int(np.abs(state).argmax())

    def _open_from_zero(self, qubit: int, unitary: Unitary) -> bool:
        """A short cut for inputs, of which a wide program may have hundreds, each with an angle of its own."""
        if qubit in self.blocks or self.wires.get(qubit) or (table := open_qubits.from_zero(unitary)) is None:
            return False
        self.wires.pop(qubit, None)
        self.blocks[qubit] = OpenBlock(table, [qubit])
        return True

    def _permute(self, gate: Gate, conditions: list[Form]) -> None:
        flips, angles = open_qubits.permutation_of(gate.unitary)
        logic, before = self.logic, [self.wires.get(qubit, FALSE) for qubit in gate.targets]
        for monomial, turns in angles:
            self.phases.add_product([*conditions, *(before[position] for position in monomial)], turns)
        for qubit, old, flip in zip(gate.targets, before, flips, strict=True):
            if flip.monomials:
                self.wires[qubit] = old ^ logic.both(logic.all_of(conditions), logic.polynomial(flip.monomials, before))

    def _apply_in_block(self, gate: Gate, conditions: list[Form]) -> None:
        block, *others = dict.fromkeys(self.blocks[each] for each in gate.qubits if each in self.blocks) or [
            OpenBlock()
        ]
        for other in others:
            block.absorb(other)
            self.blocks.update(dict.fromkeys(other.qubits, block))
        controls = [qubit for qubit in gate.controls if qubit in self.blocks]
        opened = {qubit: self.wires.pop(qubit, FALSE) for qubit in gate.targets if qubit not in self.blocks}
        starts = tuple([block.parity_of(form) for form in opened.values()])
        condition = block.parity_of(self.logic.all_of(conditions))
        block.qubits += opened
        block.require_small()
        self.blocks.update(dict.fromkeys(opened, block))
        negated = tuple([qubit for qubit in gate.negated if qubit in controls])
        places = {qubit: place for place, qubit in enumerate(block.qubits)}
        local = Gate(gate.unitary, gate.targets, tuple(controls), negated).on(places)
        block.table, closed = open_qubits.after(block.table, TableMove(len(block.variables), starts, condition, local))
        for position, result in closed:
            qubit = block.qubits.pop(position)
            del self.blocks[qubit]
            self.wires[qubit] = self.logic.polynomial(result.monomials, block.variables)
        if any(form > TRUE and self.wires.get(qubit) != form for qubit, form in opened.items()):
            block.is_fresh = False
        if not block.qubits:
            self._finish(block, closed[-1][1], self.wires[qubit])

    def _finish(self, block: OpenBlock, result: BooleanFunction, value: Form) -> None:
        """Takes the phases of a block whose last qubit has closed with this value."""
        variables, pivot, is_undoing = block.variables, None, False
        for product in result.products:
            if len(product) == 2:
                self.phases.pairs[variables[product[0]], variables[product[1]]] = None
        if result.products and result.pivots:
            pivot = max(result.pivots, key=variables.__getitem__)
            if is_undoing := value < variables[pivot]:
                variables[pivot], value = value, variables[pivot]
        own, angles = open_qubits.final_angles(block.table, result, pivot, is_undoing)
        self.phases.add(value, own)
        self._add_angles(angles, variables)

    def _add_angles(self, angles: Angles, variables: Sequence[Form]) -> None:
        for monomial, turns in angles:
            self.phases.add_product([variables[position] for position in monomial], turns)

    def _make_inputs_for(self, gate: Gate) -> None:
        """A superposition that starts to steer other qubits is an input. One that is only steered may yet close."""
        if not gate.unitary.is_diagonal or not self.blocks.keys().isdisjoint(gate.targets):
            for qubit in gate.controls:
                self._make_input(qubit)
        for qubit in gate.targets:
            block = self.blocks.get(qubit)
            if block and (len(gate.targets) > 1 or len(block.variables) > _LARGEST_BLOCK_OF_INPUTS):
                self._make_input(qubit)

    def _make_input(self, qubit: int) -> bool:
        block = self.blocks.get(qubit)
        if (
            block is None
            or self.odds is None
            or not block.is_fresh
            or (coin := open_qubits.as_coin(block.table)) is None
        ):
            return False
        variable = self.logic.variable()
        self.odds[node_of(variable)] = coin.probability
        del self.blocks[qubit]
        self.wires[qubit] = variable ^ self.logic.polynomial(coin.flip.monomials, block.variables)
        self._add_angles(coin.angles, [*block.variables, variable])
        return True
