"""Judging the expectations that are about a test's circuit or its state, on every measurement path."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from qdebug.checks import statistics
from qdebug.checks.assertions.kinds.ent import Entanglement
from qdebug.checks.assertions.verdicts import Finding, Verdict
from qdebug.checks.check import hit_of
from qdebug.checks.diagnosis.cause import place_of
from qdebug.checks.diagnosis.diagnose import diagnose
from qdebug.checks.results import Hit
from qdebug.checks.testing.expectation import Expectation, ExpectedComparison, Words
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Assertion, GateCall
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.source.diagnostics import LimitError
from qdebug.language.source.prose import call_text, counted, listed
from qdebug.language.source.text import Span
from qdebug.runtime.explorer import NEGLIGIBLE, Explorer, Path
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.state.lazy import QuantumState
from qdebug.runtime.trace import BarrierEvent, Choice, Collapse, Decision, Event, Frame, GateEvent, Operation

# The entropy of a part is worked out up to this many qubits.
_ENTROPY_QUBITS = 10
_GATE_NAME = re.compile(r"([\"']?)(\w+)\1")


@dataclass(frozen=True)
class PathExpectation(Expectation):
    """An expectation that is judged on what an `Inspection` gathers from every path."""

    @abstractmethod
    def judge(self, seen: Inspection, explain: bool) -> Hit: ...

    def is_settled(self, hit: Hit, seen: Inspection) -> bool:
        """Whether the paths that were not followed could not change this verdict."""
        return hit.verdict == "fail" or seen.covered >= 1 - NEGLIGIBLE


@dataclass(frozen=True)
class Depth(PathExpectation):
    word = "depth"
    example = "<= 10"
    summary = "The depth of the circuit."

    comparison: ExpectedComparison

    @classmethod
    def read(cls, span: Span, words: Words) -> Self:
        return cls(span, ExpectedComparison.read(words))

    def judge(self, seen: Inspection, explain: bool) -> Hit:
        message = f"the depth is {seen.depth}; expected {self.comparison}"
        verdict: Verdict = "pass" if self.comparison.holds(seen.depth) else "fail"
        return Hit(self.span, self.kind, verdict, message=message, value=seen.depth)

    def is_settled(self, hit: Hit, seen: Inspection) -> bool:
        """However rare the paths that were cut short, they are the deepest."""
        return not seen.gaps or (hit.verdict == "fail" and self.comparison.operator in ("<", "<="))


@dataclass(frozen=True)
class GateSet(PathExpectation):
    word = "gateset"
    example = "subset_of [h, cx, rz]"
    summary = "The test uses only these gates."

    @classmethod
    def read(cls, span: Span, words: Words) -> Self:
        words.one_of("`subset_of`", ("subset_of",))
        return cls(span, gates=tuple(words.sequence("[", "]", lambda: words.need(_GATE_NAME, "a gate's name")[2])))

    def judge(self, seen: Inspection, explain: bool) -> Hit:
        specs = filter(None, map(seen.program.built_in_gate, self.gates))
        allowed = {(_family(spec.base), None if spec.variadic else spec.controls) for spec in specs}
        used: set[str] = set()
        outside: dict[str, Span] = {}
        for event in seen.gates.values():
            own = next((name for name, _ in event.frame.calls() if name in self.gates), None)
            name = own or _written_name(event)
            used.add(name)
            gate, unitary = event.gate, event.gate.unitary
            plain = unitary.standard and not unitary.powers and not gate.negated
            family = _family(unitary.name)
            known = plain and not allowed.isdisjoint({(family, len(gate.controls)), (family, None)})
            if not known and name not in self.gates:
                outside.setdefault(name, event.statement.span)
        names = sorted(used)
        if not outside:
            message = f"the circuit uses {listed(names) or 'no gate'}"
            return Hit(self.span, self.kind, "pass", message=message, value=names)
        wrong = listed([f"`{name}` ({place_of(span, self.span)})" for name, span in outside.items()])
        return Hit(self.span, self.kind, "fail", message=f"the circuit also uses {wrong}", value=names)


@dataclass(slots=True)
class _SplitFinding:
    """What the paths so far say of one `entangled`. `entropies` are those of its first part."""

    finding: Finding
    entropies: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Entangled(PathExpectation):
    """An `assert-ent` on one split of its qubits, before the final measurements."""

    word = "entangled"
    example = "[0] [1]"
    summary = "Two groups of qubits are entangled."

    parts: tuple[tuple[int, ...], ...]

    @classmethod
    def read(cls, span: Span, words: Words) -> Self:
        parts = tuple(tuple(words.sequence("[", "]", words.whole)) for _ in range(2))
        if len({*parts[0], *parts[1]}) < len(parts[0]) + len(parts[1]):
            raise words.error("a qubit stands in these parts twice")
        return cls(span, parts)

    def watch(self, path: Path, state: QuantumState, seen: Inspection) -> None:
        """Judges one path, whose state without its final measurements is `state`."""
        run = path.execution
        first, second = self._qubits(run)
        claim = Entanglement(Assertion(self.span, ASSERTIONS["assert-ent"]), first + second, run.qubits)
        claim.one_side = frozenset(first)
        engine = state.engine_for(claim.targets)
        judgement = claim.judge_state(engine)
        judgement.history = replace(run.history, last=state.last_event)
        split = seen.splits.setdefault(self, _SplitFinding(Finding((), Frame(), judgement)))
        split.finding.add(judgement, path.weight)
        # The two parts of a pure state have the same entropy.
        part = min(first, second, key=len) if state.touched <= {*claim.targets} else first
        if len(part) <= _ENTROPY_QUBITS:
            weights = np.linalg.eigvalsh(engine.reduced_state(part)).astype(np.float64)
            split.entropies.append(float(statistics.entropy(weights[weights > 1e-14])))

    def _qubits(self, run: Execution) -> list[list[int]]:
        """Positions count the qubits that the test declares, or the global ones if it declares none."""
        body = (run.program.entry and run.program.entry.body) or ()
        registers = [each for each in run.qubits.registers if each.declaration in body] or run.qubits.registers
        qubits = [qubit for register in registers for qubit in register.qubits.indices]
        if (highest := max(map(max, self.parts))) >= len(qubits):
            raise self.invalid(f"there is no qubit {highest}: the test has {counted(len(qubits), 'qubit')}")
        return [[qubits[position] for position in part] for part in self.parts]

    def judge(self, seen: Inspection, explain: bool) -> Hit:
        split, diagnosis = seen.splits[self], None
        if explain and split.finding.verdict == "fail":
            with suppress(LimitError):
                (diagnosis,) = diagnose([split.finding.judgement], seen.options)
        entropy = round(min(split.entropies), 12) if split.entropies else None
        hit = replace(hit_of(seen.program, split.finding, diagnosis), kind=self.kind, value=entropy)
        if hit.verdict == "pass":
            first = list(self.parts[0])
            hit.message = (
                f"{first} is entangled" if entropy is None else f"the entropy of {first} is {entropy:.4g} bits"
            )
        return hit


class Inspection(Explorer):
    """Finds the greatest `depth`, the `gates` used, and the verdict on each split, over all paths."""

    def __init__(self, program: Program, options: Options, expectations: Sequence[PathExpectation]) -> None:
        super().__init__(program, options)
        self._entangled = [each for each in expectations if isinstance(each, Entangled)]
        self._needs_each_trace = len(self._entangled) < len(expectations)
        self.depth = 0
        self.gates: dict[Hashable, GateEvent] = {}
        self.splits: dict[Entangled, _SplitFinding] = {}

    def merge_key(self, execution: Execution, needed: Choice | None) -> Hashable | None:
        """Paths with one future may have different depths behind them."""
        return None if self._needs_each_trace else super().merge_key(execution, needed)

    def follow(self, path: Path) -> None:
        super().follow(path)
        run = path.execution
        events = run.history.events()
        if self._entangled:
            state = _before_final_measurements(run, events)
            for each in self._entangled:
                each.watch(path, state, self)
        self.depth = max(self.depth, _depth(events, len(run.qubits)))
        self.gates.update(((e.statement, e.frame), e) for e in events if isinstance(e, GateEvent) and e.qubits)

    def judge(self, expectation: PathExpectation, explain: bool) -> Hit:
        if self.errors:
            raise self.errors[0]
        hit = expectation.judge(self, explain)
        if not expectation.is_settled(hit, self):
            raise self.options.limits.exceeded("max_paths", "this needs every measurement path", expectation.span)
        return hit


def _family(base: str) -> str:
    """To a gate set `u3` and `u` are one gate, although version 3 gives them different phases."""
    return "u" if base == "std_u3" else base


def _written_name(event: GateEvent) -> str:
    assert isinstance(event.statement, GateCall)
    own = [modifier.kind for modifier in event.statement.modifiers]
    return call_text(event.frame.modifiers + own, event.statement.name)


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
        level = max([level, *(wires.get(wire, 0) for wire in touched)])
        if isinstance(event, Operation) and touched:
            level += 1
        wires.update(dict.fromkeys(touched, level))
        levels[event] = level
    return max(wires.values(), default=0)


def _wires(event: Event, width: int) -> Iterator[Hashable]:
    if isinstance(event, BarrierEvent):
        yield from (qubit for operand in event.operands or (range(width),) for qubit in operand)
    elif isinstance(event, Operation):
        yield from event.qubits
        if isinstance(event, Collapse) and event.bit:
            yield event.frame, event.bit
