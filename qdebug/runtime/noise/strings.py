"""The answer from Pauli strings that are moved back to the start, which costs little at any width.

A Clifford gate turns a string into one other, and Pauli noise only shrinks its expectation.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qdebug.language.gates.channel import LETTERS, LISTED_QUBITS, Channel, gate_transfer
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Indices, Reals
from qdebug.runtime.noise.density import along
from qdebug.runtime.noise.questions import ASKED, Effort, Line, NoisyQuestion, Wire, line_of, misreading_of
from qdebug.runtime.symbolic.values import StoredParity
from qdebug.runtime.trace import Collapse, GateEvent, Noise, Operation, operation_before

# The chance that an interval misses the true value.
MISS = 1e-4
_MOST_STRINGS, _FEWEST_DRAWN, _MOST_LETTERS = 1 << 14, 2048, 4_000_000
_PER_STEP, _PER_STRING = 30_000, 10
_Z = 3
# The letter, as a digit, that each string has on one wire.
_Column = NDArray[np.uint8]


class _BecomesSum(Exception):
    """An operation turns a string into a sum of several."""


class MovedStrings(NamedTuple):
    """The `ideal` expectation of each string, and the factor by which each line's noise shrinks it.

    If they are `drawn`, they are a random sample of the question's strings, and the answer is their mean.
    """

    question: NoisyQuestion
    ideal: Reals
    factors: dict[Line, Reals]
    drawn: bool

    def answer(self, only: Sequence[Line] | None) -> tuple[Reals, float]:
        """The answer with the noise of `only` these lines, and a bound on what sampling may have changed it by."""
        values = self.ideal
        for line in self.factors if only is None else only:
            values = values * self.factors.get(line, 1.0)
        if self.drawn:
            # The empirical Bernstein bound, for values from -1 to 1.
            log = math.log(4 / MISS) / (len(values) - 1)
            return np.array(values.mean()), math.sqrt(2 * values.var() * log) + 14 * log / 3
        for key in self.question.asked.values():
            if key not in LETTERS:
                rows = ASKED[key][:, _DIGITS[key]]
                values = along(rows, values.reshape(rows.shape[1], -1), 0).T
        return values.reshape(self.question.shape), 0.0


_DIGITS = {key: np.flatnonzero(rows.any(axis=0)).astype(np.uint8) for key, rows in ASKED.items()}


def move_strings(question: NoisyQuestion, effort: Effort, seed: int | None = None) -> MovedStrings | None:
    """Moves a question's strings back to the start; None if an operation would turn one into a sum.

    If they are too many to list, a sample is drawn with `seed`.
    """
    count = math.prod(len(_DIGITS[key]) for key in question.asked.values())
    is_drawn, columns = count > _MOST_STRINGS, dict[Wire, _Column]()
    if is_drawn and (seed is None or question.shape):
        return None
    if is_drawn:
        count = min(_MOST_STRINGS, max(_FEWEST_DRAWN, _MOST_LETTERS // len(question.asked)))
    signs, repeats, random = np.ones(count), count, np.random.default_rng(seed) if is_drawn else None
    for wire, key in question.asked.items():
        if random:
            columns[wire] = random.choice(_DIGITS[key], count)
            signs *= np.sign(ASKED[key][0, columns[wire]])
        else:
            repeats //= len(_DIGITS[key])
            columns[wire] = np.resize(np.repeat(_DIGITS[key], repeats), count)
    # Z on an XOR of measurements is Z on each of them.
    for parity in [wire for wire in columns if isinstance(wire, StoredParity)]:
        column = columns.pop(parity)
        for term in parity.terms:
            columns[term] = columns[term] ^ column if term in columns else column
    walk = _StringWalk(columns, signs, effort)
    try:
        walk.back_to_start(question)
    except _BecomesSum:
        return None
    return MovedStrings(question, walk.signs, walk.factors, is_drawn)


class _StringWalk:
    """Moves strings back through the trace.

    It visits only wires where some string is not I, so a detector costs what its own region does.
    """

    def __init__(self, columns: dict[Wire, _Column], signs: Reals, effort: Effort) -> None:
        self._columns, self.signs, self._effort = columns, signs, effort
        self._blank = np.zeros(len(signs), dtype=np.uint8)
        self.factors: dict[Line, Reals] = {}

    def back_to_start(self, question: NoisyQuestion) -> None:
        for gate in reversed(question.gates):
            self._pass_gate(gate)
        roots = (wire if isinstance(wire, Collapse) else question.latest.get(wire) for wire in self._columns)
        queued: set[Operation] = {each for each in roots if each}
        waiting = [(-each.number, each) for each in queued]
        heapq.heapify(waiting)
        while waiting:
            operation = heapq.heappop(waiting)[1]
            self._effort.work += _PER_STEP + _PER_STRING * len(self.signs)
            if isinstance(operation, GateEvent):
                self._pass_gate(operation.gate.with_target())
            elif isinstance(operation, Collapse):
                self._pass_collapse(operation)
                if not self.signs.any():
                    return
            elif isinstance(operation, Noise) and not operation.channel.confusion:
                self._pass_noise(operation)
            for qubit in operation.qubits:
                earlier = operation_before(operation, qubit) if qubit in self._columns else None
                if earlier and earlier not in queued:
                    queued.add(earlier)
                    heapq.heappush(waiting, (-earlier.number, earlier))
        for column in self._columns.values():
            self.signs[column % _Z != 0] = 0

    def _set(self, wire: Wire, column: _Column) -> None:
        if column.any():
            self._columns[wire] = column
        else:
            self._columns.pop(wire, None)

    def _indices(self, qubits: Sequence[int]) -> Indices:
        indices = np.zeros(len(self.signs), dtype=np.intp)
        for qubit in qubits:
            indices = 4 * indices + self._columns.get(qubit, self._blank)
        return indices

    def _pass_gate(self, gate: Gate) -> None:
        qubits = gate.qubits
        if self._columns.keys().isdisjoint(qubits):
            return
        if len(qubits) > LISTED_QUBITS:
            raise _BecomesSum
        sources, signs = _sources(gate.on({qubit: place for place, qubit in enumerate(qubits)}))
        indices = self._indices(qubits)
        if not (found := signs[indices]).all():
            raise _BecomesSum
        self.signs *= found
        for qubit, digits in zip(qubits, sources, strict=True):
            self._set(qubit, digits[indices])

    def _pass_collapse(self, collapse: Collapse) -> None:
        (qubit,) = collapse.qubits
        column, read = self._columns.get(qubit, self._blank), self._columns.pop(collapse, None)
        is_lost = column % _Z != 0
        self.signs[is_lost] = 0
        column = self._blank if collapse.is_reset else np.where(is_lost, self._blank, column)
        self._set(qubit, column if read is None else column ^ read)
        if read is not None and (noise := misreading_of(collapse)) and noise.channel.confusion:
            of_zero, of_one = noise.channel.confusion
            if of_zero != of_one:
                raise _BecomesSum
            self._shrink(noise, np.where(read, 1 - 2 * of_zero, 1.0))

    def _pass_noise(self, noise: Noise) -> None:
        channel, columns = noise.channel, [self._columns.get(qubit, self._blank) for qubit in noise.qubits]
        if channel.mixing is not None:
            factors = np.where(np.any(columns, axis=0), 1 - channel.mixing, 1.0)
        elif channel.width <= LISTED_QUBITS:
            factors = _shrinking(channel)[self._indices(noise.qubits)]
        elif channel.paulis:
            factors = np.zeros(len(self.signs))
            for letters, probability in channel.paulis:
                pairs = zip(map(LETTERS.index, letters), columns, strict=True)
                clashes = np.sum([(column != 0) & (column != digit) & (digit != 0) for digit, column in pairs], axis=0)
                factors += probability * (1 - 2 * (clashes % 2))
        else:
            raise _BecomesSum
        if np.isnan(factors).any():
            raise _BecomesSum
        self._shrink(noise, factors)

    def _shrink(self, noise: Noise, factors: Reals) -> None:
        line = line_of(noise)
        self.factors[line] = self.factors.get(line, 1.0) * factors


@lru_cache(maxsize=4096)
def _sources(gate: Gate) -> tuple[list[_Column], Reals]:
    """For each string after the gate: its letters before, and its sign, which is 0 if it is a sum of several."""
    transfer = gate_transfer(gate)
    sources = np.abs(transfer).argmax(axis=1)
    is_single = np.count_nonzero(np.abs(transfer) > 1e-13, axis=1) == 1
    signs = np.sign(transfer[np.arange(len(transfer)), sources]) * is_single
    return [digits.astype(np.uint8) for digits in np.unravel_index(sources, (4,) * len(gate.qubits))], signs


@lru_cache(maxsize=4096)
def _shrinking(channel: Channel) -> Reals:
    """The factor for each string; not a number where other strings mix in."""
    diagonal = channel.transfer.diagonal()
    return np.where((channel.transfer - np.diag(diagonal)).any(axis=1), np.nan, diagonal)
