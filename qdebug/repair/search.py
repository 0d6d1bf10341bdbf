"""The search for repairs, in any language: versions of a program with more and more edits, and the best that pass.

A language says which version to try next. OpenQASM can screen thousands of edits without running them (`fixing`),
while each edit of a script takes a run (`script.fixing`).
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Generic, Self, TypeVar

from qdebug.checks.results import BAD_INPUT, CheckResult
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.repair.budget import Budget, BudgetSpent
from qdebug.repair.results import Change, Repair, RepairResult
from qdebug.repair.text.edits import Draft, TextEdit

if TYPE_CHECKING:
    from qdebug.repair.propose.edits import Edit

DEFAULT_SECONDS, DEFAULT_REPAIRS = 30.0, 5
UNDECIDED_NOTE = "nothing fails, but not everything could be decided: {}"


@dataclass(slots=True)
class WrittenEdit:
    """One of the `KINDS` of edit, as text edits of one file. Its lines and spans are those of the version it is for.

    The lower its `cost`, the likelier it is: 1 is an everyday slip, and 2 a rare one. The rest is as in `Change`.
    """

    kind: str
    cost: float
    line: int
    description: str
    edits: tuple[TextEdit, ...]
    edit: Edit | None = field(default=None, kw_only=True)
    equivalent_lines: tuple[int, int] | None = field(default=None, kw_only=True)


@dataclass(eq=False)
class Version:
    """A program after some edits, and the sum of their costs."""

    draft: Draft
    changes: tuple[Change, ...] = ()
    cost: float = 0.0

    def after(self, written: WrittenEdit) -> Self:
        """The version with one edit more. Its changes have the lines of the files as they are on disk."""
        draft, source, lines = self.draft, written.edits[0].span.source, written.equivalent_lines
        file, line = draft.original_line(source, written.line)
        if lines:
            lines = draft.original_line(source, lines[0])[1], draft.original_line(source, lines[1])[1]
        change = Change(written.kind, file, line, written.description, written.edit, lines)
        changes = sorted([*self.changes, change], key=lambda each: (each.file is not draft.files[0], each.line))
        return type(self)(draft.then(written.edits), tuple(changes), self.cost + written.cost)

    @property
    def repair(self) -> Repair:
        return Repair(self.draft.files[0], self.changes, self.draft.edits)


_Version = TypeVar("_Version", bound=Version)


class RepairSearch(ABC, Generic[_Version]):
    """A subclass tries versions in `explore`, and adds to `passing` those after which everything passes.

    A search that is not thorough is the quick one whose repair `check` shows.
    """

    # A repair that costs this much more than the best is not worth looking for, or showing beside it.
    outclassed: ClassVar[float]
    # What says how a program in this language should behave, as it is named in a note.
    specification: ClassVar[str]

    def __init__(self, budget: Budget, most_repairs: int, is_thorough: bool) -> None:
        self.budget, self.most_repairs, self.is_thorough = budget, most_repairs, is_thorough
        self.passing: list[_Version] = []
        self._seen: set[Hashable] = set()

    @abstractmethod
    def explore(self) -> None:
        """Tries versions until none is left that is worth it. May raise `BudgetSpent`."""

    @abstractmethod
    def compare_repairs(self, result: RepairResult, best: list[_Version]) -> None:
        """Says in the result what it means that there are several."""

    @abstractmethod
    def advise(self, result: RepairResult) -> None:
        """Says in a result that has no repair what the user can do."""

    def final_costs(self) -> Iterable[tuple[float, _Version]]:
        """The passing versions that may be offered, each with the cost by which it is ranked."""
        return ((version.cost, version) for version in self.passing)

    def confirms(self, version: _Version) -> bool:
        """The last word on a passing version, for a language in which a first pass is not sure."""
        return True

    def report(self, result: RepairResult) -> None:
        """Searches, and gives the result its repairs and notes."""
        try:
            result.complete = self._run()
        except LimitError as error:
            result.complete, result.notes = False, [f"the search stopped: {error.diagnostics[0].message}"]
        best = self._best()
        result.repairs = [version.repair for version in best]
        if len(best) > 1:
            self.compare_repairs(result, best)
        elif not best and not result.notes:
            failed = (
                f"none of the edits that were tried makes everything pass; {self.specification} may itself be wrong"
            )
            stopped = f"the search stopped after {self.budget.seconds:g} s; --time-limit gives it longer"
            result.notes.append(failed if result.complete else stopped)
            self.advise(result)

    def best_repair(self) -> Repair | None:
        """Searches, and gives only the first repair."""
        self._run()
        return next((version.repair for version in self._best()), None)

    @property
    def ceiling(self) -> float:
        """The most that a version may cost and still be offered."""
        return min((version.cost for version in self.passing), default=math.inf) + self.outclassed

    def is_new(self, version: _Version, purpose: Hashable = None) -> bool:
        """True only the first time that a text is asked about for a purpose. Many edits give the same text."""
        key = purpose, version.draft.texts
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _run(self) -> bool:
        """Explores. False if the budget ended the search before it had a repair."""
        try:
            self.explore()
        except BudgetSpent:
            return bool(self.passing)
        return True

    def _best(self) -> list[_Version]:
        best: list[_Version] = []
        ceiling = math.inf
        for cost, version in sorted(self.final_costs(), key=lambda row: row[0]):
            if cost <= ceiling and len(best) < self.most_repairs and self.confirms(version):
                ceiling = min(ceiling, cost + self.outclassed)
                best.append(version)
        return best


def undecided_notes(checked: CheckResult) -> list[str]:
    """Why a result of `check` without failures is no pass, if something is undecided. Raises what is bad input."""
    if checked.exit_code == BAD_INPUT:
        raise InputError.of(checked.errors)
    reasons = [hit.message for hit in checked.assertions if hit.verdict == "undecided"]
    reasons += [error.message for error in checked.errors]
    return [UNDECIDED_NOTE.format(reason) for reason in reasons[:1]]
