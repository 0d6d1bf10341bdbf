"""`assert-ent`: no split of the targets leaves the two groups uncorrelated."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from qdebug.checks.assertions.claim import Score, StateClaim
from qdebug.checks.assertions.verdicts import Judgement
from qdebug.engines.interface import PRODUCT_DISTANCE, Engine
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals, Wires
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import standard_gate
from qdebug.language.source.prose import listed
from qdebug.runtime.backend import is_pure
from qdebug.runtime.history import History

if TYPE_CHECKING:
    from qdebug.checks.assertions.formulas.quantities import PauliExpectation
    from qdebug.checks.devices.experiments import Experiment
    from qdebug.checks.devices.rulings import CountsRuling, Figure
    from qdebug.checks.devices.sites import SiteCase
    from qdebug.checks.diagnosis.cause import Cause
    from qdebug.checks.diagnosis.cone import Cone

# Up to this many targets, a pass says if they are entangled with others too.
_NOTED_QUBITS = 6
_CORRELATED = 1e-8


class Entanglement(StateClaim):
    """With `one_side`, the claim is only about the split between those targets and the others."""

    one_side: frozenset[int] | None = None

    def judge_state(self, engine: Engine) -> Judgement:
        groups = engine.product_groups(self.targets)
        apart = self._uncorrelated_side(groups)
        if apart is None and self.condition and engine.error > PRODUCT_DISTANCE:
            return self.too_close(engine)
        if apart is None:
            mixed = len(self.targets) <= _NOTED_QUBITS and not is_pure(engine, self.targets)
            note = "these qubits are entangled with others too, and may be correlated only through those"
            return Judgement(self, "pass", notes=[note] if mixed else [])
        names = self.names_of
        side = [qubit for qubit in self.targets if qubit in apart]
        rest = [qubit for qubit in self.targets if qubit not in apart]
        message = f"{names(side)} {'is' if len(side) == 1 else 'are'} not entangled with {names(rest)}"
        notes = []
        if 2 < len(groups) < len(self.targets):
            notes.append("the independent groups are " + listed([f"({names(group)})" for group in groups]))
        return Judgement(self, "fail", message, notes=notes)

    def _uncorrelated_side(self, groups: list[list[int]]) -> frozenset[int] | None:
        side = self.one_side
        if side is None:
            smallest = min(groups, key=len)
            return frozenset(smallest) if len(groups) > 1 else None
        return side if all(side.issuperset(group) or side.isdisjoint(group) for group in groups) else None

    def causes(self, history: History, cone: Cone) -> list[Cause]:
        # Imported here, so that a check that passes does not load the analyses.
        from qdebug.checks.diagnosis.interaction import missing_interactions

        return missing_interactions(history, self.targets, cone, self.assertion.span)

    def experiment(self, case: SiteCase) -> Experiment:
        """A witness for the state that the program should make, since counts in one basis show only correlation."""
        from qdebug.checks.assertions.witness import find_witness
        from qdebug.checks.devices.experiments import Experiment, Unmeasurable, pauli_sum
        from qdebug.checks.devices.rulings import all_of, exceeds

        states = case.ideal_states
        links = find_witness(max(states, key=lambda state: round(state[0], 9))[1], self.targets)
        if links is None:
            raise Unmeasurable(
                f"no witness was found for {self.names}, and correlation is not enough; if they are entangled only "
                "together with other qubits, assert on all of those"
            )
        ideals = [sum(share * _value(link.observable, engine) for share, engine in states) for link in links]
        if min(ideals) <= _CORRELATED:
            raise Unmeasurable("the state depends on earlier outcomes; assert inside an `if` for each of them")

        def rule(figures: Sequence[Figure]) -> CountsRuling:
            rulings = []
            for figure, link, ideal in zip(figures, links, ideals, strict=True):
                names = self.names_of([qubit for qubit in self.targets if qubit in link.qubits])
                failure = f"the counts do not certify that {names} are entangled"
                rulings.append(exceeds(figure, 0.0, ideal, f"the witness for {names}", failure))
            return all_of(rulings)

        return Experiment([pauli_sum(link.observable.terms) for link in links], rule)

    def score_states(self, wires: Wires, states: Matrix, detailed: bool) -> Score:
        apart = (self._count_groups(wires, states) - 1) / (len(self.targets) - 1)
        return Score(np.where(apart > 1e-9, 0.5 + apart / 2, 0.0), np.zeros(len(apart)))

    def _count_groups(self, wires: Wires, states: Matrix) -> Reals:
        """The number of independent groups among the targets, in each column.

        Measured in random bases, two qubits of one group are linked by pairs that depend on each other while all
        other targets read 0.
        """
        turned, random = states.copy(), np.random.default_rng(1)
        for qubit in self.targets:
            wires.apply(turned, standard_gate("u", qubit, parameters=random.uniform(0.6, 2.4, 3).tolist()))
        count = len(self.targets)
        bits = 1 << np.arange(count)
        parts = wires.split(turned, self.targets)[np.append(bits[:, None] | bits, 0)]
        logs = np.log(np.maximum((np.abs(parts) ** 2).sum(axis=1), 1e-300)).T
        pairs = logs[:, :-1].reshape(-1, count, count)
        singles = pairs.diagonal(axis1=1, axis2=2)
        crossed = pairs + logs[:, -1:, None] - singles[:, :, None] - singles[:, None, :]
        linked = (np.abs(crossed) > _CORRELATED) | np.eye(count, dtype=bool)
        for _ in range(count.bit_length()):
            linked = linked @ linked
        return np.asarray((1 / linked.sum(axis=2)).sum(axis=1))

    def wrong_qubits(self, engine: Engine) -> list[int]:
        largest = max(engine.product_groups(self.targets), key=len)
        return sorted(set(self.targets).difference(largest))

    def is_kept_by(self, gate: Gate) -> bool:
        return len(gate.qubits) == 1


def _value(observable: PauliExpectation, engine: Engine) -> float:
    return sum(weight * (engine.expectation(pauli) if pauli else 1.0) for pauli, weight in observable.terms)


KIND = Entanglement
