"""What `assert-eq` and `assert-ineq` share: whether the targets count as being in an expected state."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from qdebug.checks.assertions.claim import Askable, Claim, StateClaim
from qdebug.checks.assertions.expected import Expected, ExpectedCircuit, ExpectedVector, expected_state
from qdebug.checks.assertions.gauge import CONSTANT, StateGauge, StateReading
from qdebug.checks.assertions.verdicts import Judgement, Verdict
from qdebug.engines.interface import Engine
from qdebug.language.gates.kernel import Reals, Wires, weights
from qdebug.language.gates.matrices import Matrix
from qdebug.language.program.statements import Assertion
from qdebug.language.qasm.assertions.state import Threshold
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import rounded
from qdebug.runtime.interpreter.execution import Execution

if TYPE_CHECKING:
    from qdebug.checks.noise.gauges import Mean


_SIMILARITY_TOLERANCE = 1e-9
_AMPLITUDES_PER_OPERATION = 16


class Closeness(NamedTuple):
    """The similarity to the expected state as it is written, and whether the two states count as equal."""

    similarity: float
    is_equal: bool


class StateComparison(StateClaim):
    """Compares the targets with an expected state. They count as equal from a similarity of `threshold` up."""

    expected: Expected
    threshold: float

    @classmethod
    def read(cls, run: Execution, assertion: Assertion) -> Self:
        claim = super().read(run, assertion)
        threshold = assertion.find(Threshold)
        claim.threshold = run.reader.real(threshold.value) if threshold else 1.0
        if not 0 <= claim.threshold <= 1:
            message = f"a similarity is from 0 to 1, not {claim.threshold:g}"
            raise InputError("invalid-threshold", message, assertion.span)
        claim.expected = expected_state(run, assertion, claim.targets)
        return claim

    def show_big_endian(self) -> None:
        super().show_big_endian()
        # A circuit has no order of bits, so its targets were left as the user gave them.
        if isinstance(self.expected, ExpectedCircuit):
            self.targets = self.expected.targets = self.targets[::-1]

    @property
    def letters(self) -> str:
        expected = self.expected
        is_basis_state = isinstance(expected, ExpectedVector) and len(expected.amplitudes) == 1 and not expected.slack
        return "Z" * len(self.involved) if is_basis_state else ""

    @abstractmethod
    def judge_closeness(self, closeness: Closeness) -> Judgement: ...

    @property
    def pattern(self) -> dict[int, int] | None:
        """The bit of each target, if the expected state is a basis state."""
        if not self.letters or not isinstance(self.expected, ExpectedVector):
            return None
        (index,) = self.expected.amplitudes
        return {qubit: index >> place & 1 for place, qubit in enumerate(self.targets)}

    def _judge_by_range(self, engine: Engine) -> Judgement | None:
        """Where the probability of a basis state cannot be counted, its range may still leave no doubt."""
        odds = engine.probability_range(pattern) if (pattern := self.pattern) else None
        if odds is None or odds.is_exact:
            return None
        least, most = (_similarity(end) >= self.threshold - _SIMILARITY_TOLERANCE for end in (odds.least, odds.most))
        if least != most:
            return None
        judgement = self.judge_closeness(Closeness(math.floor(1000 * _similarity(odds.value)) / 1000, least))
        if judgement.verdict == "fail":
            judgement.notes.append("there are too many inputs to count, so the figures are from random ones")
        return judgement

    def judge_state(self, engine: Engine) -> Judgement:
        if judgement := self._judge_by_range(engine):
            return judgement
        similarity, excess = self.compare(engine, self.targets)
        if engine.error and abs(excess) <= 2 * engine.error:
            judgement = self.too_close(engine)
            judgement.similarity = similarity
            return judgement
        judgement = self.judge_closeness(Closeness(similarity, excess <= 0))
        if excess <= 0 and math.acos(similarity) > self._allowed_angle:
            judgement.notes.append("the states count as equal only because the amplitudes are read as rounded")
        return judgement

    def compare(self, engine: Engine, qubits: Sequence[int]) -> tuple[float, float]:
        """The similarity of these qubits to the state as written, and the angle by which they miss being equal to it.

        That is an angle because the errors of rounding and of the simulation add up as angles.
        """
        similarity = _similarity(self.expected.fidelity(engine, qubits))
        excess, doubt = math.acos(similarity) - self._allowed_angle, 2 * engine.error
        if self.expected.slack and -doubt < excess <= self.expected.slack + doubt:
            nearest = _similarity(self.expected.best_fidelity(engine, qubits))
            excess = min(excess, math.acos(nearest) - self._allowed_angle)
        return similarity, excess

    @property
    def _allowed_angle(self) -> float:
        return math.acos(self.threshold - _SIMILARITY_TOLERANCE)

    @property
    def allowed_loss(self) -> float:
        """Past this infidelity the states differ, however the amplitudes were rounded."""
        return math.sin(min(self._allowed_angle + self.expected.slack, math.pi / 2)) ** 2

    @property
    def values(self) -> Hashable:
        return self.threshold, self.expected.content

    def losses(self, wires: Wires, states: Matrix) -> Reals:
        """The infidelity of each column."""
        return 1 - weights(np.tensordot(self.expected.vector.conj(), wires.split(states, self.targets), 1))


class SimilarityGauge(StateGauge):
    """Reads the fidelity with the expected state."""

    claim: StateComparison
    measure = "similarity"

    @classmethod
    def content_of(cls, claim: Claim) -> Hashable:
        """An expected state can take longer to read than a run does, so one that depends on nothing is read once."""
        return claim.content if claim.sources else CONSTANT

    def work_of(self, claim: Claim) -> int:
        expected = self.claim.expected
        amplitudes = len(expected.amplitudes) if isinstance(expected, ExpectedVector) else 0
        return amplitudes if claim.sources else amplitudes // _AMPLITUDES_PER_OPERATION

    def read_state(self, run: Execution, state: Askable) -> StateReading:
        engine = self.engine_of(state)
        return StateReading({None: self.claim.expected.fidelity(engine, self.claim.targets)}, doubt=2 * engine.error)

    def value(self, mean: Mean) -> float:
        return _similarity(mean[None])

    def interval(self, mean: Mean) -> tuple[float, float]:
        low, high = mean.interval(None)
        return math.sqrt(low), math.sqrt(high)

    def judge(self, mean: Mean, ideal: Verdict | None) -> Judgement:
        claim, (low, high) = self.claim, self.interval(mean)
        enough = claim.threshold - _SIMILARITY_TOLERANCE
        # Amplitudes that are written with few digits may mean a state that is a little nearer.
        nearest = math.cos(max(0.0, math.acos(high) - claim.expected.slack))
        if low < enough <= nearest:
            return replace(self.too_close(), similarity=self.value(mean))
        return claim.judge_closeness(Closeness(self.value(mean), low >= enough))


def _similarity(fidelity: float) -> float:
    return math.sqrt(min(1.0, max(0.0, fidelity)))


def shown_similarity(similarity: float) -> str:
    """The similarity for a message, without the rounding noise that its square root magnifies."""
    return rounded(similarity) if similarity > 1e-7 else "0"
