"""The earliest place at which an assertion means the same."""

from __future__ import annotations

from collections.abc import Iterator

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.judging import make_claim
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes
from qdebug.language.qasm.assertions.part import PartRole
from qdebug.repair.outline import Outline
from qdebug.runtime.explorer import NEGLIGIBLE, Explorer, Path
from qdebug.runtime.options import Options
from qdebug.runtime.relevance import Relevance
from qdebug.runtime.state.correlations import DisjointSets
from qdebug.runtime.trace import Collapse, GateEvent, Operation, events_backwards


class Mover(Explorer):
    """Follows every path, and then tells how far each assertion can go up its block."""

    def __init__(self, program: Program, options: Options) -> None:
        super().__init__(program, options)
        self._outline, self._last = Outline(program), Relevance(program).last_assertion
        # For each assertion that has run, the statements of its block that it depended on in some execution.
        self._barriers: dict[s.Assertion, set[s.Statement]] = {}

    def follow(self, path: Path) -> None:
        run = path.execution
        while run.top_index <= self._last and (statement := run.statement) is not None:
            if type(statement) is s.Assertion and not run.frame.inverted:
                self._look_back(path, statement)
            run.step()

    def earliest(self, assertion: s.Assertion) -> int:
        """The index in its block that it could have. Assertions and declarations alone are no reason to move."""
        block, index = self._outline.places[assertion]
        # A contract says the same wherever it stands.
        if assertion.parts_in(PartRole.CIRCUIT) or assertion not in self._barriers or self.covered < 1 - NEGLIGIBLE:
            return index
        names = {node.name for node in self._nodes(assertion) if isinstance(node, (e.Reference, e.Call))}
        earliest = index
        for place in reversed(range(index)):
            statement = block.body[place]
            foreign = statement.span.source is not assertion.span.source or isinstance(statement, s.Include)
            if foreign or statement in self._barriers[assertion] or self._blocks(statement, names):
                break
            if not isinstance(statement, (s.Assertion, s.Named, s.Directive, s.Idle)):
                earliest = place
        return earliest

    def _nodes(self, statement: s.Statement) -> Iterator[e.Node]:
        return (node for root in (statement, *self.program.callees(statement)) for node in all_nodes(root))

    def _blocks(self, statement: s.Statement, names: set[str]) -> bool:
        """Whether it gives a name its meaning or its value, or can keep the assertion from running."""
        if isinstance(statement, s.Named) and statement.name in names:
            return True
        if isinstance(statement, (s.GateDefinition, s.Subroutine)):
            return False
        for node in self._nodes(statement):
            if isinstance(node, s.Jump) or (isinstance(node, s.Assignment) and node.target.name in names):
                return True
            # What a branch would do on another input is not known, so it is judged by the names that it uses.
            if isinstance(node, (s.If, s.Switch, s.While)) and self._mentions(node, names):
                return True
            if isinstance(node, s.Alias) or (isinstance(node, e.TypeSpec) and node.mutable):
                return True
        return any(isinstance(node, s.Return) for node in all_nodes(statement))

    def _mentions(self, statement: s.Statement, names: set[str]) -> bool:
        return any(isinstance(node, e.Reference) and node.name in names for node in self._nodes(statement))

    def _look_back(self, path: Path, assertion: s.Assertion) -> None:
        """Finds the last operation that the assertion depends on, if that is in its own block."""
        run = path.execution
        claim = make_claim(run, assertion)
        barriers, block = self._barriers.setdefault(assertion, set()), self._outline.places[assertion][0]
        for event in events_backwards(run.state.last_event):
            if isinstance(event, Operation) and _matters(event, claim):
                statement, frame = event.statement, event.frame
                while frame is not run.frame and frame.caller and frame.site:
                    statement, frame = frame.site, frame.caller
                inner = self._outline.places.get(statement, (None, 0))[0]
                while inner and inner is not block and inner.owner:
                    statement, inner = inner.owner, inner.outer
                barriers.add(statement)
                return


def _matters(operation: Operation, claim: Claim) -> bool:
    targets = set(claim.involved)
    if isinstance(operation, Collapse):
        return _shares_a_past(operation, targets)
    assert isinstance(operation, GateEvent)
    return not targets.isdisjoint(operation.qubits) and not claim.is_kept_by(operation.gate)


def _shares_a_past(collapse: Collapse, targets: set[int]) -> bool:
    """Measuring a qubit that gates have linked with a target, however indirectly, can change that target."""
    sets = DisjointSets()
    for event in events_backwards(collapse):
        if isinstance(event, Operation):
            for qubit in event.qubits[1:]:
                sets.join(event.qubits[0], qubit)
    return sets.find(collapse.qubits[0]) in map(sets.find, targets)
