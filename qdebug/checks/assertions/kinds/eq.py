"""`assert-eq`: the targets are in the expected state."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from qdebug.checks.assertions.claim import Score
from qdebug.checks.assertions.comparing import Closeness, SimilarityGauge, StateComparison, shown_similarity
from qdebug.checks.assertions.expected import ExpectedCircuit, Goal
from qdebug.checks.assertions.gauge import Gauge
from qdebug.checks.assertions.kets import (
    Terms,
    format_amplitude,
    format_bits,
    format_ket,
    pure_terms,
    with_first_positive,
)
from qdebug.checks.assertions.verdicts import Judgement
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine, Engine, ProbabilityRange
from qdebug.language.gates.kernel import Reals, Wires
from qdebug.language.gates.matrices import Matrix
from qdebug.language.source.prose import listed, rounded

if TYPE_CHECKING:
    from qdebug.checks.devices.experiments import Experiment, Figure
    from qdebug.checks.devices.sites import SiteCase

# Two states are compared amplitude by amplitude if each has no more terms than this.
_COMPARED_TERMS = 1024
_SHOWN_QUBITS, _COUNTED_QUBITS = 4, 2
# On a device, a circuit whose stabilizers need more bases than this is undone instead.
_MOST_BASES = 3


class Equality(StateComparison):
    def judge_closeness(self, closeness: Closeness) -> Judgement:
        judgement = Judgement(self, "pass", similarity=closeness.similarity, margin=closeness.similarity)
        if not closeness.is_equal:
            bound = "" if self.threshold == 1 else f", below {self.threshold:g}"
            shown = shown_similarity(closeness.similarity)
            judgement.verdict = "fail"
            judgement.message = f"the state of {self.names} is not the expected one: the similarity is {shown}{bound}"
        return judgement

    def explain(self, engine: Engine, failure: Judgement) -> None:
        if (pattern := self.pattern) and (odds := engine.probability_range(pattern)):
            self._explain_from_formulas(engine, pattern, odds, failure)
            return
        super().explain(engine, failure)
        with suppress(BeyondEngine):
            expected = with_first_positive(self.expected.largest_terms(_COMPARED_TERMS + 1))
            failure.notes.append(f"expected {format_ket(expected, len(self.targets))}")
            if self._holds_reversed(engine):
                side = "leftmost" if self.is_big_endian else "rightmost"
                failure.notes.append(f"it would hold with the targets reversed: the first target is the {side} bit")
            elif len(expected) == 1:
                failure.notes += self._wrong_bits(engine, expected[0][0])
            elif len(expected) <= _COMPARED_TERMS:
                failure.notes += self._hidden_difference(engine, expected)

    def _explain_from_formulas(
        self, engine: Engine, pattern: dict[int, int], odds: ProbabilityRange, failure: Judgement
    ) -> None:
        """An engine that gives ranges would take long to describe the state, so this asks only about bits."""
        failure.found = (
            f"{'it reads' if len(pattern) == 1 else 'they read'} otherwise {_how_often(odds, inverted=True)}"
        )
        ranges = {q: engine.probability_range({q: 1 - bit}, may_count=False) for q, bit in pattern.items()}
        wrong = [qubit for qubit, each in ranges.items() if each and each.most]
        seen = [qubit for qubit in wrong if (each := ranges[qubit]) and each.value] or wrong[:_COUNTED_QUBITS]
        lines = []
        for qubit in seen[:_COUNTED_QUBITS]:
            if (each := engine.probability_range({qubit: 1 - pattern[qubit]})) and each.value:
                lines.append(f"{self.qubits.name(qubit)} reads {1 - pattern[qubit]} {_how_often(each)}")
        if more := seen[_COUNTED_QUBITS:]:
            lines.append(f"{self.qubits.names(more)} can be wrong too")
        if len(pattern) > 1:
            failure.notes += lines

    def explain_outcomes(self, engine: Engine, failure: Judgement) -> None:
        if (pattern := self.pattern) and (odds := engine.probability_range(pattern)):
            self._explain_from_formulas(engine, pattern, odds, failure)
            return
        expected = with_first_positive(self.expected.largest_terms(1))
        failure.notes.append(f"expected {format_ket(expected, len(self.targets))}")
        with suppress(BeyondEngine):
            failure.notes += self._wrong_bits(engine, expected[0][0])

    def _holds_reversed(self, engine: Engine) -> bool:
        return len(self.targets) > 1 and self.compare(engine, self.targets[::-1])[1] <= 0

    def _wrong_bits(self, engine: Engine, index: int) -> list[str]:
        """Where a basis state is expected, as of clean ancillas, each qubit is right or wrong by itself."""
        wrong = []
        for place, qubit in enumerate(self.targets):
            other = 1 - (index >> place & 1)
            odds = engine.probability({qubit: other})
            if odds > max(IMPOSSIBLE, engine.error**2):
                how = f"is |{other}>" if odds > 1 - IMPOSSIBLE else f"reads {other} with probability {rounded(odds, 3)}"
                wrong.append((qubit, how))
        if not 0 < len(wrong) < len(self.targets):
            return []
        if len(wrong) == 1:
            return [f"only {self.qubits.name(wrong[0][0])} is wrong: it {wrong[0][1]}"]
        each = [f"{self.qubits.name(qubit)} {how}" for qubit, how in wrong]
        return [f"only {len(wrong)} of them are wrong: {listed(each, most=_SHOWN_QUBITS)}"]

    def _hidden_difference(self, engine: Engine, expected: Terms) -> list[str]:
        """The amplitude that differs most, where the few terms that are shown of each state may not tell."""
        width, found = len(self.targets), pure_terms(engine, self.targets, _COMPARED_TERMS + 1)
        if found is None or len(found) > _COMPARED_TERMS:
            return []
        if max(len(found), len(expected)) <= 4 and format_ket(found, width) != format_ket(expected, width):
            return []
        wanted, seen = dict(expected), dict(found)
        # The phase of the largest expected amplitude is taken to be right.
        anchor = seen.get(expected[0][0], 1)
        seen = {index: amplitude * abs(anchor) / anchor for index, amplitude in found}
        index = max(sorted({*wanted, *seen}), key=lambda k: round(abs(wanted.get(k, 0) - seen.get(k, 0)), 10))
        first, second = (format_amplitude(state.get(index, 0), 5) for state in (wanted, seen))
        return [f"they differ most at |{format_bits(index, width)}>: expected {first}, found {second}"]

    @property
    def gauge_class(self) -> type[Gauge]:
        return _EqualityGauge

    def experiment(self, case: SiteCase) -> Experiment:
        """Stabilizers need no gates between qubits, but only bound the fidelity; undoing the state measures it."""
        from qdebug.checks.assertions.witness import expected_stabilizers
        from qdebug.checks.devices.experiments import Experiment, all_of, fidelity_with, stabilizer_tests
        from qdebug.engines.intervals import Interval

        stabilizers = expected_stabilizers(self.expected) if self.threshold == 1 else None
        tests = stabilizer_tests(stabilizers or [])
        if len(tests) > _MOST_BASES and isinstance(self.expected, ExpectedCircuit):
            tests = []
        names = [f"the share of right outcomes in {self._basis(letters)}" for letters, _ in tests] or ["the fidelity"]
        wanted = Interval(1 - self.allowed_loss, math.inf)

        def rule(figures: Sequence[Figure]) -> Judgement:
            failure = f"the state of {self.names} is not the expected one"
            worst = all_of(figure.lies_in(wanted, name, failure) for figure, name in zip(figures, names, strict=True))
            worst.similarity = math.sqrt(min(figure.value for figure in figures))
            return worst

        return Experiment([test for _, test in tests] or [fidelity_with(self.expected)], rule)

    def _basis(self, letters: dict[int, str]) -> str:
        if len(set(letters.values())) == 1:
            return f"the {next(iter(letters.values()))} basis"
        parts = [f"{letter}({self.qubits.name(qubit)})" for qubit, letter in sorted(letters.items())]
        return f"the basis {listed(parts, most=_SHOWN_QUBITS)}"

    @property
    def goal(self) -> Goal | None:
        return None if self.condition else Goal(self.expected, self.allowed_loss, self.threshold)

    def score_states(self, wires: Wires, states: Matrix, detailed: bool) -> Score:
        loss = self.losses(wires, states)
        gap = (3 * loss + self._local_gap(wires, states)) / 4 if detailed else loss
        return Score(np.where(loss > self.allowed_loss, 0.5 + gap / 2, 0.0), loss)

    def _local_gap(self, wires: Wires, states: Matrix) -> Reals:
        """The mean distance of single qubits from their expected states, which sees progress where overlap is 0."""
        own = Wires(self.targets)
        expected = own.batch(self.expected.vector)
        gaps = [wires.reduced_states(states, [qubit]) - own.reduced_states(expected, [qubit]) for qubit in self.targets]
        return np.asarray(np.linalg.norm(gaps, axis=(2, 3)).mean(axis=0) / np.sqrt(2))

    def wrong_qubits(self, engine: Engine) -> list[int]:
        return self.expected.wrong_qubits(engine)


class _EqualityGauge(SimilarityGauge):
    def value_of_pass(self, closest: object) -> float | None:
        return 1.0 if self.claim.threshold == 1 else None


def _how_often(odds: ProbabilityRange, inverted: bool = False) -> str:
    value = 1 - odds.value if inverted else odds.value
    return f"with probability {rounded(value, 3, noise=0)}" if odds.is_exact else f"with probability about {value:.2g}"


KIND = Equality
