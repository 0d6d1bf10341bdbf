"""`assert-ineq`: the same `assert-eq` would fail."""

from __future__ import annotations

import numpy as np

from qdebug.checks.assertions.claim import Score
from qdebug.checks.assertions.comparing import Closeness, StateComparison, shown_similarity
from qdebug.checks.assertions.verdicts import Judgement
from qdebug.language.gates.kernel import Wires
from qdebug.language.gates.matrices import Matrix


class Inequality(StateComparison):
    def judge_closeness(self, closeness: Closeness) -> Judgement:
        judgement = Judgement(self, "pass", similarity=closeness.similarity, margin=-closeness.similarity)
        if closeness.is_equal:
            shown = shown_similarity(closeness.similarity)
            judgement.verdict = "fail"
            judgement.message = f"{self.names} should differ from this state, but the similarity is {shown}"
        return judgement

    def score_states(self, wires: Wires, states: Matrix, detailed: bool) -> Score:
        differs = self.losses(wires, states) > self.allowed_loss
        return Score(np.where(differs, 0.0, 1.0), np.zeros(len(differs)))


KIND = Inequality
