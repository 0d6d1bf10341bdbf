"""Running a program and its tests along every measurement path, for the traces that the rules read.

The budget counts work and not time, so that the warnings do not depend on the machine.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from qdebug.checks.testing.structure import Entangled
from qdebug.checks.testing.suite import Test, program_of
from qdebug.engines.interface import EngineContext
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, all_statements
from qdebug.language.program.values import Qubits
from qdebug.language.qasm.assertions.part import PartRole
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.language.source.limits import Limits
from qdebug.runtime.explorer import RARE_PATH, Exact, Explorer, Path
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.trace import Choice, Collapse, Event, events_until

_LIMITS = Limits(max_operations=200_000, max_iterations=10_000, max_memory=8 << 20, max_paths=128)
# Work is counted in statements. These are the prices of a gate that is simulated, of an engine's sign of life, and
# the bytes of state that make one question cost a statement more.
_GATE_COST, _SIGN_COST, _BYTES_PER_STEP = 3, 10, 1 << 11

# Looks at a run just before its next step, and once more at its end. It may need outcomes, and is then called again.
Watcher = Callable[[Execution], None]


class LintBudget:
    """Raises `LimitError` once the work is spent."""

    def __init__(self, work: int, advance: Callable[[int], None]) -> None:
        self._left, self._advance = work, advance

    def spend(self, work: int) -> None:
        self._left -= work
        if self._left < 0:
            raise _unsure()

    def spend_on_question(self, run: Execution) -> None:
        self.spend(_SIGN_COST + run.state.memory // _BYTES_PER_STEP)

    def options(self, knows_state: bool) -> Options:
        def advance(_: int) -> None:
            self._advance(0)
            self.spend(_SIGN_COST)

        def expect(gates: int) -> None:
            if not knows_state:
                raise _unsure()
            self.spend(gates * _GATE_COST)

        return Options(context=EngineContext(_LIMITS, advance=advance), expect=expect)


@dataclass(frozen=True, slots=True)
class LintSubject:
    """A program or one of its tests. Without `knows_state` it runs only until something depends on an outcome."""

    program: Program
    knows_state: bool
    test: Test | None = None


def subjects(program: Program, tests: list[Test]) -> list[LintSubject]:
    """The program and its tests. A warning must hold for all inputs and with noise too, so those hide the state."""
    has_inputs = any(map(_is_input, program.statements))
    if has_inputs and _inputs_only_set_angles(program):
        plain = (replace(each, qualifier=None) if _is_input(each) else each for each in program.statements)  # type: ignore[call-arg]
        program = replace(program, statements=tuple(plain))
    tested = (
        LintSubject(program_of(program, test), not has_inputs and test.backend == "ideal", test) for test in tests
    )
    return [LintSubject(program, not has_inputs), *tested]


def _is_input(statement: s.Statement) -> bool:
    return type(statement) is s.Declaration and statement.qualifier == "input"


def _inputs_only_set_angles(program: Program) -> bool:
    """Whether all values of the inputs give the same operations on the same qubits."""
    names = {each.name for each in program.statements if isinstance(each, s.Declaration) and _is_input(each)}
    nodes = [node for top in program.statements for node in all_nodes(top)]
    angles = [angle for node in nodes if isinstance(node, s.GateCall) for angle in node.arguments]
    inside = {inner for angle in angles for inner in all_nodes(angle)}
    if any(isinstance(node, e.Call) and node.name in program.subroutines for node in inside):
        return False
    if any(isinstance(node, e.Reference) and node.name in names and node not in inside for node in nodes):
        return False
    in_gates = (each for gate in program.gates.values() for each in gate.body or ())
    return all(isinstance(each, s.GateCall) and not any(m.argument for m in each.modifiers) for each in in_gates)


class Walk(Explorer):
    """Follows every path. `ends` has each as far as it went. No two are merged, since their pasts differ."""

    def __init__(self, subject: LintSubject, budget: LintBudget, watch: Watcher) -> None:
        super().__init__(subject.program, budget.options(subject.knows_state), policy=Exact(floor=RARE_PATH))
        self.subject, self._budget, self._watch = subject, budget, watch
        self.ends: dict[Execution, None] = {}
        self.explore()

    def follow(self, path: Path) -> None:
        run = path.execution
        if run not in self.ends:
            self.ends[run] = None
            self._budget.spend(run.operations // 4)
        while not self.sampled:
            self._watch(run)
            if run.statement is None:
                return
            if type(run.statement) is s.Reset:
                # The interpreter does not simulate for a warning that it has given already.
                run.warn("entangled-reset", "", run.statement.span)
            before = run.operations
            run.step()
            self._budget.spend(max(1, run.operations - before))
        raise _unsure()

    def merge_key(self, execution: Execution, needed: Choice | None) -> None:
        return None

    @property
    def horizon(self) -> float:
        """The top-level statements before this one were run, and watched afterwards, on every path."""
        return min((gap.top_index - 1 for gap in self.gaps), default=math.inf)


class Walks(list[Walk]):
    """The walk of the program, and then one for each of its tests."""

    @cached_property
    def are_complete(self) -> bool:
        return not any(walk.gaps for walk in self)

    def saw_all_of(self, statement: s.Statement) -> bool:
        """Whether every execution of a statement was seen."""
        return self.are_complete or statement in self._finished

    @cached_property
    def _finished(self) -> set[s.Statement]:
        """The statements before the horizon. Definitions are left out, since later statements may call them."""
        horizon = self[0].horizon
        tops = (each for index, each in enumerate(self[0].program.statements) if index < horizon)
        return set(all_statements(each for each in tops if not isinstance(each, (s.GateDefinition, s.Subroutine))))


def _unsure() -> LimitError:
    return LimitError("lint-budget", "this is beyond what lint simulates")


@dataclass(slots=True, eq=False, repr=False)
class Look(Event):
    """An assertion sees these qubits."""

    qubits: Sequence[int]


class Delay(Event):
    """A `delay` statement."""

    __slots__ = ()


@dataclass(slots=True, eq=False, repr=False)
class Overwrite(Event):
    """The bits that this statement is about to write hold these measurements, which nothing has read."""

    lost: list[Collapse]


class Trace(NamedTuple):
    """One path. If its test `inspects_state`, it sees more than what is measured."""

    events: list[Event]
    qubits: QubitTable
    inspects_state: bool


def traces_of(walks: Walks) -> Iterator[Trace]:
    for walk in walks:
        test = walk.subject.test
        inspects = test is not None and any(isinstance(each, Entangled) for each in test.expectations)
        yield from (Trace(events_until(run.state.last_event), run.qubits, inspects) for run in walk.ends)


def annotate(run: Execution) -> None:
    """Adds to the trace what the interpreter leaves out of it: assertions, delays and lost results."""
    statement = run.statement
    if type(statement) is s.Assertion:
        run.record(Look(*run.event_fields(), _qubits_seen(run, statement)))
    elif type(statement) is s.Idle and statement.kind == "delay":
        run.record(Delay(*run.event_fields()))
    elif type(statement) is s.Assignment and statement.operator is None:
        # The quiet reader refuses a value that needs a call or an outcome, and such a value may read the bit.
        with suppress(InputError):
            if lost := _unread_in_target(run, statement):
                run.record(Overwrite(*run.event_fields(), lost))


def _qubits_seen(run: Execution, assertion: s.Assertion) -> list[int]:
    """The qubits that it names. An index that needs a call or an outcome stands for its whole register."""
    qubits: list[int] = []
    for root in (*assertion.targets, *assertion.parts_in(PartRole.SUBJECT)):
        for node in all_nodes(root):
            variable = run.reader.find(node)
            if variable and isinstance(node, e.Reference) and isinstance(variable.value, Qubits):
                try:
                    qubits += run.quiet_reader.qubits(node).indices
                except InputError:
                    qubits += variable.value.indices
    return qubits


def _unread_in_target(run: Execution, statement: s.Assignment) -> list[Collapse]:
    reader, value = run.quiet_reader, statement.value
    if reader.variable(statement.target).type.kind != "bit":
        return []
    reader.evaluate(value.operand if isinstance(value, e.Measure) else value)
    return reader.unread_measurements(statement.target)
