"""The quantum state along a trace, simulated only as far as questions need it.

Operations wait until a question's backward light cone holds them, and then run once. A measurement waits in the same
way, so its outcome is decided only when something depends on it.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Self

import numpy as np

from qdebug.engines.choice import create_engine
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine, Engine
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.paulis import PauliString, support
from qdebug.language.gates.table import standard_gate
from qdebug.runtime.backend import Backend, Fingerprint, OutcomeNeeded, suspend
from qdebug.runtime.options import Options
from qdebug.runtime.state.correlations import Correlations, Discards
from qdebug.runtime.trace import Choice, Collapse, Event, GateEvent, Noise, Operation, Outcome, RandomGates

if TYPE_CHECKING:
    from qdebug.runtime.state.wide import ConeApart

# Up to this many qubits, simulating more than a light cone costs little.
NARROW = 20
# In a wider program, a cone this small gets an engine of its own, so that many cones do not add up to a wide state.
_OWN_ENGINE_QUBITS, _OWN_ENGINE_OPERATIONS = 14, 400
# Cones apart share no work, so together they may be this many times as long as the trace. A narrow one counts little.
_TRACES_APART, _NARROW_SHARE, _CHEAP_CONE = 2, 1 / 64, 22
# From this many operations on, the engine and the progress bar are told of all that is to come.
_LONG_CONE = 1000
# Impurity up to this is rounding.
_PURE = 1e-13
_PURITY_QUBITS = 6
_INEXACT_DIFFERENCE = 1e-6
# An amplitude up to the first, plus the second for each event so far, may be nothing but rounding.
_NOISE, _NOISE_PER_EVENT = 1e-10, 1e-15
# Errors of the first size are far above rounding. A path whose probability they change by the second owes much to it.
_NUDGE, _SENSITIVE = 1e-12, 0.05


class QuantumState(Backend):
    """The backend that simulates. `phase` is that of uncontrolled `gphase` statements, which no engine sees."""

    def __init__(self, options: Options, outcomes: dict[Choice, Outcome] | None = None) -> None:
        super().__init__(outcomes)
        self.options = options
        self.phase = 1 + 0j
        self._engine: Engine | None = None
        self._applied: dict[int, int] = {}
        self._undecided: dict[Choice, None] = {}
        # Chance outcomes that the engine has not seen. They condition every question, inside its cone or not.
        self._owed: list[Choice] = []
        self._conditioned = False
        self._correlations, self._discards, self._has_reset = Correlations(), Discards(), False
        self._refusals: list[tuple[set[Operation], BeyondEngine]] = []
        self._spent_apart = 0.0
        # The width of the cone apart that gave the last wide engine, if one did.
        self._width_apart: int | None = None

    def copy(self) -> Self:
        twin = super().copy()
        twin._applied, twin._undecided, twin._owed = self._applied.copy(), self._undecided.copy(), self._owed.copy()
        twin._correlations, twin._discards = self._correlations.copy(), self._discards.copy()
        twin._engine = self._engine and self._engine.copy()
        return twin

    @property
    def memory(self) -> int:
        return self._engine.memory if self._engine else 0

    @property
    def is_narrow(self) -> bool:
        return len(self._latest) <= NARROW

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
        """An engine in which these qubits have their true reduced state. Ask it at once, and do not change it.

        Every past measurement that they may be correlated with is decided first. With `letters`, one of X, Y and Z
        for each qubit, only the outcomes of measuring those Paulis are true, which may need far fewer gates.
        """
        if self.is_narrow:
            engine = self.cone_engine(qubits)
        else:
            engine = self._wide_engine(qubits, "" if self.undecided_near(qubits) else letters)
        related = self.undecided_near(qubits)
        if not related or is_pure(engine, qubits):
            return engine
        return self._run([*related, *self.last_operations(qubits)])

    def expectation(self, pauli: PauliString) -> tuple[float, float]:
        """Of a product of Paulis, from its own cone, with a bound on what truncation may have changed it by."""
        qubits, letters = support(pauli), "".join(letter for _, letter in pauli)
        may_sum = not self.is_narrow and not self.undecided_near(qubits)
        cone = self._cone_apart(qubits, letters) if may_sum else None
        if cone and cone.width > _OWN_ENGINE_QUBITS and (found := cone.expectation(pauli, is_last_resort=False)):
            return found
        try:
            engine = self.engine_for(qubits, letters)
            return engine.expectation(pauli), 2 * engine.error
        except BeyondEngine:
            if may_sum and (cone := cone or self._cone_apart(qubits, letters, is_last_resort=True)):
                found = cone.expectation(pauli, is_last_resort=True)
                if found:
                    return found
            raise

    def _wide_engine(self, qubits: Sequence[int], letters: str) -> Engine:
        """The question's own cone may fit where the shared engine does not, and the other way round."""
        self._width_apart, cone = None, self._cone_apart(qubits, letters)
        if not cone or not (engine := cone.engine):
            try:
                return self.cone_engine(qubits)
            except BeyondEngine:
                cone = cone or self._cone_apart(qubits, letters, is_last_resort=True)
                if not cone or not (engine := cone.engine or cone.marginal(qubits, letters)):
                    if cone and cone.refusal:
                        raise cone.refusal from None
                    raise
        self._width_apart = cone.width
        return engine

    def engine_to_explain(self, qubits: Sequence[int]) -> Engine | None:
        """After `engine_for` with letters: their whole reduced state, unless that takes a much wider simulation."""
        if self._width_apart is not None:
            whole = self._cone_apart(qubits, "", is_last_resort=True)
            if whole and whole.width > max(_CHEAP_CONE, self._width_apart):
                return None
        try:
            return self.engine_for(qubits)
        except BeyondEngine:
            return None

    def _cone_apart(self, qubits: Sequence[int], letters: str, is_last_resort: bool = False) -> ConeApart | None:
        """What a question needs from the start. None where the shared engine is likely to be the cheaper way."""
        roots = self.last_operations(qubits)
        reached = self.last_event.number if self.last_event else 0
        is_spent = self._spent_apart > _TRACES_APART * reached and not self._refusals
        if not is_last_resort and (is_spent or all(map(self._is_applied, roots))):
            return None
        chance = (choice for choice, outcome in self.outcomes.items() if outcome.probability < 1)
        roots += tuple(choice for choice in chance if choice.number <= reached)
        plain = _ancestors(roots)
        is_narrow = len({qubit for operation in plain for qubit in operation.qubits}) <= _OWN_ENGINE_QUBITS
        cone = None
        if is_last_resort or not is_narrow:
            # Imported here, so that only a wide question pays for it.
            from qdebug.runtime.state.wide import cone_apart, is_easy

            if is_last_resort or not is_easy(plain):
                cone = cone_apart(qubits, letters, roots, plain, self.outcomes, self.options)
        is_cheap = is_narrow or (cone and cone.is_smaller and cone.width <= _CHEAP_CONE)
        self._spent_apart += len(plain) * (_NARROW_SHARE if is_cheap else 1)
        return cone

    def whole_engine(self) -> Engine:
        """An engine with the whole state. Every measurement that it depends on is decided first."""
        return self._run([last for qubit, last in self._latest.items() if self._applied.get(qubit) != last.number])

    def engine_before(self, collapses: Sequence[Collapse]) -> Engine:
        """An engine whose qubits are about to undergo those of these collapses that are still undecided after."""
        self._want(collapses)
        return self._run([parent for collapse in collapses for parent in collapse.parents])

    def outcome(self, choice: Choice) -> int:
        if choice not in self.outcomes:
            self._want([choice])
            self._run([choice])
        return self.outcomes[choice].value

    def decide_all(self) -> None:
        """Decides every choice so far, in order."""
        if self._undecided:
            self._want(list(self._undecided))
            self._run(list(self._undecided))

    def decide(self, choice: Choice, outcome: Outcome) -> None:
        self._record(choice, outcome)
        self._owed.append(choice)

    def undecided_near(self, qubits: Sequence[int]) -> list[Choice]:
        """The undecided choices that gates link with these qubits."""
        if not self._undecided:
            return []
        self._correlations.catch_up(self.last_event)
        groups = {self._correlations.group(qubit) for qubit in qubits}
        return [choice for choice in self._undecided if self._correlations.group(choice) in groups]

    def surely_entangled(self, qubits: Sequence[int]) -> list[int]:
        """None also where finding out would be costly, or would need an outcome that is not decided."""
        qubits = [qubit for qubit in qubits if isinstance(self._latest.get(qubit), GateEvent)]
        if not self.is_narrow or not 0 < len(qubits) <= _PURITY_QUBITS:
            return []
        choose, self.choose = self.choose, suspend
        try:
            engine = self.cone_engine(qubits)
            if is_pure(engine, qubits) or self.undecided_near(qubits):
                return []
            return entangled_outside(engine, qubits)
        except (OutcomeNeeded, BeyondEngine):
            return []
        finally:
            self.choose = choose

    def prepare_to_fork(self) -> None:
        if self.is_narrow:
            self.catch_up()

    def catch_up(self) -> None:
        """Runs all that needs no new outcome, so that copies do not each run it."""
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
        operations = sorted(_ancestors(self.outcomes), key=attrgetter("number"))
        try:
            plain, nudged = (self._log_likelihood(operations, size) for size in (0, _NUDGE))
        except BeyondEngine:
            return False
        return not abs(plain - nudged) < _SENSITIVE

    def _log_likelihood(self, operations: list[Operation], nudge: float) -> float:
        import random

        engine, generator, total = create_engine("dense", self.options.context), random.Random(0), 0.0
        gates: list[Gate] = []
        for operation in operations:
            if isinstance(operation, GateEvent):
                gates.append(operation.gate.with_target())
                for qubit in operation.qubits if nudge else ():
                    gates.append(standard_gate("u", qubit, parameters=[generator.gauss(0, nudge) for _ in range(3)]))
            elif isinstance(operation, RandomGates):
                gates += operation.alternatives[self.outcomes[operation].value]
            elif isinstance(operation, Collapse) and operation.parents:
                engine.apply(gates)
                qubit, outcome = operation.qubits[0], self.outcomes.get(operation)
                value = outcome.value if outcome else round(engine.probability({qubit: 1}))
                if not (probability := engine.probability({qubit: value})):
                    return -math.inf
                total += math.log(probability) if outcome and outcome.probability < 1 else 0
                engine.project(qubit, value)
                gates = [standard_gate("x", qubit)] if operation.is_reset and value else []
        return total

    def _want(self, choices: Sequence[Choice]) -> None:
        if self._discards.want((each for each in choices if each not in self.outcomes), self._correlations):
            self.release()

    def _is_discarded(self, collapse: Collapse) -> bool:
        if not self._has_reset:
            return False
        self._correlations.catch_up(self.last_event)
        # The latest are the likeliest to be linked with it.
        by_chance = (other for other, outcome in reversed(self.outcomes.items()) if outcome.probability < 1)
        return self._discards.is_discarded(collapse, self._correlations, self._latest, by_chance)

    def cone_engine(self, qubits: Sequence[int]) -> Engine:
        """As `engine_for`, but averaged over the undecided measurements outside these qubits' light cone."""
        roots = self.last_operations(qubits)
        if self.is_narrow or self._conditioned or all(map(self._is_applied, roots)):
            return self._run(roots)
        gates = _small_cone(roots)
        if gates is None:
            return self._run(roots)
        engine = self.options.new_engine()
        engine.apply(gates)
        return engine

    def _is_applied(self, operation: Operation) -> bool:
        return self._applied.get(operation.qubits[0], -1) >= operation.number

    def _cone(self, roots: Iterable[Operation]) -> list[Operation]:
        """The roots and their ancestors that have not run, in order."""
        applied, waiting = self._applied, list(roots)
        found: set[Operation] = set()
        while waiting:
            operation = waiting.pop()
            if operation not in found and applied.get(operation.qubits[0], -1) < operation.number:
                found.add(operation)
                waiting += operation.parents
        return sorted(found, key=attrgetter("number"))

    def _run(self, roots: Sequence[Operation]) -> Engine:
        """If the state outgrows the engine, tries once more without what earlier questions left in it."""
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
        # Near 1, a difference would have no digits left.
        odds = (1 - one, one) if one < 1 - _INEXACT_DIFFERENCE else (zero := engine.probability({qubit: 0}), 1 - zero)
        # Resetting a qubit that is entangled with nothing has one result, whichever way it collapses.
        if self._is_noise(min(odds), engine) or (collapse.is_reset and is_pure(engine, collapse.qubits)):
            return Outcome(round(one), 1.0)
        value = self.choose(collapse, odds)
        return Outcome(value, odds[value])

    def _is_noise(self, probability: float, engine: Engine) -> bool:
        if not 0 < probability <= IMPOSSIBLE:
            return probability <= 0
        events = self.last_event.number if self.last_event else 0
        return math.sqrt(probability) <= _NOISE + _NOISE_PER_EVENT * events + 10 * engine.error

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


def _ancestors(roots: Iterable[Operation]) -> set[Operation]:
    """With the roots themselves."""
    found, waiting = set(), list(roots)
    while waiting:
        if (operation := waiting.pop()) not in found:
            found.add(operation)
            waiting += operation.parents
    return found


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
        too_large = len(qubits) > _OWN_ENGINE_QUBITS or len(found) >= _OWN_ENGINE_OPERATIONS
        if too_large or not isinstance(operation, GateEvent):
            return None
        found.add(operation)
        waiting += operation.parents
    return [event.gate.with_target() for event in sorted(found, key=attrgetter("number"))]


def entangled_outside(engine: Engine, qubits: Sequence[int]) -> list[int]:
    """Of qubits that have no pure state together, those that are entangled with others; all if that cannot be told."""
    if len(qubits) == 1:
        return list(qubits)
    members, is_linked = set(qubits), dict[int, bool]()
    try:
        for qubit in qubits:
            if qubit not in is_linked:
                group = [qubit, *engine.entangled_with(qubit)]
                is_linked.update(dict.fromkeys(group, not members.issuperset(group)))
    except BeyondEngine:
        return list(qubits)
    return [qubit for qubit in qubits if is_linked[qubit]] or list(qubits)


def is_pure(engine: Engine, qubits: Sequence[int]) -> bool:
    """Qubits in a pure state are correlated with nothing. Of many qubits, only a product of pure ones is found so."""
    if len(qubits) > _PURITY_QUBITS:
        return all(is_pure(engine, [qubit]) for qubit in qubits)
    state = engine.reduced_state(qubits)
    return bool(np.trace(state).real ** 2 - np.vdot(state, state).real <= _PURE)
