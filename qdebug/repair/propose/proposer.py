"""All the edits of one program that are worth trying, by the place where they go."""

from __future__ import annotations

from collections.abc import Iterator

from qdebug.language.program.statements import If
from qdebug.repair.failing_path import Course, Site
from qdebug.repair.outline import Outline
from qdebug.repair.propose.candidates import Candidate
from qdebug.repair.propose.insertions import BY_CHANCE, Inserter, Tier, Wide, has_room
from qdebug.repair.propose.rewrites import Focus, Rewriter
from qdebug.repair.propose.scope import Names
from qdebug.repair.propose.vocabulary import Catalogue
from qdebug.repair.recording import Mark


class Proposer:
    def __init__(self, outline: Outline, course: Course) -> None:
        self.outline, self.course = outline, course
        top = (step for step in course.steps if isinstance(step, Mark) and step.block.owner is None)
        self.catalogue = Catalogue(outline, next(top))
        self._names: dict[object, Names] = {}
        self._wide: dict[object, list[Wide]] = {}

    def names(self, mark: Mark) -> Names:
        if mark.scope not in self._names:
            self._names[mark.scope] = Names(mark, self.outline)
        return self._names[mark.scope]

    def inserter(self, mark: Mark) -> Inserter:
        return Inserter(self.outline, self.catalogue, self.names(mark), mark.gap, self.course.fails_by_chance)

    def is_screenable(self, candidate: Candidate) -> bool:
        """Whether it only exchanges gates for gates, so that its effect is known without running its text."""
        resets = any(text.startswith("reset ") for text in candidate.texts)
        return not resets and all(map(self.outline.is_plain, candidate.slot.statements))

    def rewrites(self, site: Site, focus: Focus | None = None) -> Iterator[Candidate]:
        """Changes to the statement that runs next, and the insertions that are too few to need matching."""
        mark, focus = site.mark, focus or _touching(site)
        if slot := mark.statement:
            is_conditional = isinstance(slot.statements[0], If) or isinstance(mark.block.owner, If)
            for candidate in Rewriter(self.outline, self.catalogue, self.names(mark), mark, slot, focus).candidates():
                if self.course.fails_by_chance and (is_conditional or candidate.kind == "add-condition"):
                    candidate.cost -= BY_CHANCE
                yield candidate
        if has_room(mark.gap):
            inserter = self.inserter(mark)
            key = mark.block, tuple(inserter.names.variables)
            if key not in self._wide:
                self._wide[key] = inserter.wide_statements()
            yield from inserter.wide(focus, site.stirred, self._wide[key])
            if not self.course.is_unitary:
                yield from inserter.resets(focus, site.stirred)

    def insertions(
        self, site: Site, tier: Tier, focus: Focus | None = None, among: set[int] | None = None
    ) -> Iterator[Candidate]:
        """Of small gates, on any qubits or on those `among`."""
        if has_room(site.mark.gap):
            yield from self.inserter(site.mark).small(tier, focus or _touching(site), site.stirred, among)


def _touching(site: Site) -> Focus:
    return lambda qubits: not site.live.isdisjoint(qubits)
