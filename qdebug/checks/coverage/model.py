"""What there is to cover in some programs, and how much of it ran."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from qdebug.engines.interface import IMPOSSIBLE
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_statements
from qdebug.language.source.prose import call_text, listed
from qdebug.language.source.text import Source, Span

NOT_EXECUTABLE = (s.GateDefinition, s.Subroutine, s.Include, s.Directive)


@dataclass(slots=True)
class GateCoverage:
    """One controlled-gate statement. Branch k is "control k is the first that is not satisfied"; the last, "all are".

    `branches` has each one's highest probability in any execution. `needs` has the value that each control needs.
    """

    span: Span
    name: str
    controls: list[str]
    needs: list[int]
    branches: list[float]
    folded: bool = False

    @property
    def exercised(self) -> list[bool]:
        """Whether each branch was exercised. Empty for a gate that ran only `folded` into a power or an inverse."""
        return [] if self.folded and not any(self.branches) else [each > IMPOSSIBLE for each in self.branches]

    def record(self, weights: Sequence[float], total: float) -> None:
        """Adds one execution, in which each branch had its weight's share of the total."""
        shares = (min(1.0, weight / total) for weight in weights)
        self.branches = [max(best, share) for best, share in zip(self.branches, shares, strict=True)]

    def missed(self) -> list[str]:
        """A sentence for each branch that was not exercised, or one for all."""
        if not self.exercised:
            return [f"`{self.name}` is not counted: it runs only as part of a power or an inverse"]
        if not any(self.exercised):
            return [f"`{self.name}` never runs"]
        return [self.why_missed(branch) for branch, exercised in enumerate(self.exercised) if not exercised]

    def why_missed(self, branch: int) -> str:
        satisfied = [f"{name} is {value}" for name, value in zip(self.controls, self.needs, strict=True)]
        last = min(branch, len(self.controls) - 1)
        control, given = self.controls[last], f" while {listed(satisfied[:last])}" if last else ""
        if branch > last:
            return f"`{self.name}` never acts: {control} is never {self.needs[last]}{given}"
        return f"`{self.name}` is never held back by {control}: it is never {1 - self.needs[last]}{given}"


@dataclass(slots=True)
class DecisionCoverage:
    """An `if`, `switch` or `while`. `misses` has what to say of each branch if it is not `taken`."""

    span: Span
    misses: list[str]
    taken: list[bool]
    folded: bool = False

    @property
    def exercised(self) -> list[bool]:
        return [] if self.folded and not any(self.taken) else self.taken

    def missed(self) -> list[str]:
        return [miss for miss, taken in zip(self.misses, self.exercised, strict=False) if not taken]


@dataclass(frozen=True, slots=True)
class Ratio:
    """How many of some branches or lines were covered."""

    covered: int
    total: int

    @property
    def percent(self) -> float:
        """It is 100 if there is nothing to cover."""
        return 100 * self.covered / self.total if self.total else 100.0

    def __str__(self) -> str:
        """Never rounded to 0% or 100%."""
        shown = min(max(self.percent, 0.1), 99.9) if 0 < self.covered < self.total else self.percent
        return f"{shown:.1f}".removesuffix(".0") + "%"

    @classmethod
    def of(cls, flags: Iterable[bool]) -> Ratio:
        values = list(flags)
        return cls(sum(values), len(values))

    def __add__(self, other: Ratio) -> Ratio:
        return Ratio(self.covered + other.covered, self.total + other.total)


@dataclass(slots=True)
class FileCoverage:
    """Gates and decisions are keyed by where they start. `lines` counts the executions of each line with code."""

    source: Source
    lines: dict[int, int] = field(default_factory=dict)
    gates: dict[tuple[int, int], GateCoverage] = field(default_factory=dict)
    decisions: dict[tuple[int, int], DecisionCoverage] = field(default_factory=dict)

    @property
    def gate_branches(self) -> Ratio:
        return Ratio.of(flag for gate in self.gates.values() for flag in gate.exercised)

    @property
    def classical_branches(self) -> Ratio:
        return Ratio.of(flag for decision in self.decisions.values() for flag in decision.exercised)

    @property
    def line_ratio(self) -> Ratio:
        return Ratio.of(count > 0 for count in self.lines.values())


@dataclass(slots=True)
class Coverage:
    """Any number of runs add to one of these. A file that several programs include counts once.

    It is not `exact` if some measurement paths were only sampled: a missed branch may then be exercised after all.
    """

    files: dict[object, FileCoverage] = field(default_factory=dict)
    exact: bool = True
    sites: dict[s.Statement, GateCoverage | DecisionCoverage] = field(default_factory=dict)
    _homes: dict[Source, FileCoverage] = field(default_factory=dict)

    @property
    def gate_branches(self) -> Ratio:
        return sum((file.gate_branches for file in self.files.values()), Ratio(0, 0))

    @property
    def classical_branches(self) -> Ratio:
        return sum((file.classical_branches for file in self.files.values()), Ratio(0, 0))

    @property
    def line_ratio(self) -> Ratio:
        return sum((file.line_ratio for file in self.files.values()), Ratio(0, 0))

    @property
    def gates(self) -> list[GateCoverage]:
        return [gate for file in self.files.values() for gate in file.gates.values()]

    def site(self, statement: s.Statement) -> GateCoverage | DecisionCoverage | None:
        return self.sites.get(statement)

    def file_of(self, source: Source) -> FileCoverage:
        if source not in self._homes:
            identity = source.path.resolve() if source.path else source
            self._homes[source] = self.files.setdefault(identity, FileCoverage(source))
        return self._homes[source]

    def expect(self, program: Program) -> None:
        """Counts a program's statements as there to be covered."""
        self.file_of(program.source)
        on_same_span: dict[Span, int] = {}
        for statement in all_statements(program.statements):
            if isinstance(statement, NOT_EXECUTABLE):
                continue
            span, file = statement.span, self.file_of(statement.span.source)
            file.lines.setdefault(span.line, 0)
            # One line of a Python script can add many gates.
            key = span.start, on_same_span.get(span, 0)
            on_same_span[span] = key[1] + 1
            if isinstance(statement, s.GateCall) and (gate := _controlled_gate(program, statement)):
                self.sites[statement] = file.gates.setdefault(key, gate)
            elif misses := _decision_misses(statement):
                self.sites[statement] = file.decisions.setdefault(
                    key, DecisionCoverage(span, misses, [False] * len(misses))
                )


def _controlled_gate(program: Program, call: s.GateCall) -> GateCoverage | None:
    """Controls are the operands before those of the gate proper."""
    definition, spec = program.gates.get(call.name), program.built_in_gate(call.name, len(call.arguments))
    count = len(call.operands) - (
        len(definition.qubits) if definition else spec.targets if spec else len(call.operands)
    )
    if count <= 0:
        return None
    name = call_text([modifier.kind for modifier in call.modifiers], call.name)
    controls = [each.span.text if each.span.text.startswith(each.name) else each.name for each in call.operands[:count]]
    return GateCoverage(call.span, name, controls, [1] * count, [0.0] * (count + 1))


def _decision_misses(statement: s.Statement) -> list[str]:
    """What to say of each branch that is not taken, in the order of `Decision.branch`, with its None last."""
    if isinstance(statement, (s.If, s.While)):
        return ["the condition is never true", "the condition is never false"]
    if not isinstance(statement, s.Switch):
        return []
    misses = [
        f"the {'case' if case.values else 'default'} at line {case.span.line} never runs" for case in statement.cases
    ]
    return misses + (["some case always matches"] if all(case.values for case in statement.cases) else [])
