"""How far each of many states is from passing an assertion."""

from __future__ import annotations

import numpy as np

from qdebug.checks.assertions.judging import Claim
from qdebug.engines.interface import IMPOSSIBLE
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import standard_gate
from qdebug.repair.screen.vectors import Reals, Wires, allowed_loss, expected_vector, weights

_CORRELATED = 1e-8


class Scorer:
    def __init__(self, wires: Wires) -> None:
        self._wires = wires
        self._expected: dict[int, Matrix] = {}

    def score(self, claim: Claim, states: Matrix, detailed: bool) -> tuple[Reals, Reals]:
        """Each column's distance (0 for a pass, else from 0.5 to 1), and its infidelity if this is an `assert-eq`."""
        kind, nothing = claim.assertion.kind, np.zeros(states.shape[-1])
        if kind == "sup":
            rarer = [weights(self._wires.part(states, {qubit: 1})) for qubit in claim.targets]
            return np.where(np.max([np.minimum(p, 1 - p) for p in rarer], axis=0) > IMPOSSIBLE, 0.0, 1.0), nothing
        if kind == "ent":
            apart = (self._groups(claim, states) - 1) / (len(claim.targets) - 1)
            return np.where(apart > 1e-9, 0.5 + apart / 2, 0.0), nothing
        if id(claim) not in self._expected:
            self._expected[id(claim)] = expected_vector(claim)
        vector = self._expected[id(claim)]
        loss = 1 - weights(np.tensordot(vector.conj(), self._wires.split(states, claim.targets), 1))
        differs = loss > allowed_loss(claim)
        if kind == "ineq":
            return np.where(differs, 0.0, 1.0), nothing
        gap = (3 * loss + self._local_gap(claim, vector, states)) / 4 if detailed else loss
        return np.where(differs, 0.5 + gap / 2, 0.0), loss

    def _local_gap(self, claim: Claim, vector: Matrix, states: Matrix) -> Reals:
        """The mean distance of single qubits from their expected states, which sees progress where overlap is 0."""
        own = Wires(claim.targets)
        expected = own.joined(vector.reshape(-1, 1, 1), claim.targets)
        gaps = [self._wires.marginals(states, qubit) - own.marginals(expected, qubit) for qubit in claim.targets]
        return np.asarray(np.linalg.norm(gaps, axis=(2, 3)).mean(axis=0) / np.sqrt(2))

    def _groups(self, claim: Claim, states: Matrix) -> Reals:
        """The number of independent groups among the targets.

        Measured in random bases, two qubits of one group are linked by pairs that depend on each other while all
        other targets read 0.
        """
        turned, random = states.copy(), np.random.default_rng(1)
        for qubit in claim.targets:
            self._wires.apply(turned, standard_gate("u", qubit, parameters=random.uniform(0.6, 2.4, 3).tolist()))
        count = len(claim.targets)
        bits = 1 << np.arange(count)
        parts = self._wires.split(turned, claim.targets)[np.append(bits[:, None] | bits, 0)]
        logs = np.log(np.maximum((np.abs(parts) ** 2).sum(axis=1), 1e-300)).T
        pairs = logs[:, :-1].reshape(-1, count, count)
        singles = pairs.diagonal(axis1=1, axis2=2)
        crossed = pairs + logs[:, -1:, None] - singles[:, :, None] - singles[:, None, :]
        linked = (np.abs(crossed) > _CORRELATED) | np.eye(count, dtype=bool)
        for _ in range(count.bit_length()):
            linked = linked @ linked
        return np.asarray((1 / linked.sum(axis=2)).sum(axis=1))
