"""The gaps in which an inserted gate does the same, because it commutes with the statements between them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from qdebug.language.gates.equality import same_effect
from qdebug.language.gates.gate import Gate
from qdebug.language.program import statements as s
from qdebug.repair.failing_path import FailingPath
from qdebug.repair.outline import Outline, Slot
from qdebug.repair.propose.candidates import Candidate
from qdebug.repair.recording import GapMark, qubits_of

_COMPARED_QUBITS = 6
_COMPARED_RUNS = 4
_WORD = re.compile(r"[^\W\d]\w*")


class Placer:
    def __init__(self, outline: Outline, path: FailingPath) -> None:
        self._outline, self._path = outline, path
        self._commuting: dict[tuple[Gate, Gate], bool] = {}
        self._touched: dict[Slot, set[int] | None] = {}

    def leeway(self, candidate: Candidate) -> tuple[int, int]:
        """The first and the last such gap of its block."""
        block, first, last = candidate.slot
        body = candidate.body(self._outline.program.version) or ()
        inner = tuple(
            each for statement in body for each in (statement.body if type(statement) is s.If else [statement])
        )
        marks = self._marks(candidate.slot)
        runs = [mark.gates(inner) for mark in marks] if all(type(each) is s.GateCall for each in inner) else []
        gates = [each for each in runs if each]
        if not gates or len(gates) < len(runs):
            return first, last
        words = set(_WORD.findall(" ".join(candidate.texts)))
        while first and self._passes(Slot(block, first - 1, first), gates, words):
            first -= 1
        while last < len(block.body) and self._passes(Slot(block, last, last + 1), gates, words):
            last += 1
        return first, last

    def _marks(self, gap: Slot) -> list[GapMark]:
        steps = (self._path.steps[position] for position in self._path.positions.get(gap, ())[:_COMPARED_RUNS])
        return [step for step in steps if isinstance(step, GapMark)]

    def _passes(self, slot: Slot, runs: Sequence[list[Gate]], words: set[str]) -> bool:
        statement = slot.statements[0]
        if isinstance(statement, s.Include) or (isinstance(statement, s.Named) and statement.name in words):
            return False
        if isinstance(statement, s.Assignment) and statement.target.name in words:
            return False
        if slot not in self._touched:
            steps = self._path.passage(slot)
            self._touched[slot] = None if steps is None else {qubit for step in steps for qubit in qubits_of(step)}
        touched = self._touched[slot]
        if touched is None:
            return False
        is_branch = isinstance(statement, (s.If, s.Switch, s.While))
        if not is_branch and len(runs) == 1 and all(touched.isdisjoint(gate.qubits) for gate in runs[0]):
            return True
        if not self._outline.is_plain(statement) or isinstance(statement, s.Switch):
            return False
        body = statement.body + statement.otherwise if isinstance(statement, s.If) else None
        for mark, gates in zip(self._marks(Slot(slot.block, slot.start, slot.start)), runs, strict=False):
            others = mark.written(slot) if body is None else mark.gates(body)
            if others is None or not all(self._commute(gate, other) for gate in gates for other in others):
                return False
        return True

    def _commute(self, first: Gate, second: Gate) -> bool:
        if (first, second) not in self._commuting:
            self._commuting[first, second] = commute(first, second)
        return self._commuting[first, second]


def commute(first: Gate, second: Gate) -> bool:
    """Up to a global phase. False also for a pair that is too wide to tell."""
    moving = [set() if gate.unitary.is_diagonal else set(gate.targets) for gate in (first, second)]
    if moving[0].isdisjoint(second.qubits) and moving[1].isdisjoint(first.qubits):
        return True
    is_small = len({*first.qubits, *second.qubits}) <= _COMPARED_QUBITS
    return is_small and same_effect([first, second], [second, first])
