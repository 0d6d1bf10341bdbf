"""All the edits of one program that are worth trying, by the place where they go, and the statements to insert."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice, permutations

from qdebug.language.program import statements as s
from qdebug.repair.outline import Outline, Slot
from qdebug.repair.propose.candidates import COSTS, Candidate
from qdebug.repair.propose.edits import Edit, InsertReset
from qdebug.repair.propose.rewrites import FEW_STATEMENTS, Focus, Rewriter
from qdebug.repair.propose.vocabulary import Head, Vocabulary
from qdebug.repair.recording import FailingPath, GapMark, PassedGap
from qdebug.repair.scope import NamesInScope, is_constant
from qdebug.repair.text.openqasm import head_of, is_braced
from qdebug.repair.text.rendering import render

# What it costs more if the angles are solved for, if an own gate goes in a block, if the operands are not neighbours,
# and if a condition tests for 0.
_SOLVED, _NESTED, _APART, _NEGATED = 0.2, 0.3, 0.02, 0.1
# A failure on only some paths speaks for an edit of the corrections.
_BY_CHANCE = 0.45
_CORRECTIONS = ("x", "z", "y")
_MOST_ORDERS = 400
# Up to this many qubits, every order of operands is tried.
_SMALL_GATE = 3

# A statement, its qubits, and whether it is a broadcast of a gate that the block never broadcasts.
WideStatement = tuple[Head, Sequence[str], list[int], bool]


class Tier(Enum):
    """Insertions in the order in which they are tried. Each tier has many more than the one before."""

    ONE_QUBIT = auto()
    SEVERAL_QUBITS = auto()
    WITH_ANGLES = auto()


class Proposer:
    """Gives the rewrites and the insertions at each gap of a failing path."""

    def __init__(self, path: FailingPath) -> None:
        self.outline, self.path = path.outline, path
        top = (step for step in path.steps if isinstance(step, GapMark) and step.block.owner is None)
        self.vocabulary = Vocabulary(path.outline, next(top))
        self._names: dict[object, NamesInScope] = {}
        self._wide: dict[object, list[WideStatement]] = {}

    def names(self, mark: GapMark) -> NamesInScope:
        if mark.scope not in self._names:
            self._names[mark.scope] = NamesInScope(mark, self.outline)
        return self._names[mark.scope]

    def inserter(self, mark: GapMark) -> Inserter:
        return Inserter(self.outline, self.vocabulary, self.names(mark), mark.gap, self.path.fails_by_chance)

    def is_screenable(self, candidate: Candidate) -> bool:
        """Whether it only exchanges gates for gates, so that its effect is known without running its text."""
        resets = isinstance(candidate.edit, InsertReset)
        return not resets and all(map(self.outline.is_plain, candidate.slot.statements))

    def rewrites(self, site: PassedGap, focus: Focus) -> Iterator[Candidate]:
        """Changes to the statement that runs next, and the insertions that are too few to need matching."""
        mark = site.mark
        if slot := mark.statement:
            is_conditional = isinstance(slot.statements[0], s.If) or isinstance(mark.block.owner, s.If)
            for candidate in Rewriter(self.outline, self.vocabulary, self.names(mark), mark, slot, focus).candidates():
                if not self._is_allowed(candidate):
                    continue
                if self.path.fails_by_chance and (is_conditional or candidate.kind == "add-condition"):
                    candidate.cost -= _BY_CHANCE
                yield candidate
        if self.has_room(mark.gap):
            inserter = self.inserter(mark)
            key = mark.block, tuple(inserter.names.variables)
            if key not in self._wide:
                self._wide[key] = inserter.wide_statements()
            yield from inserter.wide(focus, site.stirred, self._wide[key])
            if not self.path.is_unitary:
                yield from inserter.resets(focus, site.stirred)

    def of_tier(
        self, site: PassedGap, tier: Tier, focus: Focus | None = None, among: set[int] | None = None
    ) -> Iterator[Candidate]:
        """The small gates of a tier, on any qubits or on those `among`. The first tier has the rewrites too."""
        focus = focus or site.touches
        if tier is Tier.ONE_QUBIT:
            yield from self.rewrites(site, focus)
        if self.has_room(site.mark.gap):
            yield from self.inserter(site.mark).small(tier, focus, site.stirred, among)

    def has_room(self, gap: Slot) -> bool:
        """Whether a statement can go there. A loop's lone statement is given braces, but that of an `if` is not."""
        if gap.block.owner is None:
            # A test does not run the file's global gates.
            return self.outline.program.entry is None and gap.start <= len(gap.block.body) - len(self.outline.added)
        return not isinstance(gap.block.owner, s.If) or is_braced(gap.block)

    def _is_allowed(self, candidate: Candidate) -> bool:
        """A gate may change places with a protected statement, which keeps its meaning."""
        if any(each in self.outline.added for each in candidate.slot.statements):
            return False
        protected = self.outline.protected.intersection(candidate.slot.statements)
        return not protected or any(isinstance(each, s.GateCall) for each in candidate.slot.statements)


def _tier(head: Head) -> Tier | None:
    if head.angles:
        return Tier.WITH_ANGLES if head.width == 1 or (head.width, head.angles) == (2, 1) else None
    return Tier.ONE_QUBIT if head.width == 1 else Tier.SEVERAL_QUBITS if head.width <= _SMALL_GATE else None


def _are_apart(qubits: list[int]) -> bool:
    return max(qubits) - min(qubits) >= len(qubits)


@dataclass(slots=True)
class Inserter:
    """Proposes the statements that may be missing from one gap."""

    outline: Outline
    vocabulary: Vocabulary
    names: NamesInScope
    gap: Slot
    fails_by_chance: bool

    def gate(self, head: Head, operands: Sequence[str], cases: Sequence[str] = ()) -> Candidate:
        """Inserts a gate, under each of the conditions `cases` if there are any."""
        kind = "add-correction" if cases else "insert"
        cost = COSTS[kind] + head.cost + 0.03 * (head.width - 1)
        if head.angles:
            cost += _SOLVED
        if head.name in self.outline.program.gates and self.gap.block.owner is not None:
            cost += _NESTED
        if _are_apart([self.names.qubits.get(operand, 0) for operand in operands]):
            cost += _APART
        if cases:
            cost += _NEGATED * sum(case.startswith("!") or case.endswith("0") for case in cases)
            cost += 2 * _BY_CHANCE * (head.width - 1)
            if self.fails_by_chance:
                cost -= _BY_CHANCE
        elif self.fails_by_chance and head.width > 1:
            cost += 2 * _BY_CHANCE
        return self._candidate(kind, head.on(operands, cases), cost, (0.0,) * head.angles)

    def _candidate(self, kind: str, edit: Edit, cost: float, start: tuple[float, ...] = ()) -> Candidate:
        return Candidate(kind, self.gap, edit, render(edit, self.gap, self.outline) or (), cost, start)

    def corrections(self, head: Head, operands: Sequence[str]) -> Iterator[Candidate]:
        return (self.gate(head, operands, cases) for cases in self.names.conditions)

    def small(
        self, tier: Tier, focus: Focus, stirred: set[int] | None, among: Container[int] | None
    ) -> Iterator[Candidate]:
        """Every small gate of a tier. One that shares no qubit with `stirred` does the same in the gap above."""
        heads = [head for head in self.vocabulary.heads if _tier(head) is tier]
        for head in heads:
            for operands, qubits in self._orders(head, among):
                if focus(qubits) and (stirred is None or not stirred.isdisjoint(qubits)):
                    yield self.gate(head, operands)
        after_measurement = self.gap.start and not self.outline.is_plain(self.gap.block.body[self.gap.start - 1])
        for head in (head for head in heads if head.name in _CORRECTIONS and not head.like and self.names.conditions):
            for text, qubit in self.names.qubits.items():
                if focus([qubit]) and (stirred is None or after_measurement or qubit in stirred):
                    yield from self.corrections(head, [text])

    def wide(self, focus: Focus, stirred: set[int] | None, known: Sequence[WideStatement]) -> Iterator[Candidate]:
        """Those of the block's `wide_statements`, which are `known`, that could help here."""
        for head, operands, qubits, is_far_fetched in known:
            if is_far_fetched and self.gap.start > FEW_STATEMENTS:
                continue
            if (stirred is None or not stirred.isdisjoint(qubits)) and focus(qubits):
                yield self.gate(head, operands)

    def wide_statements(self) -> list[WideStatement]:
        """A gate on each qubit of a register, a call of a wide gate, or a gate whose angles use variables."""
        calls = (each for each in self.gap.block.body if isinstance(each, s.GateCall) and each.operands)
        broadcast = {call.name for call in calls if call.operands[0].span.text in self.names.registers}
        found = []
        for head, operands in self._wide_statements():
            groups = [self.names.resolve(operand) for operand in operands]
            is_far_fetched = operands[0] in self.names.registers and head.name not in broadcast
            if all(groups):
                found.append((head, operands, [qubit for group in groups for qubit in group], is_far_fetched))
        return found

    def resets(self, focus: Focus, stirred: set[int] | None) -> Iterator[Candidate]:
        """Resets a qubit that has just been measured, or that a loop or a subroutine uses again."""
        body, index = self.gap.block.body, self.gap.start
        if index and self.outline.is_plain(body[index - 1]):
            return
        cost = COSTS["insert"]
        if self.fails_by_chance:
            cost -= _BY_CHANCE + 0.2
        if self.gap.block.owner or index:
            for text, qubit in self.names.qubits.items():
                if focus([qubit]) and (stirred is None or qubit in stirred):
                    yield self._candidate("insert", InsertReset(text), cost)

    def _orders(self, head: Head, among: Container[int] | None) -> Iterator[tuple[list[str], list[int]]]:
        spec = self.outline.built_in(head.name)
        # The order of a built-in gate's controls is immaterial.
        controls = spec.controls if spec and not (head.like and head.like.modifiers) else 0
        named = self.names.qubits.items()
        orders = permutations([each for each in named if among is None or each[1] in among], head.width)
        for chosen in orders if head.width < _SMALL_GATE else islice(orders, _MOST_ORDERS):
            qubits = [qubit for _, qubit in chosen]
            if len(set(qubits)) == len(qubits) and qubits[:controls] == sorted(qubits[:controls]):
                yield [text for text, _ in chosen], qubits

    def _wide_statements(self) -> Iterator[tuple[Head, Sequence[str]]]:
        fixed = [head for head in self.vocabulary.heads if not head.angles]
        registers = {name: qubits for name, qubits in self.names.registers.items() if len(qubits) > 1}
        for head in fixed:
            if head.width <= 2 and head.cost < 0.2:
                sized = permutations(registers, head.width)
                yield from ((head, each) for each in sized if len({len(registers[name]) for name in each}) == 1)
            if head.width > _SMALL_GATE:
                everything = [texts[0] for texts in self.names.by_qubit.values()]
                groups = [everything, *([f"{name}[{k}]" for k in range(len(each))] for name, each in registers.items())]
                yield from ((head, group) for group in groups if len(group) == head.width)
        copies: dict[tuple[str, tuple[str, ...]], s.GateCall] = {}
        for call in (each for each in self.gap.block.body if isinstance(each, s.GateCall) and each.operands):
            operands = tuple(operand.span.text for operand in call.operands)
            if not all(map(is_constant, call.arguments)) and len(operands) == 1:
                copies |= {(head_of(call), (text,)): call for text in self.names.qubits}
            if len(operands) > _SMALL_GATE or not all(map(is_constant, call.arguments)) or ":" in "".join(operands):
                copies[head_of(call), operands] = call
        for (_, operands), call in islice(copies.items(), _MOST_ORDERS):
            if self.outline.is_plain(call):
                yield Head(call.name, len(operands), 0, 0.05, call), operands
