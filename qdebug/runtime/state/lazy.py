"""The quantum state along a trace, simulated only as far as questions need it.

Operations wait until a question's backward light cone holds them, and then run once. A measurement waits in the same
way, so its outcome is decided only when something depends on it.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Self

from qdebug.engines.choice import create_engine
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine, Engine
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.paulis import PauliString, support
from qdebug.language.gates.table import standard_gate
from qdebug.runtime.backend import Fingerprint, OutcomeNeeded, Simulator, is_pure
from qdebug.runtime.options import Options
from qdebug.runtime.state.correlations import Correlations, Discards
from qdebug.runtime.trace import (
    Choice,
    Collapse,
    Event,
    GateEvent,
    Noise,
    Operation,
    Outcome,
    RandomGates,
    in_order,
    light_cone,
)

if TYPE_CHECKING:
    from qdebug.runtime.state.wide import WideQuestions

# In a wide program, a cone this small gets an engine of its own, so that many cones do not add up to a wide state.
OWN_ENGINE_QUBITS, _OWN_ENGINE_OPERATIONS = 14, 400
# From this many operations on, the engine and the progress bar are told of all that is to come.
_LONG_CONE = 1000
# A probability this near to 1 is not subtracted from 1, as the difference would have no digits left.
_INEXACT_DIFFERENCE = 1e-6
# An amplitude up to the first, plus the second for each event so far, may be nothing but rounding.
_ROUNDING, _ROUNDING_PER_EVENT = 1e-10, 1e-15
# Errors of the first size are far above rounding. A path whose probability they change by the second owes much to it.
_NUDGE, _SENSITIVE = 1e-12, 0.05


class QuantumState(Simulator):
    """The simulator of one ordinary run. Questions share one engine, which has run the cones of all of them."""

    def __init__(self, options: Options, outcomes: dict[Choice, Outcome] | None = None) -> None:
        super().__init__(options, outcomes)
        self._engine: Engine | None = None
        # For each qubit, the number of the last operation on it that the engine has run.
        self._applied: dict[int, int] = {}
        self._undecided: dict[Choice, None] = {}
        # Chance outcomes that the engine has not seen. They condition every question, inside its cone or not.
        self._owed: list[Choice] = []
        # Whether any outcome so far was left to chance.
        self._conditioned = False
        self._correlations, self._discards, self._has_reset = Correlations(), Discards(), False
        # The roots of each cone that did not fit, so that a cone which holds them is refused at once.
        self._refusals: list[tuple[set[Operation], BeyondEngine]] = []
        self._wide: WideQuestions | None = None

    def copy(self) -> Self:
        twin = super().copy()
        twin._applied, twin._undecided, twin._owed = self._applied.copy(), self._undecided.copy(), self._owed.copy()
        twin._correlations, twin._discards = self._correlations.copy(), self._discards.copy()
        twin._engine, twin._wide = self._engine and self._engine.copy(), self._wide and copy.copy(self._wide)
        return twin

    @property
    def memory(self) -> int:
        return self._engine.memory if self._engine else 0

    def release(self) -> None:
        """Frees the engine. The next question runs its cone again, with the same outcomes."""
        self._engine, self._applied = None, {}
        reached = -1 if self.last_event is None else self.last_event.number
        self._owed = [c for c, outcome in self.outcomes.items() if outcome.probability < 1 and c.number <= reached]

    def push(self, event: Event) -> None:
        """Appends the next event of the trace. Nothing is simulated yet."""
        self.last_event = event
        if isinstance(event, GateEvent):
            for qubit in event.qubits:
                self._latest[qubit] = event
            if not event.qubits:
                self.phase *= event.gate.unitary.matrix[0, 0]
        elif isinstance(event, Choice):
            self._push_choice(event)

    def _push_choice(self, choice: Choice) -> None:
        self.choice_count += 1
        if isinstance(choice, Collapse):
            if not choice.parents:
                self.outcomes[choice] = Outcome(0, 1.0)
                return
            self._has_reset |= choice.is_reset
        for qubit in choice.qubits:
            self._latest[qubit] = choice
        if choice not in self.outcomes:
            self._undecided[choice] = None
        elif self.outcomes[choice].probability < 1:
            self._owed.append(choice)
            self._conditioned = True

    def engine_for(self, qubits: Sequence[int], letters: str = "") -> Engine:
        if self.is_narrow:
            engine = self.cone_engine(qubits)
        else:
            engine = self._wide_questions().engine_for(self, qubits, "" if self.undecided_near(qubits) else letters)
        related = self.undecided_near(qubits)
        # Qubits in a pure state are correlated with nothing.
        if not related or is_pure(engine, qubits):
            return engine
        return self._run([*related, *self.last_operations(qubits)])

    def expectation(self, pauli: PauliString) -> tuple[float, float]:
        if self.is_narrow or self.undecided_near(support(pauli)):
            return super().expectation(pauli)
        return self._wide_questions().expectation(self, pauli, super().expectation)

    def engine_to_explain(self, qubits: Sequence[int]) -> Engine | None:
        if self._wide and self._wide.would_be_much_wider(self, qubits):
            return None
        return super().engine_to_explain(qubits)

    def _wide_questions(self) -> WideQuestions:
        if self._wide is None:
            # Imported here, so that only a wide question pays for it.
            from qdebug.runtime.state.wide import WideQuestions

            self._wide = WideQuestions()
        return self._wide

    def cone_engine(self, qubits: Sequence[int]) -> Engine:
        roots = self.last_operations(qubits)
        if self.is_narrow or self._conditioned or self.has_run(roots):
            return self._run(roots)
        gates = _small_cone(roots)
        if gates is None:
            return self._run(roots)
        engine = self.options.new_engine()
        engine.apply(gates)
        return engine

    def whole_engine(self) -> Engine:
        return self._run([last for qubit, last in self._latest.items() if self._applied.get(qubit) != last.number])

    def engine_before(self, collapses: Sequence[Collapse]) -> Engine:
        self._want(collapses)
        return self._run([parent for collapse in collapses for parent in collapse.parents])

    def outcome(self, choice: Choice) -> int:
        if choice not in self.outcomes:
            self._want([choice])
            self._run([choice])
        return self.outcomes[choice].value

    def decide_all(self) -> None:
        if self._undecided:
            self._want(list(self._undecided))
            self._run(list(self._undecided))

    def decide(self, choice: Choice, outcome: Outcome) -> None:
        self._record(choice, outcome)
        self._owed.append(choice)

    def undecided_near(self, qubits: Sequence[int]) -> list[Choice]:
        if not self._undecided:
            return []
        self._correlations.catch_up(self.last_event)
        groups = {self._correlations.group(qubit) for qubit in qubits}
        return [choice for choice in self._undecided if self._correlations.group(choice) in groups]

    def prepare_to_fork(self) -> None:
        if self.is_narrow:
            self.catch_up()

    def catch_up(self) -> None:
        if any(operation in self._undecided for operation in self._cone(self._owed)):
            return
        blocked: set[int] = set()
        ready = []
        for operation in self._cone(self._latest.values()):
            if operation in self._undecided or not blocked.isdisjoint(operation.qubits):
                blocked.update(operation.qubits)
            else:
                ready.append(operation)
        self._run(ready)

    def fingerprint(self, ignored: frozenset[int]) -> Fingerprint | None:
        waiting = self._cone([*self._latest.values(), *self._owed])
        if self._owed or len(waiting) > _OWN_ENGINE_OPERATIONS:
            return None
        # What these do depends on an earlier outcome, which is not compared.
        if any(isinstance(operation, RandomGates) and operation.only_after for operation in waiting):
            return None
        held = self._run([]).fingerprint(ignored.difference(q for operation in waiting for q in operation.qubits))
        shapes = tuple(op.gate if isinstance(op, GateEvent) else (op.statement, op.qubits) for op in waiting)
        decided = tuple(self.outcomes.get(op) for op in waiting if isinstance(op, Choice))
        places = {op: place for place, op in enumerate(waiting) if isinstance(op, Choice)}
        return None if held is None else Fingerprint((held, shapes, decided), lambda choice: places.get(choice, choice))

    def is_made_by_rounding(self) -> bool:
        """Found by simulating the path again with small errors added. A wide state is trusted, as that is too slow."""
        if not self.is_narrow:
            return False
        operations = in_order(light_cone(self.outcomes))
        try:
            plain, nudged = (_log_likelihood(self, operations, size) for size in (0, _NUDGE))
        except BeyondEngine:
            return False
        return not abs(plain - nudged) < _SENSITIVE

    def _want(self, choices: Sequence[Choice]) -> None:
        """These outcomes are needed. If the engine has discarded one of them, it must start again."""
        if self._discards.want((each for each in choices if each not in self.outcomes), self._correlations):
            self.release()

    def _is_discarded(self, collapse: Collapse) -> bool:
        if not self._has_reset:
            return False
        self._correlations.catch_up(self.last_event)
        # The latest are the likeliest to be linked with it.
        by_chance = (other for other, outcome in reversed(self.outcomes.items()) if outcome.probability < 1)
        return self._discards.is_discarded(collapse, self._correlations, self._latest, by_chance)

    def has_run(self, operations: Iterable[Operation]) -> bool:
        """Whether the shared engine has run all of these."""
        return all(self._applied.get(each.qubits[0], -1) >= each.number for each in operations)

    @property
    def has_refused(self) -> bool:
        """Whether some question was too large for the shared engine."""
        return bool(self._refusals)

    def _cone(self, roots: Iterable[Operation]) -> list[Operation]:
        """The roots and their ancestors that have not run, in order."""
        applied, waiting = self._applied, list(roots)
        found: set[Operation] = set()
        while waiting:
            operation = waiting.pop()
            if operation not in found and applied.get(operation.qubits[0], -1) < operation.number:
                found.add(operation)
                waiting += operation.parents
        return in_order(found)

    def _run(self, roots: Sequence[Operation]) -> Engine:
        """Brings the shared engine past these operations.

        If the state outgrows it, this tries once more without what earlier questions left there.
        """
        fresh = not self._applied
        try:
            return self._run_cone(roots)
        except BeyondEngine as refusal:
            if not fresh and not any(refusal is known for _, known in self._refusals):
                self.release()
                return self._run(roots)
            self._refusals.append(({*roots}, refusal))
            raise

    def _run_cone(self, roots: Sequence[Operation]) -> Engine:
        # Owed outcomes go first: the odds of any other measurement are conditional on them.
        owed = self._cone(self._owed) if self._owed else []
        if owed:
            self._refuse_again(owed)
            self._apply(owed)
        self._owed = []
        cone = self._cone(roots)
        self._refuse_again(cone)
        return self._apply(cone)

    def _refuse_again(self, cone: list[Operation]) -> None:
        for roots, refusal in self._refusals:
            if roots and roots.issubset(cone):
                raise refusal

    def _apply(self, cone: list[Operation]) -> Engine:
        engine = self._engine = self._engine or self.options.new_engine()
        engine.foresee(sum(type(operation) is GateEvent for operation in cone) if len(cone) > _LONG_CONE else 0)
        applied, batch = self._applied, []
        for operation in self._announced(cone) if len(cone) > _LONG_CONE else cone:
            if isinstance(operation, GateEvent):
                batch.append(operation.gate.with_target())
            elif isinstance(operation, Collapse):
                self._change(engine, batch)
                batch = []
                self._collapse(engine, operation)
            elif isinstance(operation, Noise) and not operation.odds:
                self._change(engine, batch)
                batch = []
                self._apply_kraus(engine, operation)
            elif isinstance(operation, RandomGates):
                batch += self._random_gates(engine, operation, batch)
            for qubit in operation.qubits:
                applied[qubit] = operation.number
        self._change(engine, batch)
        return engine

    def _announced(self, cone: list[Operation]) -> Iterator[Operation]:
        """Makes the whole cone known as work to come. Each batch of gates then takes over its own part of that."""
        ahead = len(cone)
        self.options.expect(ahead)
        try:
            for place, operation in enumerate(cone, 1):
                if not isinstance(operation, GateEvent):
                    self.options.expect(len(cone) - place - ahead)
                    ahead = len(cone) - place
                yield operation
        finally:
            self.options.expect(-ahead)

    def _change(self, engine: Engine, gates: list[Gate], projection: tuple[int, int] | None = None) -> None:
        """Changes the engine. After a failure it is in no known state, so it is dropped."""
        try:
            if projection:
                engine.project(*projection)
            if gates:
                self.options.expect(len(gates))
                engine.apply(gates)
        except BaseException:
            self.release()
            raise

    def _collapse(self, engine: Engine, collapse: Collapse) -> None:
        qubit = collapse.qubits[0]
        if collapse in self.outcomes:
            value = self.outcomes[collapse].value
        elif self._is_discarded(collapse):
            value = round(engine.probability({qubit: 1}))
        else:
            self._record(collapse, outcome := self._draw(engine, collapse))
            value = outcome.value
        self._change(engine, [standard_gate("x", qubit)] if collapse.is_reset and value else [], (qubit, value))

    def _draw(self, engine: Engine, collapse: Collapse) -> Outcome:
        qubit = collapse.qubits[0]
        one = engine.probability({qubit: 1})
        odds = (1 - one, one) if one < 1 - _INEXACT_DIFFERENCE else (zero := engine.probability({qubit: 0}), 1 - zero)
        # Resetting a qubit that is entangled with nothing has one result, whichever way it collapses.
        if self._is_rounding(min(odds), engine) or (collapse.is_reset and is_pure(engine, collapse.qubits)):
            return Outcome(round(one), 1.0)
        value = self.choose(collapse, odds)
        return Outcome(value, odds[value])

    def _is_rounding(self, probability: float, engine: Engine) -> bool:
        """Whether a probability is so small that it may be nothing but rounding."""
        if not 0 < probability <= IMPOSSIBLE:
            return probability <= 0
        events = self.last_event.number if self.last_event else 0
        return math.sqrt(probability) <= _ROUNDING + _ROUNDING_PER_EVENT * events + 10 * engine.error

    def _random_gates(self, engine: Engine, noise: RandomGates, batch: list[Gate]) -> Sequence[Gate]:
        """The odds do not depend on the state, so `batch`, the gates before, has to run only if the path forks here."""
        if noise not in self.outcomes and noise.only_after and not self.outcomes[noise.only_after].value:
            self._record(noise, Outcome(0, 1.0))
        if noise not in self.outcomes:
            try:
                value = self.choose(noise, noise.odds)
            except OutcomeNeeded:
                self._change(engine, batch)
                raise
            self._record(noise, Outcome(value, noise.odds[value]))
        return noise.alternatives[self.outcomes[noise].value]

    def _apply_kraus(self, engine: Engine, noise: Noise) -> None:
        """An engine takes only unitaries, so the operator acts through a spare qubit, which is then found in |0>."""
        from qdebug.language.gates.channel import dilation, kraus_odds

        if noise not in self.outcomes:
            odds = kraus_odds(noise.channel, engine.reduced_state(noise.qubits))
            value = odds.index(1.0) if 1.0 in odds else self.choose(noise, odds)
            self._record(noise, Outcome(value, odds[value]))
        spare = max(self._latest) + 1
        self._change(engine, [Gate(dilation(noise.channel, self.outcomes[noise].value), (*noise.qubits, spare))])
        self._change(engine, [], (spare, 0))

    def _record(self, choice: Choice, outcome: Outcome) -> None:
        self.outcomes[choice] = outcome
        self._conditioned |= outcome.probability < 1
        self._discards.settle(choice)
        del self._undecided[choice]


def _small_cone(roots: Sequence[Operation]) -> list[Gate] | None:
    """The whole light cone from the start, if it is a few gates on a few qubits."""
    found: set[GateEvent] = set()
    qubits: set[int] = set()
    waiting = list(roots)
    while waiting:
        operation = waiting.pop()
        if operation in found:
            continue
        qubits.update(operation.qubits)
        too_large = len(qubits) > OWN_ENGINE_QUBITS or len(found) >= _OWN_ENGINE_OPERATIONS
        if too_large or not isinstance(operation, GateEvent):
            return None
        found.add(operation)
        waiting += operation.parents
    return [event.gate.with_target() for event in in_order(found)]


def _log_likelihood(state: QuantumState, operations: list[Operation], nudge: float) -> float:
    """The logarithm of the probability of the state's outcomes, if each gate has a random error of size `nudge`."""
    import random

    engine, generator, total = create_engine("dense", state.options.context), random.Random(0), 0.0
    gates: list[Gate] = []
    for operation in operations:
        if isinstance(operation, GateEvent):
            gates.append(operation.gate.with_target())
            if nudge:
                for qubit in operation.qubits:
                    gates.append(standard_gate("u", qubit, parameters=[generator.gauss(0, nudge) for _ in range(3)]))
        elif isinstance(operation, RandomGates):
            gates += operation.alternatives[state.outcomes[operation].value]
        elif isinstance(operation, Collapse) and operation.parents:
            engine.apply(gates)
            qubit, outcome = operation.qubits[0], state.outcomes.get(operation)
            value = outcome.value if outcome else round(engine.probability({qubit: 1}))
            if not (probability := engine.probability({qubit: value})):
                return -math.inf
            if outcome and outcome.probability < 1:
                total += math.log(probability)
            engine.project(qubit, value)
            gates = [standard_gate("x", qubit)] if operation.is_reset and value else []
    return total
