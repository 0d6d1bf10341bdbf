"""Judging the expectations that are about a test's circuit or its state, on every measurement path."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from qdebug.checks.testing.model import Expectation
from qdebug.checks.testing.results import Checked
from qdebug.engines.interface import Engine
from qdebug.language.gates.table import lookup
from qdebug.language.program.program import Program
from qdebug.language.program.statements import GateCall
from qdebug.language.source.diagnostics import Diagnostic, InputError, LimitError
from qdebug.language.source.prose import counted, listed
from qdebug.runtime.explorer import NEGLIGIBLE, Explorer, Path
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.state import QuantumState
from qdebug.runtime.trace import Barrier, Choice, Collapse, Decision, Event, GateEvent, Operation

STRUCTURAL = ("gateset", "depth", "entangled")
_ENTROPY_QUBITS = 10
_NO_ENTROPY = 1e-9


class Inspection(Explorer):
    """Finds the greatest depth, every gate used, and the least entanglement, over all paths."""

    def __init__(self, program: Program, options: Options, expectations: Sequence[Expectation]) -> None:
        super().__init__(program, options)
        self._splits = [each for each in expectations if each.kind == "entangled"]
        self._needs_each_trace = len(self._splits) < len(expectations)
        self._depth = 0
        self._gates: dict[Hashable, GateEvent] = {}
        self._entropies: dict[object, float] = {}
        self.split_warnings: dict[object, Diagnostic] = {}

    def merge_key(self, execution: Execution, needed: Choice | None) -> Hashable | None:
        """Paths with one future may have different depths behind them."""
        return None if self._needs_each_trace else super().merge_key(execution, needed)

    def follow(self, path: Path) -> None:
        super().follow(path)
        run = path.execution
        events = run.history.events()
        state = _before_final_measurements(run, events) if self._splits else run.state
        for each in self._splits:
            entropy = self._entropy(run, state, each)
            self._entropies[each.span] = min(entropy, self._entropies.get(each.span, entropy))
        self._depth = max(self._depth, _depth(events, len(run.qubits)))
        self._gates.update(((e.statement, e.frame), e) for e in events if isinstance(e, GateEvent) and e.qubits)

    def judge(self, expectation: Expectation) -> Checked:
        if self.errors:
            raise self.errors[0]
        checked = getattr(self, f"_judge_{expectation.kind}")(expectation)
        assert isinstance(checked, Checked)
        bounded_above = expectation.comparison is None or expectation.comparison.operator in ("<", "<=")
        # However rare the paths that were cut short, they are the deepest.
        incomplete = bool(self.gaps) if expectation.kind == "depth" else self.covered < 1 - NEGLIGIBLE
        if incomplete and not (checked.status == "fail" and bounded_above):
            raise self.options.limits.exceeded("max_paths", "this needs every measurement path", expectation.span)
        return checked

    def _judge_depth(self, expectation: Expectation) -> Checked:
        assert expectation.comparison is not None
        message = f"the depth is {self._depth}; expected {expectation.comparison}"
        return _checked(expectation, expectation.comparison.holds(self._depth), self._depth, message)

    def _judge_gateset(self, expectation: Expectation) -> Checked:
        specs = filter(None, (lookup(name, self.program.version) for name in expectation.gates))
        allowed = {(spec.base, None if spec.variadic else spec.controls) for spec in specs}
        used: dict[str, GateEvent] = {}
        outside: dict[str, GateEvent] = {}
        for event in self._gates.values():
            own = next((name for name, _ in event.frame.calls() if name in expectation.gates), None)
            name = own or _written_name(event)
            used[name] = event
            gate, unitary = event.gate, event.gate.unitary
            plain = unitary.standard and not unitary.powers and not gate.negated
            known = plain and not allowed.isdisjoint({(unitary.name, len(gate.controls)), (unitary.name, None)})
            if not known and name not in expectation.gates:
                outside.setdefault(name, event)
        wrong = listed([f"`{name}` (line {event.statement.span.line})" for name, event in outside.items()])
        message = (
            f"the circuit also uses {wrong}" if outside else f"the circuit uses {listed(sorted(used)) or 'no gate'}"
        )
        return _checked(expectation, not outside, sorted(used), message)

    def _judge_entangled(self, expectation: Expectation) -> Checked:
        entropy = self._entropies[expectation.span]
        first, second = (str(list(part)) for part in expectation.parts)
        if entropy <= _NO_ENTROPY:
            paths = " on some measurement path" if self.paths > 1 else ""
            return _checked(expectation, False, 0.0, f"{first} is not entangled with {second}{paths}: its entropy is 0")
        if np.isinf(entropy):
            return _checked(expectation, True, None, f"{first} is entangled")
        return _checked(expectation, True, entropy, f"the entropy of {first} is {entropy:.4g} bits")

    def _entropy(self, run: Execution, state: QuantumState, expectation: Expectation) -> float:
        """Infinity stands for a positive entropy of too many qubits to work out."""
        first, second = parts_of(run, expectation)
        left_out = sorted(state.touched - {*first, *second})
        if left_out:
            message = f"these parts leave out {run.qubits.names(left_out)}, which could cause the entropy instead"
            hint = "`assert-ent` asks only about the qubits that it names"
            self.split_warnings[expectation.span] = Diagnostic(
                "partial-split", message, expectation.span, "warning", hint
            )
        part = first if left_out else min(first, second, key=len)
        if len(part) > _ENTROPY_QUBITS:
            return float("inf") if _is_mixed(state.whole_engine(), part) else 0.0
        engine = state.engine_for(part)
        weights = np.linalg.eigvalsh(engine.reduced_state(part))
        weights = weights[weights > 1e-14]
        if engine.error > _NO_ENTROPY and weights[:-1].sum() <= 2 * engine.error:
            raise LimitError("undecided", "the simulation's error could change this verdict", expectation.span)
        return abs(float(weights @ np.log2(weights)))


def _checked(expectation: Expectation, passed: bool, actual: float | list[str] | None, message: str) -> Checked:
    return Checked(expectation.span, expectation.kind, "pass" if passed else "fail", actual, message)


def parts_of(run: Execution, expectation: Expectation) -> list[list[int]]:
    """Positions count the qubits that the test declares, or the global ones if it declares none."""
    body = (run.program.entry and run.program.entry.body) or ()
    registers = [each for each in run.qubits.registers if each.declaration in body] or run.qubits.registers
    qubits = [qubit for register in registers for qubit in register.qubits.indices]
    if (highest := max(map(max, expectation.parts))) >= len(qubits):
        message = f"there is no qubit {highest}: the test has {counted(len(qubits), 'qubit')}"
        raise InputError("invalid-pragma", message, expectation.span)
    return [[qubits[position] for position in part] for part in expectation.parts]


def _is_mixed(engine: Engine, qubits: Sequence[int]) -> bool:
    return any(not set(qubits).issuperset(engine.entangled_with(qubit)) for qubit in qubits)


def _written_name(event: GateEvent) -> str:
    assert isinstance(event.statement, GateCall)
    added = ["ctrl"] * len(event.frame.controls) + ["inv"] * event.frame.inverted
    return " @ ".join([*added, *(modifier.kind for modifier in event.statement.modifiers), event.statement.name])


def _before_final_measurements(run: Execution, events: list[Event]) -> QuantumState:
    """The path's state without the measurements that no later operation follows or depends on."""
    needed: set[Event] = set()
    kept: list[Event] = []
    for event in reversed(events):
        is_measurement = isinstance(event, Collapse) and not event.is_reset
        if (
            event in needed
            or (isinstance(event, Decision) and event.spared)
            or (isinstance(event, Operation) and not is_measurement)
        ):
            needed.update(event.reads, event.parents if isinstance(event, Operation) else ())
            needed.update([event.guard] if event.guard else [])
            kept.append(event)
    collapses = [event for event in reversed(kept) if isinstance(event, Collapse)]
    for collapse in collapses:
        run.state.outcome(collapse)
    # A probability below 1 makes each outcome condition the state, even one that a final measurement had fixed.
    state = QuantumState(run.options, {c: run.state.outcomes[c]._replace(probability=0.5) for c in collapses})
    for event in reversed(kept):
        state.push(event)
    return state


def _depth(events: list[Event], width: int) -> int:
    """The longest chain of gates, measurements and resets, through qubits and through classical results."""
    wires: dict[Hashable, int] = {}
    levels: dict[Event | None, int] = {None: 0}
    for event in events:
        level = max(levels.get(source, 0) for source in (event.guard, *event.reads))
        touched = list(_wires(event, width))
        level = max([level, *(wires.get(wire, 0) for wire in touched)]) + (
            isinstance(event, Operation) and bool(touched)
        )
        wires.update(dict.fromkeys(touched, level))
        levels[event] = level
    return max(wires.values(), default=0)


def _wires(event: Event, width: int) -> Iterator[Hashable]:
    if isinstance(event, Barrier):
        yield from (qubit for operand in event.operands or (range(width),) for qubit in operand)
    elif isinstance(event, Operation):
        yield from event.qubits
        if isinstance(event, Collapse) and event.bit:
            yield event.frame, event.bit
