"""The rules that ask about the quantum state."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from qdebug.checks.assertions.kets import pure_terms
from qdebug.checks.lint.runs import LintBudget, Walks
from qdebug.engines.interface import IMPOSSIBLE
from qdebug.language.program import statements as s
from qdebug.language.program.expressions import Node
from qdebug.language.program.program import Program, all_nodes
from qdebug.language.qasm.assertions.part import PartRole
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.prose import listed
from qdebug.runtime.backend import blocking_controls, entangled_outside
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.reading import CallNeeded
from qdebug.runtime.interpreter.storing import entangled_reset
from qdebug.runtime.trace import Event, GateEvent, events_backwards

# A program that is given one fixed input rightly leaves many controlled gates idle. A slip leaves one or two.
_MOST_IDLE_BY_MISTAKE = 2


class _Examined(Event):
    """Marks how far along its trace a path has been looked at, which forks then inherit."""

    __slots__ = ()


@dataclass(slots=True)
class _IdleGate:
    """The controls of a statement that has not fired, and the value of each that is wrong in every execution."""

    controls: dict[str, None] = field(default_factory=dict)
    stuck: dict[str, int] | None = None
    looks_swapped: bool = False
    opens_program: bool = False


class ControlWatcher:
    """Watches for controlled gates whose condition has probability 0 in every execution."""

    def __init__(self, budget: LintBudget) -> None:
        self._budget = budget
        self._idle: dict[s.Statement, _IdleGate] = {}
        self._cleared: set[Node] = set()
        self._some_gate_acts = False

    def watch(self, run: Execution) -> None:
        """Examines the gates that have just run. A gate does not change the odds of its own condition."""
        fresh = list(takewhile(lambda event: type(event) is not _Examined, events_backwards(run.state.last_event)))
        changed: set[int] = set()
        for event in fresh:
            if event.statement not in self._cleared and (condition := event.own_condition):
                if changed.isdisjoint(condition):
                    self._examine(run, event, condition)
                else:
                    self._cleared.add(event.statement)
            changed.update(event.gate.targets if type(event) is GateEvent else ())
        if fresh:
            run.state.push(_Examined(fresh[0].number + 1, fresh[0], fresh[0].statement, run.frame, None, ()))
        statement = run.statement
        if type(statement) is s.Assertion:
            for part in statement.parts_in(PartRole.EXPECTATION, PartRole.CIRCUIT):
                self._clear_callees(run.program, part)
        elif type(statement) is s.GateCall and any(each.kind == "pow" for each in statement.modifiers):
            self._clear_callees(run.program, statement)

    def _examine(self, run: Execution, event: Event, condition: dict[int, int]) -> None:
        self._budget.spend_on_question(run)
        wrong = blocking_controls(run.state.cone_engine(list(condition)), condition)
        if wrong is None:
            self._cleared.add(event.statement)
            self._some_gate_acts = True
            return
        stuck = {run.qubits.name(qubit): 1 - condition[qubit] for qubit in wrong}
        if event.statement not in self._idle:
            is_first_gate = not any(type(each) is GateEvent for each in events_backwards(event.previous))
            self._idle[event.statement] = _IdleGate(
                looks_swapped=_looks_swapped(run, event, wrong), opens_program=is_first_gate
            )
        idle = self._idle[event.statement]
        idle.controls.update(dict.fromkeys(map(run.qubits.name, condition)))
        idle.stuck = stuck if idle.stuck is None else dict(each for each in idle.stuck.items() if each in stuck.items())

    def _clear_callees(self, program: Program, root: Node) -> None:
        """A power or an expected state uses a definition's gates without leaving them in the trace."""
        for definition in program.callees(root):
            if definition not in self._cleared:
                self._cleared.update(all_nodes(definition))

    def warnings(self, walks: Walks) -> Iterator[Diagnostic]:
        never_act = {statement: idle for statement, idle in self._idle.items() if statement not in self._cleared}
        for statement, idle in never_act.items():
            if walks.saw_all_of(statement) and self._is_likely_mistake(idle, len(never_act)):
                message = f"this gate never acts: {_reason(idle)}"
                yield Diagnostic("control-never-fires", message, statement.span, "warning")

    def _is_likely_mistake(self, idle: _IdleGate, idle_statements: int) -> bool:
        if idle_statements > _MOST_IDLE_BY_MISTAKE:
            return idle.opens_program and not self._some_gate_acts
        return not self._some_gate_acts or idle.looks_swapped or not idle.stuck


def _looks_swapped(run: Execution, event: Event, stuck: list[int]) -> bool:
    """Whether a control that nothing has touched stands over a target in superposition. Phase gates are symmetric."""
    if type(event) is not GateEvent or event.gate.unitary.is_diagonal:
        return False
    touched = {qubit for parent in event.parents for qubit in parent.qubits}
    if touched.issuperset(stuck):
        return False
    engine = run.state.cone_engine(event.gate.targets)
    return any(IMPOSSIBLE < engine.probability({target: 1}) < 1 - IMPOSSIBLE for target in event.gate.targets)


def _reason(idle: _IdleGate) -> str:
    if not idle.stuck:
        return f"its condition on {listed(list(idle.controls))} never holds here"
    value = next(iter(idle.stuck.values()))
    names = [name for name, each in idle.stuck.items() if each == value]
    subject = f"controls {listed(names)} are" if names[1:] else f"control {names[0]} is"
    return f"its {subject} always |{value}> here"


class ResetWatcher:
    """Watches for resets that, on some path, collapse other qubits too."""

    def __init__(self, budget: LintBudget) -> None:
        self._budget = budget
        self.warnings: dict[s.Statement, Diagnostic] = {}

    def watch(self, run: Execution) -> None:
        statement = run.statement
        if type(statement) is not s.Reset or statement in self.warnings:
            return
        try:
            operands = dict.fromkeys(qubit for operand in statement.operands for qubit in run.qubit_numbers(operand))
        except CallNeeded:
            # The reset is the next statement again once the call has returned.
            return
        qubits = [qubit for qubit in operands if type(run.state.last_operation(qubit)) is GateEvent]
        if not qubits:
            return
        self._budget.spend_on_question(run)
        engine = run.state.engine_for(qubits)
        if pure_terms(engine, qubits, 1) is None and engine.error <= IMPOSSIBLE:
            self.warnings[statement] = entangled_reset(run, statement, entangled_outside(engine, qubits))
