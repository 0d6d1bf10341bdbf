"""What an editor asks of a run when it needs to: a state, a gate's matrix, repairs, and finer or new assertions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from qdebug.checks.testing.suite import program_of, read_suite
from qdebug.language.gates.kernel import operator
from qdebug.language.gates.matrices import Matrix
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes, all_statements, bodies
from qdebug.language.qasm.assertions.part import PartRole
from qdebug.language.qasm.assertions.state import ExpectedState
from qdebug.language.source.diagnostics import InputError
from qdebug.repair.text.edits import TextEdit
from qdebug.runtime.explorer import NEGLIGIBLE, Explorer, Path
from qdebug.runtime.interpreter.execution import Execution, Time
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Choice, GateEvent
from qdebug.session.quantum import describe_qubits
from qdebug_lsp.simulation.job import SimulationJob
from qdebug_lsp.simulation.verdicts import prefers_comments

_MOST_PATHS = 64
# The search keeps what it has found when its own time ends, but not when the job's does.
_SEARCH_SHARE = 0.6


@dataclass(slots=True)
class SeenState:
    """The state of some qubits at a statement.

    `cases` has the probability of each pair of states, before and after the statement, the likeliest first.
    """

    names: str = ""
    when: str = ""
    cases: dict[tuple[str, str | None], float] = field(default_factory=dict)
    is_partial: bool = False


@dataclass(frozen=True, slots=True)
class _Arrival:
    """The first time that a path comes to a statement."""

    qubits: Sequence[int]
    state: str
    time: Time


class _VisitingExecution(Execution):
    """An execution that remembers when it first came to the statement. Its copies inherit that."""

    arrival: _Arrival | None = None


class _StatementVisitor(Explorer):
    """Follows each path through the first execution of a statement, and looks at the qubits of `operand`."""

    def __init__(self, program: Program, options: Options, statement: s.Statement, operand: e.Reference) -> None:
        limits = replace(options.limits, max_paths=_MOST_PATHS)
        options = replace(options, context=replace(options.context, limits=limits))
        super().__init__(program, options, _VisitingExecution(program, options))
        self.seen, self._statement, self._operand = SeenState(), statement, operand

    def merge_key(self, execution: Execution, needed: Choice | None) -> None:
        return None

    def follow(self, path: Path) -> None:
        run = path.execution
        assert isinstance(run, _VisitingExecution)
        while run.arrival is None and run.statement not in (None, self._statement):
            run.step()
        if run.arrival is None and run.statement is not None:
            qubits = list(dict.fromkeys(run.qubit_numbers(self._operand)))
            run.arrival = _Arrival(qubits, describe_qubits(run, qubits), run.time)
        if run.arrival:
            if self._changes_state:
                _finish_statement(run, run.arrival.time)
            self._count(path, run.arrival)

    @property
    def _changes_state(self) -> bool:
        return not bodies(self._statement) and not isinstance(self._statement, (s.Assertion, s.Idle, s.Alias))

    def _count(self, path: Path, arrival: _Arrival) -> None:
        run, cases = path.execution, self.seen.cases
        key = arrival.state, describe_qubits(run, arrival.qubits) if self._changes_state else None
        self.seen.names = self.seen.names or run.qubits.names(arrival.qubits)
        cases[key] = cases.get(key, 0) + path.probability


def _finish_statement(run: Execution, start: Time) -> None:
    """The last two numbers of a time count the progress inside a statement."""
    place = start[:-2]
    while run.statement is not None and run.time[: len(place)] == place:
        run.step()


def _runs_that_may_reach(program: Program, statement: s.Statement) -> Iterator[Program]:
    """The test that holds a statement; or else the program itself, and then, for a definition, each test."""
    top = next(each for each in program.statements if statement in all_statements([each]))
    tests = read_suite(program).tests
    own = [each for each in tests if each.definition is top]
    if not own:
        yield program
    if isinstance(top, (s.GateDefinition, s.Subroutine)):
        yield from (program_of(program, each) for each in own or tests)


def _statement_at(job: SimulationJob, file: int, offset: int) -> s.Statement:
    """The innermost statement at the offset."""
    source = job.sources[file]
    tops = (each for each in job.program.statements if each.span.source is source and each.span.end > offset)
    return [each for each in all_statements([next(tops)]) if each.span.start <= offset < each.span.end][-1]


def state_at(job: SimulationJob, file: int, offset: int) -> SeenState:
    """The state of the qubits whose reference starts at an offset."""
    statement, options = _statement_at(job, file, offset), job.options()
    reference = next(each for each in all_nodes(statement) if type(each) is e.Reference and each.span.start == offset)
    expected = statement.find(ExpectedState) if isinstance(statement, s.Assertion) else None
    if expected and offset >= expected.span.start:
        raise InputError("no-state", "this describes the expected state, and does not run")
    if isinstance(statement, s.Assertion) and statement.parts_in(PartRole.CIRCUIT):
        raise InputError("no-state", "a contract is about every state of its qubits")
    for program in _runs_that_may_reach(job.program, statement):
        visit = _StatementVisitor(program, options, statement, reference)
        visit.explore()
        if seen := visit.seen if visit.seen.cases else None:
            seen.cases = dict(sorted(seen.cases.items(), key=lambda case: -round(case[1], 9)))
            seen.is_partial, seen.when = visit.covered < 1 - NEGLIGIBLE, _when(program, statement)
            return seen
        if visit.errors:
            raise visit.errors[0]
        if visit.unfollowed_before(len(program.statements)):
            raise InputError("no-state", "none of the measurement paths that were sampled comes here")
    raise InputError("no-state", "this statement never runs")


def _when(program: Program, statement: s.Statement) -> str:
    repeating = (s.For, s.While, s.GateDefinition, s.Subroutine)
    around = (each for each in all_statements(program.statements) if isinstance(each, repeating))
    repeats = any(each is not program.entry and statement in all_statements([each]) for each in around)
    when = ", the first time that this runs" if repeats else ""
    return f"{when}, in {program.entry.name}" if program.entry else when


def gate_matrix(job: SimulationJob, name: str, angles: Sequence[float]) -> Matrix:
    program, definition = job.program, job.program.gates[name]
    here = definition.name_span
    names = [f"<{each.name}>" for each in definition.qubits]
    arguments, operands = (
        tuple(e.Literal(here, each) for each in angles),
        tuple(e.Reference(here, each) for each in names),
    )
    statements = (
        *(each for each in program.statements if _is_fixed(each)),
        *(s.QubitDeclaration(here, each, here, None) for each in names),
        s.GateCall(here, name, here, arguments, operands),
    )
    run = Execution(replace(program, statements=statements, physical_qubits=()), job.options())
    events = run.finish_on_likeliest_path().history.events()
    return operator([each.gate for each in events if isinstance(each, GateEvent)], range(len(names)))


def _is_fixed(statement: s.Statement) -> bool:
    is_constant = isinstance(statement, s.Declaration) and statement.qualifier == "const"
    return is_constant or isinstance(statement, (s.GateDefinition, s.Subroutine))


@dataclass(frozen=True, slots=True)
class Proposal:
    """Edits that the editor offers under one title."""

    title: str
    edits: Sequence[TextEdit]


def repairs(job: SimulationJob) -> list[Proposal]:
    from qdebug.repair.fixing import find_repairs

    found = find_repairs(job.program, job.options(), seconds=job.seconds * _SEARCH_SHARE)
    return [Proposal(f"Fix: {each.description_with_lines}", each.edits) for each in found.repairs]


def refinements(job: SimulationJob, line: int) -> list[Proposal]:
    """The ways to split or move the assertion on a line."""
    from qdebug.repair.refine.refiner import refine

    options = job.options()
    results = (refine(job.program, options, move=move, split=not move, lines=[line]) for move in (True, False))
    return [Proposal(f"Refine: {each.refinements[0].description}", each.edits) for each in results if each.refinements]


def pinned_state(job: SimulationJob, line: int) -> list[Proposal]:
    """Assertions above a line that hold every time that it is reached."""
    from qdebug.repair.refine.pinning import pin

    edits = pin(job.program, job.options(), line, prefers_comments(job.program)).edits
    return [Proposal("Assert the state that the qubits have here", edits)] if edits else []
