"""What a kind of assertion asks of a device: numbers to measure, and how to rule on them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from qdebug.checks.assertions.expected import Expected, ExpectedCircuit, ExpectedVector
from qdebug.checks.assertions.stabilizers import Stabilizer
from qdebug.engines.intervals import Interval
from qdebug.language.gates.gate import Gate, inverse_of
from qdebug.language.gates.paulis import PauliString
from qdebug.language.gates.table import standard_gate
from qdebug.language.gates.undoing import undoing, varying_places
from qdebug.runtime.circuit import Bit

if TYPE_CHECKING:
    from qdebug.checks.devices.rulings import CountsRuling, Figure

# The outcomes of up to this many qubits are gone through to find the span of a score.
_LISTED_QUBITS = 8
_WIDEST_UNDONE = 10
# Angles are rounded, so that a circuit is written alike on every machine.
_DIGITS = 10
_TURNS = {"X": ("h",), "Y": ("sdg", "h"), "Z": ()}


class Unmeasurable(Exception):
    """The argument says why counts cannot judge an assertion."""


class Refuted(Exception):
    """The program itself lacks what would be looked for, so there is nothing to measure. The argument says what."""


@dataclass(frozen=True, eq=False)
class ShotScore:
    """A score for each shot of one measurement.

    `turns` has, for each qubit that is measured, the gates that come first; qubits that are turned together have the
    same ones. The score is given an outcome with those qubits as its lowest bits, and then the program's own `bits`.
    `blank` is its mean over random outcomes, if that is known.
    """

    turns: Mapping[int, tuple[Gate, ...]]
    score: Callable[[int], float]
    span: Interval = field(default=Interval(0.0, 1.0))
    blank: float | None = None
    bits: tuple[Bit, ...] = ()


class Statistic(NamedTuple):
    """A constant plus the mean score of each reading. No two of them may fit one circuit, so they are independent."""

    readings: Sequence[ShotScore]
    constant: float = 0.0


class Experiment(NamedTuple):
    """`rule` gets a figure for each statistic. Unless it `selects`, the shots of all its site's cases count."""

    statistics: Sequence[Statistic]
    rule: Callable[[Sequence[Figure]], CountsRuling]
    selects: bool = True


def turns_for(letters: Iterable[tuple[int, str]]) -> dict[int, tuple[Gate, ...]]:
    """After these, a qubit reads 0 where its Pauli is 1."""
    return {qubit: tuple(standard_gate(name, qubit) for name in _TURNS[letter]) for qubit, letter in letters}


def shape_of_turn(gates: Sequence[Gate]) -> Hashable:
    """Equal for gates that do the same."""
    return tuple(gate.signature for gate in gates)


def frequency(qubits: Sequence[int], holds: Callable[[int], bool], bits: Sequence[Bit] = ()) -> Statistic:
    """How often the outcome of some qubits and bits passes a test."""
    width = len(qubits) + len(bits)
    blank = sum(map(holds, range(1 << width))) / (1 << width) if width <= _LISTED_QUBITS else None
    return Statistic([ShotScore(turns_for((qubit, "Z") for qubit in qubits), holds, blank=blank, bits=tuple(bits))])


def fidelity_with(expected: Expected) -> Statistic:
    """How often the targets read 0 once the expected state is undone."""
    qubits, gates = expected.targets, _undoing_gates(expected)
    if all(len(gate.qubits) == 1 for gate in gates):
        turns = {qubit: tuple(gate for gate in gates if gate.qubits == (qubit,)) for qubit in qubits}
    else:
        turns = dict.fromkeys(qubits, tuple(gates))
    return Statistic([ShotScore(turns, lambda outcome: outcome == 0, blank=0.5 ** len(qubits))])


def _undoing_gates(expected: Expected) -> list[Gate]:
    if isinstance(expected, ExpectedCircuit):
        return inverse_of(expected.gates)
    assert isinstance(expected, ExpectedVector)
    if len(expected.amplitudes) > 2 and (width := len(varying_places(expected.amplitudes))) > _WIDEST_UNDONE:
        raise Unmeasurable(f"undoing amplitudes of {width} qubits takes too many gates; give them as a circuit")
    gates, bits = undoing(expected.amplitudes, expected.targets, _DIGITS)
    return [standard_gate("x", qubit) for qubit, bit in bits.items() if bit] + gates


def pauli_sum(terms: Iterable[tuple[PauliString, float]]) -> Statistic:
    coefficients: dict[PauliString, float] = {}
    for pauli, coefficient in terms:
        coefficients[pauli] = coefficients.get(pauli, 0.0) + coefficient
    constant, readings = coefficients.pop((), 0.0), []
    for letters, members in _grouped(coefficients):
        score = partial(_weighted_signs, [(_mask(pauli, letters), coefficients[pauli]) for pauli in members])
        if len(letters) <= _LISTED_QUBITS:
            scores = [score(outcome) for outcome in range(1 << len(letters))]
            span = Interval(min(scores), max(scores))
        else:
            span = Interval.at(0.0, sum(abs(coefficients[pauli]) for pauli in members))
        readings.append(ShotScore(turns_for(letters.items()), score, span, blank=0.0))
    return Statistic(readings, constant)


def stabilizer_tests(stabilizers: Sequence[Stabilizer]) -> list[tuple[dict[int, str], Statistic]]:
    """For each basis that they need, how often all those that it shows have their signs."""
    signs, tests = dict(stabilizers), []
    for letters, members in _grouped(signs):
        score = partial(_has_parities, [(_mask(pauli, letters), int(signs[pauli] < 0)) for pauli in members])
        tests.append((letters, Statistic([ShotScore(turns_for(letters.items()), score, blank=0.5 ** len(members))])))
    return tests


def _grouped(paulis: Iterable[PauliString]) -> list[tuple[dict[int, str], list[PauliString]]]:
    """Strings that commute on each qubit share a basis. Joining others would take noisy gates between qubits."""
    groups: list[tuple[dict[int, str], list[PauliString]]] = []
    for pauli in sorted(paulis, key=len, reverse=True):
        for letters, members in groups:
            if all(letters.get(qubit, letter) == letter for qubit, letter in pauli):
                letters.update(pauli)
                members.append(pauli)
                break
        else:
            groups.append((dict(pauli), [pauli]))
    return groups


def _mask(pauli: PauliString, letters: Mapping[int, str]) -> int:
    own = dict(pauli)
    return sum(1 << place for place, qubit in enumerate(letters) if qubit in own)


def _weighted_signs(terms: Sequence[tuple[int, float]], outcome: int) -> float:
    return sum(-weight if (outcome & mask).bit_count() & 1 else weight for mask, weight in terms)


def _has_parities(parities: Sequence[tuple[int, int]], outcome: int) -> bool:
    return all((outcome & mask).bit_count() & 1 == parity for mask, parity in parities)
