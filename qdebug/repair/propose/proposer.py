"""All the edits of one program that are worth trying, by the place where they go."""

from __future__ import annotations

from collections.abc import Iterator

from qdebug.language.program.statements import GateCall, If
from qdebug.repair.failing_path import FailingPath, PassedGap
from qdebug.repair.outline import Outline, Slot
from qdebug.repair.propose.candidates import Candidate
from qdebug.repair.propose.edits import InsertReset
from qdebug.repair.propose.insertions import BY_CHANCE, Inserter, Tier, Wide
from qdebug.repair.propose.rewrites import Focus, Rewriter
from qdebug.repair.propose.scope import NamesInScope
from qdebug.repair.propose.vocabulary import Vocabulary
from qdebug.repair.recording import GapMark
from qdebug.repair.text.openqasm import is_braced


class Proposer:
    def __init__(self, outline: Outline, path: FailingPath) -> None:
        self.outline, self.path = outline, path
        top = (step for step in path.steps if isinstance(step, GapMark) and step.block.owner is None)
        self.vocabulary = Vocabulary(outline, next(top))
        self._names: dict[object, NamesInScope] = {}
        self._wide: dict[object, list[Wide]] = {}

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

    def rewrites(self, site: PassedGap, focus: Focus | None = None) -> Iterator[Candidate]:
        """Changes to the statement that runs next, and the insertions that are too few to need matching."""
        mark, focus = site.mark, focus or _touching(site)
        if slot := mark.statement:
            is_conditional = isinstance(slot.statements[0], If) or isinstance(mark.block.owner, If)
            for candidate in Rewriter(self.outline, self.vocabulary, self.names(mark), mark, slot, focus).candidates():
                if not self._is_allowed(candidate):
                    continue
                if self.path.fails_by_chance and (is_conditional or candidate.kind == "add-condition"):
                    candidate.cost -= BY_CHANCE
                yield candidate
        if self.has_room(mark.gap):
            inserter = self.inserter(mark)
            key = mark.block, tuple(inserter.names.variables)
            if key not in self._wide:
                self._wide[key] = inserter.wide_statements()
            yield from inserter.wide(focus, site.stirred, self._wide[key])
            if not self.path.is_unitary:
                yield from inserter.resets(focus, site.stirred)

    def insertions(
        self, site: PassedGap, tier: Tier, focus: Focus | None = None, among: set[int] | None = None
    ) -> Iterator[Candidate]:
        """Of small gates, on any qubits or on those `among`."""
        if self.has_room(site.mark.gap):
            yield from self.inserter(site.mark).small(tier, focus or _touching(site), site.stirred, among)

    def of_tier(self, site: PassedGap, tier: Tier, among: set[int] | None = None) -> Iterator[Candidate]:
        """The insertions of a tier. The first tier has the rewrites too."""
        if tier is Tier.ONE_QUBIT:
            yield from self.rewrites(site)
        yield from self.insertions(site, tier, among=among)

    def has_room(self, gap: Slot) -> bool:
        """Whether a statement can go there. A loop's lone statement can be given braces, but that of an `if` is not."""
        if gap.block.owner is None:
            # A test does not run the file's global gates.
            return self.outline.program.entry is None and gap.start <= len(gap.block.body) - len(self.outline.added)
        return not isinstance(gap.block.owner, If) or is_braced(gap.block)

    def _is_allowed(self, candidate: Candidate) -> bool:
        """A gate may change places with a protected statement, which keeps its meaning."""
        if any(each in self.outline.added for each in candidate.slot.statements):
            return False
        protected = self.outline.protected.intersection(candidate.slot.statements)
        return not protected or any(isinstance(each, GateCall) for each in candidate.slot.statements)


def _touching(site: PassedGap) -> Focus:
    return lambda qubits: not site.live.isdisjoint(qubits)
