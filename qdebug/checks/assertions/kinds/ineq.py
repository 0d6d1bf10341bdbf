"""`assert-ineq`: the same `assert-eq` would fail."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from qdebug.checks.assertions.claim import Score
from qdebug.checks.assertions.comparing import Closeness, SimilarityGauge, StateComparison, shown_similarity
from qdebug.checks.assertions.gauge import Gauge
from qdebug.checks.assertions.verdicts import Judgement
from qdebug.language.gates.kernel import Wires
from qdebug.language.gates.matrices import Matrix

if TYPE_CHECKING:
    from qdebug.checks.devices.experiments import Experiment
    from qdebug.checks.devices.sites import SiteCase


class Inequality(StateComparison):
    def judge_closeness(self, closeness: Closeness) -> Judgement:
        judgement = Judgement(self, "pass", similarity=closeness.similarity, margin=-closeness.similarity)
        if closeness.is_equal:
            shown = shown_similarity(closeness.similarity)
            judgement.verdict = "fail"
            judgement.message = f"{self.names} should differ from this state, but the similarity is {shown}"
        return judgement

    @property
    def gauge_class(self) -> type[Gauge]:
        return _InequalityGauge

    def experiment(self, case: SiteCase) -> Experiment:
        """With the state undone, other outcomes than zeros must come more often than noise could make them."""
        from qdebug.checks.devices.experiments import Experiment, Figure, fidelity_with
        from qdebug.engines.intervals import Interval

        ideal = 1 - sum(share * self.expected.fidelity(engine, self.targets) for share, engine in case.ideal_states)

        def rule(figures: Sequence[Figure]) -> Judgement:
            figure = Figure.derived(lambda fidelity: Interval.at(1.0).minus(fidelity[0]), figures)
            failure = f"the counts do not tell {self.names} from this state"
            judgement = figure.exceeds(figure.noise_floor(self.allowed_loss, ideal), ideal, "the infidelity", failure)
            judgement.similarity = figures[0].value ** 0.5
            return judgement

        return Experiment([fidelity_with(self.expected)], rule)

    def score_states(self, wires: Wires, states: Matrix, detailed: bool) -> Score:
        differs = self.losses(wires, states) > self.allowed_loss
        return Score(np.where(differs, 0.0, 1.0), np.zeros(len(differs)))


class _InequalityGauge(SimilarityGauge):
    falls = False


KIND = Inequality
