"""The quantum state along a trace, simulated only as far as questions need it.

Operations wait until a question's backward light cone holds them, and then run once. A measurement waits in the same
way, so its outcome is decided only when something depends on it.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import attrgetter

import numpy as np

from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine, Engine
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.table import standard_gate
from qdebug.runtime.links import Links
from qdebug.runtime.options import Options
from qdebug.runtime.spent import Spent
from qdebug.runtime.trace import Collapse, Event, GateEvent, Operation, Outcome

# Picks the outcome of a collapse that is left to chance, given the probability of 1. It may raise to suspend.
Chooser = Callable[[Collapse, float], int]

# Up to this many qubits, simulating more than a light cone costs little.
NARROW = 20
# In a wider program, a cone this small gets an engine of its own, so that many cones do not add up to a wide state.
_OWN_ENGINE_QUBITS, _OWN_ENGINE_OPERATIONS = 14, 400
# Impurity up to this is rounding.
_PURE = 1e-13
_PURITY_QUBITS = 6


class OutcomeNeeded(Exception):
    """A collapse is left to chance and nobody has chosen. Call `decide`, then ask again."""

    def __init__(self, collapse: Collapse, probability_of_one: float) -> None:
        super().__init__(collapse, probability_of_one)
        self.collapse, self.probability_of_one = collapse, probability_of_one


def suspend(collapse: Collapse, probability_of_one: float) -> int:
    raise OutcomeNeeded(collapse, probability_of_one)


def likelier(_: Collapse, probability_of_one: float) -> int:
    return round(probability_of_one)


class QuantumState:
    """`outcomes` only grows. `phase` is the global phase of uncontrolled `gphase` statements, which no engine sees."""

    def __init__(self, options: Options, outcomes: dict[Collapse, Outcome] | None = None) -> None:
        self.options = options
        self.choose: Chooser = suspend
        self.outcomes = outcomes or {}
        self.last_event: Event | None = None
        self.latest: dict[int, Operation] = {}
        self.phase = 1 + 0j
        self._engine: Engine | None = None
        self._applied: dict[int, int] = {}
        self._undecided: dict[Collapse, None] = {}
        # Chance outcomes that the engine has not seen. They condition every question, inside its cone or not.
        self._owed: list[Collapse] = []
        self._conditioned = False
        self._links, self._spent, self._has_reset = Links(), Spent(), False
        self._refusals: list[tuple[set[Operation], BeyondEngine]] = []

    def copy(self) -> QuantumState:
        twin = copy.copy(self)
        twin.outcomes, twin.latest, twin._applied = self.outcomes.copy(), self.latest.copy(), self._applied.copy()
        twin._undecided, twin._owed, twin._links = self._undecided.copy(), self._owed.copy(), self._links.copy()
        twin._engine, twin._spent = self._engine and self._engine.copy(), self._spent.copy()
        return twin

    @property
    def memory(self) -> int:
        return self._engine.memory if self._engine else 0

    @property
    def is_narrow(self) -> bool:
        return len(self.latest) <= NARROW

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
                self.latest[qubit] = event
            if not event.qubits:
                self.phase *= event.gate.unitary.matrix[0, 0]
        elif isinstance(event, Collapse):
            self._push_collapse(event)

    def _push_collapse(self, collapse: Collapse) -> None:
        if not collapse.parents:
            self.outcomes[collapse] = Outcome(0, 1.0)
            return
        self.latest[collapse.qubits[0]] = collapse
        self._has_reset |= collapse.is_reset
        if collapse not in self.outcomes:
            self._undecided[collapse] = None
        elif self.outcomes[collapse].probability < 1:
            self._owed.append(collapse)
            self._conditioned = True

    def engine_for(self, qubits: Sequence[int]) -> Engine:
        """An engine in which these qubits have their true reduced state. Ask it at once, and do not change it.

        Every past measurement that they may be correlated with is decided first.
        """
        engine = self.cone_engine(qubits)
        related = self.undecided_near(qubits)
        if not related or is_pure(engine, qubits):
            return engine
        return self._run([*related, *self._latest_on(qubits)])

    def whole_engine(self) -> Engine:
        """An engine with the whole state. Every measurement that it depends on is decided first."""
        return self._run([last for qubit, last in self.latest.items() if self._applied.get(qubit) != last.number])

    def engine_before(self, collapses: Sequence[Collapse]) -> Engine:
        """An engine whose qubits are about to undergo those of these collapses that are still undecided after."""
        self._want(collapses)
        return self._run([parent for collapse in collapses for parent in collapse.parents])

    def outcome(self, collapse: Collapse) -> int:
        if collapse not in self.outcomes:
            self._want([collapse])
            self._run([collapse])
        return self.outcomes[collapse].value

    def decide_all(self) -> None:
        """Decides every measurement and reset so far, in order."""
        if self._undecided:
            self._want(list(self._undecided))
            self._run(list(self._undecided))

    def decide(self, collapse: Collapse, outcome: Outcome) -> None:
        """Fixes the outcome that `OutcomeNeeded` asked for."""
        self._record(collapse, outcome)
        self._owed.append(collapse)

    def undecided_near(self, qubits: Sequence[int]) -> list[Collapse]:
        """The undecided collapses that gates link with these qubits."""
        if not self._undecided:
            return []
        self._links.catch_up(self.last_event)
        groups = {self._links.group(qubit) for qubit in qubits}
        return [collapse for collapse in self._undecided if self._links.group(collapse) in groups]

    def is_surely_entangled(self, qubits: Sequence[int]) -> bool:
        """With others. False also where finding out would be costly, or would need an outcome that is not decided."""
        qubits = [qubit for qubit in qubits if isinstance(self.latest.get(qubit), GateEvent)]
        if not self.is_narrow or not 0 < len(qubits) <= _PURITY_QUBITS:
            return False
        choose, self.choose = self.choose, suspend
        try:
            return not is_pure(self.cone_engine(qubits), qubits) and not self.undecided_near(qubits)
        except (OutcomeNeeded, BeyondEngine):
            return False
        finally:
            self.choose = choose

    def catch_up(self) -> None:
        """Runs all that needs no new outcome, so that copies do not each run it."""
        if any(operation in self._undecided for operation in self._cone(self._owed)):
            return
        blocked: set[int] = set()
        ready = []
        for operation in self._cone(self.latest.values()):
            if operation in self._undecided or not blocked.isdisjoint(operation.qubits):
                blocked.update(operation.qubits)
            else:
                ready.append(operation)
        self._run(ready)

    def fingerprint(self, ignored: frozenset[int]) -> tuple[Hashable, dict[Collapse, int]] | None:
        """A value that is equal only for equal states, `ignored` qubits in a basis state aside; None if costly.

        With it comes each waiting collapse's place in that value, which names it across paths.
        """
        waiting = self._cone([*self.latest.values(), *self._owed])
        if self._owed or len(waiting) > _OWN_ENGINE_OPERATIONS:
            return None
        held = self._run([]).fingerprint(ignored.difference(q for operation in waiting for q in operation.qubits))
        shapes = tuple(op.gate if isinstance(op, GateEvent) else (op.statement, op.qubits) for op in waiting)
        decided = tuple(self.outcomes.get(op) for op in waiting if isinstance(op, Collapse))
        places = {op: place for place, op in enumerate(waiting) if isinstance(op, Collapse)}
        return None if held is None else ((held, shapes, decided), places)

    def _want(self, collapses: Sequence[Collapse]) -> None:
        if self._spent.want((each for each in collapses if each not in self.outcomes), self._links):
            self.release()

    def _is_spent(self, collapse: Collapse) -> bool:
        if not self._has_reset:
            return False
        self._links.catch_up(self.last_event)
        # The latest are the likeliest to be linked with it.
        by_chance = (other for other, outcome in reversed(self.outcomes.items()) if outcome.probability < 1)
        return self._spent.is_spent(collapse, self._links, self.latest, by_chance)

    def _latest_on(self, qubits: Iterable[int]) -> list[Operation]:
        return [self.latest[qubit] for qubit in qubits if qubit in self.latest]

    def cone_engine(self, qubits: Sequence[int]) -> Engine:
        """As `engine_for`, but averaged over the undecided measurements outside these qubits' light cone."""
        roots = self._latest_on(qubits)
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
        applied, batch = self._applied, []
        for operation in cone:
            if isinstance(operation, GateEvent):
                batch.append(operation.gate.with_target())
            elif isinstance(operation, Collapse):
                self._change(engine, batch)
                batch = []
                self._collapse(engine, operation)
            for qubit in operation.qubits:
                applied[qubit] = operation.number
        self._change(engine, batch)
        return engine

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
        elif self._is_spent(collapse):
            value = round(engine.probability({qubit: 1}))
        else:
            self._record(collapse, outcome := self._draw(engine, collapse))
            value = outcome.value
        self._change(engine, [standard_gate("x", qubit)] if collapse.is_reset and value else [], (qubit, value))

    def _draw(self, engine: Engine, collapse: Collapse) -> Outcome:
        one = engine.probability({collapse.qubits[0]: 1})
        # Resetting a qubit that is entangled with nothing has one result, whichever way it collapses.
        if min(one, 1 - one) <= IMPOSSIBLE or (collapse.is_reset and is_pure(engine, collapse.qubits)):
            return Outcome(round(one), 1.0)
        value = self.choose(collapse, one)
        return Outcome(value, one if value else 1 - one)

    def _record(self, collapse: Collapse, outcome: Outcome) -> None:
        self.outcomes[collapse] = outcome
        self._conditioned |= outcome.probability < 1
        self._spent.settle(collapse)
        del self._undecided[collapse]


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


def is_pure(engine: Engine, qubits: Sequence[int]) -> bool:
    """Qubits in a pure state are correlated with nothing. Of many qubits, only a product of pure ones is found so."""
    if len(qubits) > _PURITY_QUBITS:
        return all(is_pure(engine, [qubit]) for qubit in qubits)
    state = engine.reduced_state(qubits)
    return bool(np.trace(state).real ** 2 - np.vdot(state, state).real <= _PURE)
