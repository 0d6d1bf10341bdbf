"""Input states that exercise missed branches: one-qubit gates after the declarations, each verified by running."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from qdebug.checks.coverage.collect import measure
from qdebug.checks.coverage.model import Coverage, GateCoverage, Ratio
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program
from qdebug.language.qasm.frontend import parse_statement
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.text import Span
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options

_SEARCH_SECONDS = 20.0
_SEARCH_MEMORY = 1 << 26
_RANDOM_BASIS_STATES = 8

# A qubit, by its declaration and its text as an operand.
_Qubit = tuple[s.QubitDeclaration, str]
# A gate for some of the qubits.
_Input = dict[_Qubit, str]
_Branch = tuple[Span, int]


@dataclass(frozen=True, slots=True)
class Suggestion:
    """`insertions` are statements with the line that they go after, and `source` is the text with all of them.

    `gbc` is the coverage once this input and those before it are run too.
    """

    path: str
    test: str | None
    insertions: list[tuple[int, str]]
    source: str
    gained: int
    gbc: Ratio


def suggest(coverage: Coverage, runs: Sequence[tuple[Program, Options]]) -> list[Suggestion]:
    """`runs` are what `coverage` was measured on. The search ends with nothing more to gain, or after a while."""
    total, deadline = coverage.gate_branches.total, time.monotonic() + _SEARCH_SECONDS
    missed = {(gate.span, k) for gate in coverage.gates for k, done in enumerate(gate.exercised) if not done}
    found = []
    for program, options in runs:
        search = _CoveringSearch(coverage, program, options, lambda: time.monotonic() > deadline)
        while missed and (best := search.best(missed)):
            gained = search.exercised(best) & missed
            missed -= gained
            insertions, source = search.written(best)
            name, gbc = program.entry.name if program.entry else None, Ratio(total - len(missed), total)
            found.append(Suggestion(program.source.name, name, insertions, source, len(gained), gbc))
    return found


class _CoveringSearch:
    """Tries input states on one program, and remembers which branches each exercises."""

    def __init__(self, coverage: Coverage, program: Program, options: Options, is_late: Callable[[], bool]) -> None:
        limits = replace(options.limits, max_memory=min(options.limits.max_memory, _SEARCH_MEMORY), max_paths=64)
        self._coverage, self._program, self._is_late = coverage, program, is_late
        self._options = replace(options, context=replace(options.context, limits=limits))
        self._random = random.Random(options.seed)
        self._tried: dict[frozenset[tuple[_Qubit, str]], set[_Branch]] = {}
        own = [*program.statements, *((program.entry and program.entry.body) or ())]
        self._anchors = _anchors([each for each in own if each.span.source is program.source])
        self._qubits = [qubit for qubit in _declared_qubits(program, options) if qubit[0] in self._anchors]

    def best(self, missed: set[_Branch]) -> _Input | None:
        """The simplest input found that gains most, and among those covers most by itself."""
        best: _Input = {}
        most = (0, 0)
        for candidate in self._candidates():
            exercised = self.exercised(candidate)
            if (score := (len(exercised & missed), len(exercised))) > most:
                best, most = candidate, score
            if len(exercised) == self._coverage.gate_branches.total or self._is_late():
                break
        return self._simplified(best) if most[0] else None

    def _candidates(self) -> Iterator[_Input]:
        """A generic product state exercises whatever any input can, but wide programs bear only basis states."""
        yield dict.fromkeys(self._qubits, "h")
        yield dict.fromkeys(self._qubits, "x")
        for _ in range(_RANDOM_BASIS_STATES):
            yield {qubit: "x" for qubit in self._qubits if self._random.random() < 0.5}
        angles = ((self._random.uniform(1, 2), self._random.uniform(0, 6)) for _ in self._qubits)
        yield {q: f"u3({theta:.2f}, {phi:.2f}, 0)" for q, (theta, phi) in zip(self._qubits, angles, strict=True)}

    def _simplified(self, chosen: _Input) -> _Input:
        """Drops gates, in ever smaller groups, and then tries plain ones, while as much is exercised."""
        wanted, size = self.exercised(chosen), len(chosen)
        while (size := size // 2) and not self._is_late():
            qubits = list(chosen)
            for start in range(0, len(qubits), size):
                fewer = {qubit: gate for qubit, gate in chosen.items() if qubit not in qubits[start : start + size]}
                if not self._is_late() and self.exercised(fewer) >= wanted:
                    chosen = fewer
        for qubit in (qubit for qubit, gate in chosen.items() if gate not in ("x", "h") and not self._is_late()):
            plainer = (chosen | {qubit: gate} for gate in ("x", "h"))
            chosen = next((each for each in plainer if self.exercised(each) >= wanted), chosen)
        return chosen

    def exercised(self, given: _Input) -> set[_Branch]:
        """The branches that an input exercises. There are none if the program fails on it or is too costly."""
        key = frozenset(given.items())
        if key not in self._tried:
            trial, self._tried[key] = Coverage(), set()
            trial.expect(self._program)
            try:
                measure(trial, self._prepared(given), self._options)
            except QdebugError:
                return set()
            for statement, site in trial.sites.items():
                if isinstance(site, GateCoverage) and (known := self._coverage.site(statement)):
                    self._tried[key] |= {(known.span, k) for k, done in enumerate(site.exercised) if done}
        return self._tried[key]

    def _statements(self, given: _Input) -> dict[s.Statement, list[str]]:
        after: dict[s.Statement, list[str]] = {}
        for (declaration, operand), gate in given.items():
            after.setdefault(self._anchors[declaration], []).append(f"{gate} {operand};")
        return after

    def _prepared(self, given: _Input) -> Program:
        after, program = self._statements(given), self._program

        def spliced(body: s.Body) -> s.Body:
            added = {each: [parse_statement(text, program.version) for text in after[each]] for each in after}
            return tuple(statement for each in body for statement in (each, *added.get(each, ())))

        entry = program.entry and replace(program.entry, body=spliced(program.entry.body or ()))
        statements = tuple(entry if entry and each is program.entry else each for each in spliced(program.statements))
        return replace(program, statements=statements, entry=entry)

    def written(self, given: _Input) -> tuple[list[tuple[int, str]], str]:
        source = self._program.source
        text, insertions = source.text, []
        for anchor, statements in sorted(self._statements(given).items(), key=lambda item: -item[0].span.end):
            line, end = source.line_text(anchor.span.line), anchor.span.end
            start = source.newline + line[: len(line) - len(line.lstrip())]
            text = text[:end] + "".join(start + statement for statement in statements) + text[end:]
            insertions.append((source.line_of(end), " ".join(statements)))
        return insertions[::-1], text


def _anchors(body: Sequence[s.Statement]) -> dict[s.QubitDeclaration, s.Statement]:
    """The statement that each register's input goes after: its declaration, or the resets that open the program."""
    anchors: dict[s.QubitDeclaration, s.Statement] = {}
    unused: dict[str, s.QubitDeclaration] = {}
    for statement in body:
        if isinstance(statement, s.QubitDeclaration):
            unused[statement.name], anchors[statement] = statement, statement
        elif isinstance(statement, s.Reset):
            anchors.update((unused[each.name], statement) for each in statement.operands if each.name in unused)
        elif not isinstance(statement, (s.Named, s.Idle, s.Include, s.Directive)):
            unused.clear()
    return anchors


def _declared_qubits(program: Program, options: Options) -> list[_Qubit]:
    run = Execution(program, options).finish_on_likeliest_path()
    homes = {qubit: run.qubits.register_of(qubit).declaration for qubit in sorted(run.state.touched)}
    return [(declaration, run.qubits.name(qubit)) for qubit, declaration in homes.items() if declaration]
