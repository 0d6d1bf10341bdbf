"""`assert-counts`: over all runs that reach it, some bits have these values with these probabilities."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from qdebug.checks.assertions.claim import Claim, Score, read_tolerance
from qdebug.checks.assertions.gauge import MEAN_ROUNDING, Gauge, StateReading
from qdebug.checks.assertions.verdicts import Finding, Judgement, Verdict
from qdebug.checks.statistics import Distribution, differences
from qdebug.engines.interface import BeyondEngine, Engine
from qdebug.engines.patterns import spread
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals, Wires
from qdebug.language.gates.matrices import Matrix
from qdebug.language.program.expressions import Expression, Literal, Reference, operands_of
from qdebug.language.program.statements import Assertion, Declaration
from qdebug.language.qasm.assertions.counts import CountedRegisters, CountsTable, table_problem
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.explorer import NEGLIGIBLE
from qdebug.runtime.history import History
from qdebug.runtime.interpreter.execution import Execution, Time
from qdebug.runtime.trace import Collapse, Frame

if TYPE_CHECKING:
    from qdebug.checks.devices.experiments import Experiment, Figure
    from qdebug.checks.devices.sites import SiteCase
    from qdebug.checks.noise.gauges import Mean
    from qdebug.runtime.circuit import Bit
    from qdebug.sdks.writing.unknowns import PartialReader

_NOISE = 2e-12
# Repair's screens follow no path that is less likely than this.
_SCREENED = 1e-7
_LISTED_BITS = 4
_UNLISTED = "unlisted"
_UNDER_CONTROL = "counts are of whole runs, so they cannot be judged under a control"


class CountedBit(NamedTuple):
    """One place of an outcome: a bit that `holds` a value or a measurement, or else a `qubit` as if measured."""

    name: str
    holds: int | Collapse = 0
    qubit: int | None = None
    is_written: bool = True


@dataclass(slots=True, eq=False, repr=False)
class PathCounts(Judgement):
    """What one path adds. `error` bounds what truncation did to each probability."""

    odds: Distribution = field(default_factory=dict)
    error: float = 0.0
    # The probability of outcomes that are not expected, and were too many to list.
    unlisted: float = 0.0


class CountsFinding(Finding):
    """Adds up the outcomes of all paths, and judges their sum."""

    def __init__(self, time: Time, frame: Frame, first: Judgement, history: History | None = None) -> None:
        super().__init__(time, frame, first, history)
        self._totals: dict[int, float] = defaultdict(float)
        self._weight = self._error = self._unlisted = 0.0
        self._refusal: Judgement | None = None
        self._written: set[int] = set()

    def add(self, judgement: Judgement, probability: float) -> None:
        claim, first = judgement.claim, self.judgement.claim
        assert isinstance(claim, Counts) and isinstance(first, Counts)
        if not isinstance(judgement, PathCounts):
            self._refusal = judgement
        elif not claim.expects_the_same_as(first):
            self._refusal = Judgement(claim, "undecided", "its probabilities differ from one run to another")
        else:
            for outcome, odds in judgement.odds.items():
                self._totals[outcome] += probability * odds
            self._weight += probability
            self._error += probability * judgement.error
            self._unlisted += probability * judgement.unlisted
            self._written.update(place for place, bit in enumerate(claim.bits) if bit.is_written)

    def conclude(self, doubt: str | None) -> None:
        claim, self.estimated = self.judgement.claim, doubt is not None
        assert isinstance(claim, Counts)
        if self._refusal:
            self.judgement = self._refusal
        elif doubt:
            reason = doubt.replace("it holds on the paths followed, which", "the paths that were followed")
            self.judgement = Judgement(claim, "undecided", reason)
        else:
            error, unfollowed = self._error / self._weight, self.unfollowed / self._weight
            unwritten = [place for place in range(len(claim.bits)) if place not in self._written]
            found = {outcome: total / self._weight for outcome, total in self._totals.items()}
            self.judgement = claim.judge_distribution(found, error, unfollowed, unwritten)
            if self.verdict == "pass" and self._unlisted / self._weight > claim.tolerance + _NOISE:
                message = "the other outcomes are too many to list, and together they have more than `atol`"
                self.judgement = Judgement(claim, "undecided", message)


class Counts(Claim):
    """The first of `bits` is the lowest bit of an outcome. `widths` are those of the registers that they form."""

    finding_class = CountsFinding
    heeds_condition = True

    def __init__(self, run: Execution, assertion: Assertion, registers: list[list[CountedBit]]) -> None:
        self.bits = [bit for register in registers for bit in register]
        self.widths = [len(register) for register in registers]
        measured = [bit.holds.qubits[0] if isinstance(bit.holds, Collapse) else bit.qubit for bit in self.bits]
        super().__init__(assertion, [q for q in dict.fromkeys(measured) if q is not None], run.qubits)
        self.tolerance = read_tolerance(run, assertion)
        self.expected, self.expected_width = self._read_table(run), len(assertion.part(CountsTable).entries[0].bits)
        self._decided = {
            bit.holds: run.backend.outcomes.get(bit.holds) for bit in self.bits if isinstance(bit.holds, Collapse)
        }
        # On a device: the circuit's bit or the known value of each place, and those bits without repeats.
        self._on_device: list[Bit | int] = []
        self._device_bits: list[Bit] = []

    @classmethod
    def read(cls, run: Execution, assertion: Assertion) -> Self:
        registers = [
            [bit for part in operands_of(each, "++") for bit in _bits_of(run, part)]
            for each in assertion.part(CountedRegisters).registers
        ]
        if len({bit.qubit is None for register in registers for bit in register}) != 1:
            raise InputError("type-mismatch", "`assert-counts` counts either bits or qubits", assertion.span)
        run.require_distinct([b.qubit for register in registers for b in register if b.qubit is not None], assertion)
        return cls(run, assertion, registers)

    def _read_table(self, run: Execution) -> Distribution:
        shape = self.assertion, tuple(self.widths), self.tolerance
        return _table_of_numbers(*shape) or _table(*shape, run.reader.real)

    def judge(self, run: Execution, explain: bool) -> Judgement:
        """One path has no verdict of its own. The finding adds up what each gives."""
        if self.condition:
            return Judgement(self, "undecided", _UNDER_CONTROL)
        state, engine = run.state, None
        if collapses := [bit.holds for bit in self.bits if isinstance(bit.holds, Collapse)]:
            engine = state.engine_before(collapses)
        elif self.targets:
            engine = state.engine_for(self.targets, "Z" * len(self.targets))
        known, places = 0, defaultdict(list)
        for place, bit in enumerate(self.bits):
            if bit.qubit is not None:
                places[bit.qubit].append(place)
            elif isinstance(bit.holds, int):
                known |= bit.holds << place
            elif bit.holds in state.outcomes:
                known |= state.outcomes[bit.holds].value << place
            else:
                places[bit.holds.qubits[0]].append(place)
        added = PathCounts(self, "undecided", "counts are a claim about all runs, and this is one", odds={known: 1.0})
        if engine is None or not places:
            return added
        added.error = 2 * engine.error
        try:
            added.odds = _placed(engine.distribution(list(places), run.limits.max_outcomes), known, places)
        except BeyondEngine:
            added.odds = self._expected_odds(engine, known, places)
            added.unlisted = max(0.0, 1 - sum(added.odds.values()))
        return added

    def _expected_odds(self, engine: Engine, known: int, places: Mapping[int, list[int]]) -> Distribution:
        """Where there are too many outcomes to list, those that are expected can still be asked for one by one."""
        odds = {}
        for outcome in self.expected:
            pattern = {qubit: outcome >> own[0] & 1 for qubit, own in places.items()}
            if outcome == known | sum(pattern[qubit] << place for qubit, own in places.items() for place in own):
                odds[outcome] = engine.probability(pattern)
        return odds

    def judge_distribution(
        self, found: Distribution, error: float = 0.0, unfollowed: float = 0.0, unwritten: list[int] | None = None
    ) -> Judgement:
        """Each probability may be off by `error`, and by the share of the runs that is `unfollowed`."""
        gaps = differences(self.expected, found)
        excess = max(gaps.values()) - self.tolerance - _NOISE
        loss = sum(gap**2 for gap in gaps.values())
        if excess > error + unfollowed or self.expected_width != len(self.bits):
            from qdebug.checks.assertions.counts_wording import explained

            failure = explained(self, found, unwritten or [])
            failure.loss = loss
            return failure
        if error > _NOISE and excess > -error:
            message = f"the simulation's error, up to {error:.1e}, could change this verdict; try --engine dense"
            return Judgement(self, "undecided", message)
        if excess > 0 or unfollowed > max(self.tolerance, NEGLIGIBLE):
            message = f"runs that were not followed could move a probability by {unfollowed:.1e}; allow it with `atol`"
            return Judgement(self, "undecided", message)
        return Judgement(self, "pass", loss=loss)

    @property
    def gauge_class(self) -> type[Gauge]:
        return _DistanceGauge

    def find_bits(self, reader: PartialReader) -> list[Bit]:
        registers = self.assertion.part(CountedRegisters).registers
        for part in (part for each in registers for part in operands_of(each, "++")):
            if isinstance(part, Reference) and reader.is_bits(part):
                for place in reader.bit_places(part)[0]:
                    known = reader.known_value(place)
                    self._on_device.append(reader.bit_at(place) if known is None else known)
        self._device_bits = list(dict.fromkeys(each for each in self._on_device if not isinstance(each, int)))
        return self._device_bits

    def _is_among(self, outcomes: Container[int], wanted: bool, reading: int) -> bool:
        """Tests one shot of a device, whose `reading` has each measured bit once, or else each qubit."""
        outcome = reading
        if len(self._on_device) != len(self._device_bits):
            values = {bit: reading >> place & 1 for place, bit in enumerate(self._device_bits)}
            outcome = sum(
                (each if isinstance(each, int) else values[each]) << k for k, each in enumerate(self._on_device)
            )
        return (outcome in outcomes) == wanted

    def experiment(self, case: SiteCase) -> Experiment:
        """Each expected outcome is tested, and all the others together; if they are few, also one by one."""
        from qdebug.checks.assertions.counts_wording import outcome_key
        from qdebug.checks.devices.experiments import RESOLUTION, Experiment, Refuted, Unmeasurable, all_of, frequency
        from qdebug.engines.intervals import Interval

        if self.condition:
            raise Unmeasurable(_UNDER_CONTROL)
        if self.expected_width != len(self.bits):
            raise Refuted(f"outcomes have {len(self.bits):,} bits, but the expected ones have {self.expected_width:,}")
        outcomes = range(1 << len(self.bits)) if len(self.bits) <= _LISTED_BITS else list(self.expected)
        names = [f'"{outcome_key(outcome, self.widths)}"' for outcome in outcomes]
        tests = [partial(self._is_among, {outcome}, True) for outcome in outcomes]
        intervals = [Interval.at(self.expected.get(outcome, 0.0), self.tolerance) for outcome in outcomes]
        if others := min((1 << len(self.bits)) - len(self.expected), 1 << 64):
            # They have what the expected ones can leave, and no more than `atol` each.
            left = 1 - sum(max(0.0, odds - self.tolerance) for odds in self.expected.values())
            names.append("the other outcomes")
            tests.append(partial(self._is_among, self.expected.keys(), False))
            intervals.append(Interval(0.0, max(0.0, min(left, others * self.tolerance))))
        resolution = min(RESOLUTION, max(self.expected.values()) / 2)

        def rule(figures: Sequence[Figure]) -> Judgement:
            judgements = []
            for figure, interval, name in zip(figures, intervals, names, strict=True):
                failure = f"{name} came too {'often' if figure.value > interval.high else 'rarely'}"
                judgements.append(figure.lies_in(interval, f"the share of {name}", failure, resolution=resolution))
            return all_of(judgements)

        qubits = [] if self._on_device else [bit.qubit for bit in self.bits if bit.qubit is not None]
        return Experiment([frequency(qubits, test, self._device_bits) for test in tests], rule)

    def expects_the_same_as(self, other: Counts) -> bool:
        return self.tolerance == other.tolerance and (
            self.expected is other.expected or self.expected == other.expected
        )

    def matches(self, found: Distribution, expected: Distribution | None = None) -> bool:
        expected, slack = self.expected if expected is None else expected, self.tolerance + _NOISE
        if any(abs(found.get(outcome, 0.0) - odds) > slack for outcome, odds in expected.items()):
            return False
        return all(odds <= slack for outcome, odds in found.items() if outcome not in expected)

    @property
    def content(self) -> Hashable:
        """Which qubit goes to which bit is the program's doing, and an edit may change it."""
        return tuple(bit.name for bit in self.bits), self.values

    @property
    def values(self) -> Hashable:
        return tuple(self.expected.items()), self.tolerance

    def score(self, wires: Wires, states: Matrix, detailed: bool = False) -> Score:
        """A screen sees one path at a time, so all that it can rule out is an outcome that must never come."""
        count = states.shape[-1]
        expected = np.zeros(count)
        if self.condition or self.tolerance >= _SCREENED or not wires.axes.keys() >= set(self.targets):
            return Score(expected, expected)
        return Score(*self._forbidden(wires, states))

    def _forbidden(self, wires: Wires, states: Matrix) -> tuple[Reals, Reals]:
        count = states.shape[-1]
        allowed = [outcome for outcome, odds in self.expected.items() if odds > 0]
        if self.bits[0].qubit is not None:
            share = 1 - (np.abs(wires.split(states, self.targets)[allowed]) ** 2).sum(axis=(0, 1))
            return np.where(share > 1e-3, 0.5 + share / 2, 0.0), share
        held = [bit.holds if isinstance(bit.holds, int) else self._decided[bit.holds] for bit in self.bits]
        if None in held:
            return np.zeros(count), np.zeros(count)
        outcome = sum((each if isinstance(each, int) else each.value) << k for k, each in enumerate(held) if each)
        return np.full(count, float(outcome not in allowed)), np.full(count, float(outcome not in allowed))

    def is_kept_by(self, gate: Gate) -> bool:
        return gate.unitary.is_diagonal or set(self.targets).isdisjoint(gate.targets)


class _DistanceGauge(Gauge):
    """Reads the probability of each outcome."""

    claim: Counts
    measure, falls = "distance from the expected counts", False

    def read(self, claim: Claim, run: Execution) -> StateReading:
        added = claim.judge(run, explain=False)
        assert added
        if not isinstance(added, PathCounts):
            raise BeyondEngine("beyond-engine", added.message)
        values: dict[Hashable, float] = {_UNLISTED: added.unlisted}
        values.update(added.odds.items())
        return StateReading(values, doubt=added.error)

    def _found(self, mean: Mean) -> dict[int, float]:
        return {key: value for key, value in mean.values.items() if isinstance(key, int)}

    def value(self, mean: Mean) -> float:
        """The total variation distance."""
        return math.fsum(max(0.0, odds - mean[outcome]) for outcome, odds in self.claim.expected.items())

    def interval(self, mean: Mean) -> tuple[float, float]:
        expected = np.array(list(self.claim.expected.values()))
        low, high = mean.fraction_intervals([mean[each] for each in self.claim.expected], math.log(len(expected)))
        return float(np.maximum(expected - high, 0).sum()), float(np.maximum(expected - low, 0).sum())

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        claim, found = self.claim, self._found(mean)
        judgement = claim.judge_distribution(found)
        slack = claim.tolerance + MEAN_ROUNDING
        is_decided = judgement.verdict == "fail" or mean[_UNLISTED] <= slack
        if not mean.is_exact:
            outcomes = [*{*claim.expected, *found}]
            # The last stands for every outcome that was not seen.
            expected = np.array([*(claim.expected.get(each, 0.0) for each in outcomes), 0.0])
            means = [*(found.get(each, 0.0) for each in outcomes), mean[_UNLISTED]]
            low, high = mean.fraction_intervals(means, len(claim.bits) * math.log(2))
            if judgement.verdict == "fail":
                is_decided = bool(np.maximum(low - expected, expected - high)[:-1].max() > slack)
            else:
                is_decided = bool(np.maximum(high - expected, expected - low).max() <= slack)
        message = "with noise, a probability is too close to the edge of `atol` to tell"
        return judgement if is_decided else Judgement(claim, "undecided", message)


def _table(
    assertion: Assertion, widths: Sequence[int], tolerance: float, evaluate: Callable[[Any], float]
) -> Distribution:
    if error := assertion.part(CountsTable).keys_problem(widths):
        raise error
    table = {int(entry.bits, 2): evaluate(entry.probability) for entry in assertion.part(CountsTable).entries}
    if problem := table_problem(list(table.values()), sum(widths), tolerance):
        raise InputError("invalid-counts", problem, assertion.span)
    return table


@lru_cache(maxsize=8)
def _table_of_numbers(assertion: Assertion, widths: tuple[int, ...], tolerance: float) -> Distribution | None:
    """A long table is read once, and not on every path. None if a probability has to be worked out."""
    written = (entry.probability for entry in assertion.part(CountsTable).entries)
    if all(type(each) is Literal and _is_plain_number(each.value) for each in written):
        return _table(assertion, widths, tolerance, lambda number: float(number.value))
    return None


def _is_plain_number(value: object) -> bool:
    return type(value) is float or (type(value) is int and value in (0, 1))


def _placed(odds: Distribution, known: int, places: Mapping[int, list[int]]) -> Distribution:
    """Turns outcomes of some qubits into whole ones. A measurement that is counted twice fills each of its places."""
    outcomes = [known] * len(odds)
    for copy in range(max(map(len, places.values()))):
        filled = spread(odds, [own[min(copy, len(own) - 1)] for own in places.values()])
        outcomes = [outcome | more for outcome, more in zip(outcomes, filled, strict=True)]
    return dict(zip(outcomes, odds.values(), strict=True))


def _bits_of(run: Execution, part: Expression) -> list[CountedBit]:
    reader = run.reader
    kind = reader.variable(part).type.kind if isinstance(part, Reference) else None
    if not isinstance(part, Reference) or kind not in ("bit", "qubit"):
        raise InputError("type-mismatch", "`assert-counts` counts `bit` variables or qubits", part.span)
    if kind == "qubit":
        return [CountedBit(run.qubits.name(qubit), qubit=qubit) for qubit in reader.qubits(part).indices]
    found = []
    for place in reader.bit_places(part)[0]:
        holds, writer = reader.peek_bit(place)
        statement = writer and writer.statement
        is_blank = isinstance(statement, Declaration) and statement.value is None and statement.qualifier != "input"
        name = place[1] if reader.variable_at(place).type.width is None else f"{place[1]}[{place[2]}]"
        found.append(CountedBit(name, holds, is_written=not is_blank))
        if writer:
            reader.reads.append(writer)
    return found


KIND = Counts
