"""Finding an input that makes a form true, or proving that there is none."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from qdebug.engines.interface import BeyondEngine
from qdebug.engines.reversible.logic import FALSE, TRUE, Column, Evaluation, Form, Logic
from qdebug.language.gates.masks import set_bits, union_of

# The variables that are 1.
Assignment = frozenset[int]

_BATCH_BITS = 16
_FIRST_SAMPLE, _LARGE_SAMPLE = 1 << 12, 1 << 22
# Work is counted in operations on single bits, of which a second has about 2^34.
_QUICK_WORK, _SAMPLING_WORK, _SLOW_WORK = 1 << 30, 1 << 34, 1 << 38
_SHRINKING_COST = 2_000_000
# The solver's effort is counted in conflicts, so that a verdict does not depend on the machine.
_CONFLICTS_AT_ONCE, _QUICK_CONFLICTS, _MOST_CONFLICTS = 1_000, 10_000, 100_000


class Unsolved(BeyondEngine):
    """No input was found among the `tried` random ones, and it is not proved that there is none."""

    def __init__(self, reason: str, tried: int) -> None:
        super().__init__("beyond-solver", reason)
        self.reason, self.tried = reason, tried


def find_input(logic: Logic, forms: Iterable[Form], given: Form = TRUE, is_quick: bool = False) -> Assignment | None:
    """An input with few ones on which `given` and one of the forms are true. None is a proof that there is none.

    The forms are proved false in order, and each proof helps the next. Raises `Unsolved`.
    """
    wanted = [form for form in dict.fromkeys(forms) if form]
    if not wanted or given == FALSE:
        return None
    return _InputSearch(logic, wanted, given).run(is_quick)


class _InputSearch:
    """Tries all inputs, random inputs and the SAT solver, the cheapest first."""

    def __init__(self, logic: Logic, forms: list[Form], given: Form) -> None:
        self._logic, self._open, self._given = logic, forms, given
        self._evaluation = Evaluation(logic, [given, *forms])
        self._variables = self._evaluation.variables
        self._chance = random.Random(0)
        self._tried = 0

    def run(self, is_quick: bool) -> Assignment | None:
        work = (self._evaluation.cost + 1) << len(self._variables)
        if work <= _QUICK_WORK:
            return self._enumerate()
        if (found := self._sample(_FIRST_SAMPLE)) is not None:
            return found
        solver = _SatSolver.create(self._logic)
        if solver and ((found := self._solve(solver, _QUICK_CONFLICTS)) is not None or not self._open):
            return found
        if not is_quick:
            if work <= _SLOW_WORK:
                return self._enumerate()
            if (found := self._sample(min(_LARGE_SAMPLE, _SAMPLING_WORK // self._evaluation.cost))) is not None:
                return found
            if solver and ((found := self._solve(solver, _MOST_CONFLICTS)) is not None or not self._open):
                return found
        missing = "a proof needs the SAT solver, which is not installed (`pip install python-sat` adds it)"
        raise Unsolved("the SAT solver found no proof within its budget" if solver else missing, self._tried)

    def _hits(self, inputs: dict[int, Column], count: int) -> tuple[Column, Column]:
        """The inputs that are allowed, and those of them that are sought."""
        allowed, *columns = self._evaluation.run(inputs, count)
        return allowed, allowed & union_of(columns)

    def _enumerate(self) -> Assignment | None:
        for inputs, count in all_inputs(self._variables):
            if hits := self._hits(inputs, count)[1]:
                return _least(inputs, hits)
        return None

    def _sample(self, count: int) -> Assignment | None:
        for start in range(0, count, 1 << _BATCH_BITS):
            size = min(count - start, 1 << _BATCH_BITS)
            inputs = {node: varied_column(self._chance, size) for node in self._variables}
            allowed, hits = self._hits(inputs, size)
            self._tried += allowed.bit_count()
            if hits:
                return self._shrunk(_least(inputs, hits))
        return None

    def _solve(self, solver: _SatSolver, conflicts: int) -> Assignment | None:
        """Takes each form that it proves false off the open ones."""
        solver.require(self._given)
        limit = solver.conflicts + conflicts
        while self._open and solver.conflicts < limit:
            self._logic.context.advance(0)
            is_possible = solver.can_hold(self._open[0])
            if is_possible:
                return self._shrunk(solver.assignment(self._variables))
            if is_possible is not None:
                solver.require(self._open.pop(0) ^ TRUE)
        return None

    def _shrunk(self, ones: Assignment) -> Assignment:
        """Clears ones while the input is still one that is sought, since small numbers are easier to follow."""
        for _ in range(_SHRINKING_COST // (self._evaluation.cost + len(ones) + 1)):
            order = sorted(ones)
            everywhere = (1 << len(order)) - 1
            hits = self._hits({node: everywhere ^ 1 << place for place, node in enumerate(order)}, len(order))[1]
            if not hits:
                break
            ones -= {order[hits.bit_length() - 1]}
        return ones


def all_inputs(variables: Sequence[int]) -> Iterator[tuple[dict[int, Column], int]]:
    """Every input, in rising order with the first variable lowest, as batches of columns with their length."""
    inner, outer = variables[:_BATCH_BITS], variables[_BATCH_BITS:]
    count = 1 << len(inner)
    columns = dict(zip(inner, _counting_columns(len(inner)), strict=True))
    for batch in range(1 << len(outer)):
        yield columns | {node: (1 << count) - 1 if batch >> k & 1 else 0 for k, node in enumerate(outer)}, count


@cache
def _counting_columns(width: int) -> tuple[Column, ...]:
    if not width:
        return ()
    half = 1 << width - 1
    return (*(column | column << half for column in _counting_columns(width - 1)), (1 << half) - 1 << half)


def varied_column(chance: random.Random, count: int) -> Column:
    """Random bits: half are fair, and the others mostly 0 or mostly 1, which reaches long carries and wide controls."""
    part = count // 8
    column = chance.getrandbits(count - 4 * part)
    for draws in (2, 5):
        rare = (1 << part) - 1
        for _ in range(draws):
            rare &= chance.getrandbits(part)
        column = (column << part | rare) << part | rare ^ (1 << part) - 1
    return column


def _least(inputs: dict[int, Column], hits: Column) -> Assignment:
    ones = set()
    for node in sorted(inputs, reverse=True):
        if without := hits & ~inputs[node]:
            hits = without
        else:
            ones.add(node)
    return frozenset(ones)


class _SatSolver:
    """CaDiCaL, with the clauses of each form that it has been asked about."""

    def __init__(self, logic: Logic, backend: Any) -> None:
        self._logic, self._backend = logic, backend
        self._nodes, self._count = {0: 1}, 1
        self._sums: dict[tuple[int, int], int] = {}
        backend.add_clause([1])

    @classmethod
    def create(cls, logic: Logic) -> _SatSolver | None:
        """A solver, or None where python-sat has no wheel and was not installed."""
        try:
            from pysat.solvers import Cadical195
        except ImportError:
            return None
        return cls(logic, Cadical195())

    @property
    def conflicts(self) -> int:
        return int(self._backend.accum_stats()["conflicts"])

    def require(self, form: Form) -> None:
        self._backend.add_clause([self._literal(form)])

    def can_hold(self, form: Form) -> bool | None:
        """Whether a form can be true, or None if a short search does not tell. What it learns is kept for the next."""
        literal = self._literal(form)
        self._backend.conf_budget(_CONFLICTS_AT_ONCE)
        answer: bool | None = self._backend.solve_limited(assumptions=[literal])
        return answer

    def assignment(self, variables: Iterable[int]) -> Assignment:
        model = set(self._backend.get_model())
        return frozenset(node for node in variables if self._nodes.get(node) in model)

    def _literal(self, form: Form) -> int:
        waiting = set_bits(form)
        while waiting:
            node = waiting.pop()
            if node in self._nodes:
                continue
            first, second = self._logic.members_of(node)
            if missing := [each for each in (*first, *second) if each not in self._nodes]:
                waiting += [node, *missing]
            else:
                self._nodes[node] = self._product(self._sum(first), self._sum(second)) if first else self._new()
        return self._sum(set_bits(form))

    def _new(self) -> int:
        self._count += 1
        return self._count

    def _product(self, first: int, second: int) -> int:
        result = self._new()
        self._backend.append_formula([[-result, first], [-result, second], [result, -first, -second]])
        return result

    def _sum(self, nodes: Sequence[int]) -> int:
        """Forms that start with the same nodes share those clauses."""
        if nodes and nodes[0] == 0:
            return -self._sum(nodes[1:])
        total = self._nodes[nodes[0]] if nodes else -1
        for node in nodes[1:]:
            x, y = total, self._nodes[node]
            if (x, y) not in self._sums:
                z = self._sums[x, y] = self._new()
                self._backend.append_formula([[-x, -y, -z], [x, y, -z], [x, -y, z], [-x, y, z]])
            total = self._sums[x, y]
        return total
