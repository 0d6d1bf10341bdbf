"""What a kind of assertion asks of a device: statistics to measure, and tests on the figures that come back."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.expected import Expected, ExpectedCircuit, ExpectedVector
from qdebug.checks.assertions.verdicts import Judgement, severity
from qdebug.checks.assertions.witness import Stabilizer
from qdebug.engines.intervals import Interval
from qdebug.language.gates.gate import Gate, inverse_of
from qdebug.language.gates.paulis import PauliString
from qdebug.language.gates.table import standard_gate
from qdebug.language.gates.undoing import undoing, varying_places
from qdebug.runtime.circuit import Bit

# The outcomes of up to this many qubits are gone through to find the span of a score.
_LISTED_QUBITS = 8
_WIDEST_UNDONE = 10
# Angles are rounded, so that a circuit is written alike on every machine.
_DIGITS = 10
_TURNS = {"X": ("h",), "Y": ("sdg", "h"), "Z": ()}
# No counts prove an equality. It passes once they rule out a miss of this share of the number's span.
RESOLUTION = 0.1
# A bound that leaves at most this share of the span, such as `prob(…) > 0.999`, is tested as an equality.
_NEARLY_EXACT = 0.0101
_ROUNDING = 1e-7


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
    rule: Callable[[Sequence[Figure]], Judgement]
    selects: bool = True


def turns_for(letters: Iterable[tuple[int, str]]) -> dict[int, tuple[Gate, ...]]:
    """The gates after which each qubit reads 0 where its Pauli is 1."""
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


class Ranges(NamedTuple):
    """What is known of one number.

    The device's own value lies in `seen`. `corrected` adds the loss that the noise model explains, and `allowed` any
    part of that loss. `ideal` and `modelled` are what a simulation gives without the model and with it; they are the
    whole `span` where there is no model. `widest` is what `seen` could have been at worst, with as many shots.
    """

    value: Interval
    seen: Interval
    corrected: Interval
    allowed: Interval
    ideal: Interval
    modelled: Interval
    widest: Interval
    span: Interval


@dataclass(frozen=True, slots=True)
class Figure:
    """A number that was measured for a claim, and the statistical tests on it.

    `disturbance` is the modelled chance of an error on the way to it; None without a model. A test is given the `name`
    of the number, and the message of its `failure`.
    """

    claim: Claim
    ranges: Ranges
    disturbance: float | None = None
    # Whether noise leaves so little of it that a broken program would give much the same.
    is_drowned: bool = False

    @classmethod
    def derived(cls, function: Callable[[Sequence[Interval]], Interval], figures: Sequence[Figure]) -> Figure:
        ranges = Ranges(*map(function, zip(*(figure.ranges for figure in figures), strict=True)))
        return cls(figures[0].claim, ranges, figures[0].disturbance, any(figure.is_drowned for figure in figures))

    @property
    def value(self) -> float:
        return self.ranges.value.low

    @property
    def text(self) -> str:
        return f"{_shown(self.value)} ({_shown(self.ranges.seen.low)} to {_shown(self.ranges.seen.high)})"

    def lies_in(
        self, wanted: Interval, name: str, failure: str, *, is_strict: bool = False, resolution: float = RESOLUTION
    ) -> Judgement:
        """Tests whether the number is in an interval, which may lack an end. A strict one excludes its ends."""
        ranges, found = self.ranges, f"{name} is {self.text}"
        if self.disturbance is not None:
            found += f"; the noise model gives this program {_shown(sum(ranges.modelled) / 2)}"
        failed = Judgement(self.claim, "fail", failure, found)
        if _misses(ranges.allowed, wanted, is_strict):
            return failed
        if _misses(ranges.ideal, wanted, is_strict):
            ideal = _shown(sum(ranges.ideal) / 2)
            failed.notes.append(f"the counts alone do not show it, but without noise it is {ideal}")
            return failed
        if self.is_drowned:
            message = "the noise is so large that a broken program would give much the same counts"
            return Judgement(self.claim, "undecided", message, found)
        scale = ranges.span.width if math.isfinite(ranges.span.width) else 1.0
        if math.isfinite(wanted.width) or wanted.within(ranges.span).width <= _NEARLY_EXACT * scale:
            target = resolution * scale
            low, high = max(ranges.seen.low, ranges.corrected.low), min(ranges.seen.high, ranges.corrected.high)
            is_shown = wanted.low - target <= low and high <= wanted.high + target
        else:
            is_shown = wanted.low < ranges.corrected.low and ranges.corrected.high < wanted.high
            is_known = self.disturbance is not None
            likely = sum(ranges.ideal) / 2 if is_known else self.value
            target = min(abs(likely - end) for end in wanted)
        if is_shown:
            return Judgement(self.claim, "pass", found=found)
        return self._too_few(found, target)

    def exceeds(self, floor: float, ideal: float, name: str, failure: str) -> Judgement:
        """Tests evidence, which must be seen to pass: noise earns it no allowance. `ideal` is the program's value."""
        ranges, found = self.ranges, f"{name} is {self.text}, and must be above {_shown(floor)}"
        if ranges.seen.low > floor:
            return Judgement(self.claim, "pass", found=found)
        expected = ideal if self.disturbance is None else ranges.modelled.low
        half = (expected - floor) / 2
        if half <= _ROUNDING:
            message = "the noise is so large that even a right program would not show this"
            return Judgement(self.claim, "undecided", message, found)
        if ranges.seen.high < floor + half:
            return Judgement(self.claim, "fail", failure, f"{found}; it should be {_shown(expected)}")
        return replace(self._too_few(found, half), value=self.value)

    def noise_floor(self, bound: float, ideal: float) -> float:
        """What noise alone might lift a probability to from `bound`. Some is assumed, as every device has it."""
        return bound + max(self.disturbance or 0.0, min((ideal - bound) / 2, RESOLUTION))

    def _too_few(self, found: str, width: float) -> Judgement:
        """The verdict where the interval that was seen is not yet down to this width."""
        growth = (self.ranges.widest.width / width) ** 2 if width > _ROUNDING else math.inf
        if math.isfinite(growth):
            return Judgement(self.claim, "undecided", "there are too few shots to tell", found, growth=growth)
        message = "the value is on the bound, so no number of shots tells its side; for equality, use `~=`"
        return Judgement(self.claim, "undecided", message, found)


def _shown(value: float) -> str:
    return f"{round(value, 9) + 0.0:.4g}"


def all_of(judgements: Iterable[Judgement]) -> Judgement:
    """The worst judgement. Of several that are undecided, it is the one that is the hardest to decide."""
    return max(judgements, key=lambda each: (severity(each.verdict), each.growth or math.inf))


def any_of(judgements: Iterable[Judgement]) -> Judgement:
    return min(judgements, key=lambda each: (severity(each.verdict), each.growth or math.inf))


def _misses(found: Interval, wanted: Interval, is_strict: bool) -> bool:
    slack = -1e-12 if is_strict else _ROUNDING * max(1.0, *(abs(end) for end in wanted if math.isfinite(end)))
    return found.high < wanted.low - slack or found.low > wanted.high + slack
