"""Which element of a register a subscript picks, as far as the text and a loop's turn show."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.conversion import convert
from qdebug.language.program.evaluation import FAILURES, Evaluator
from qdebug.language.program.program import all_nodes
from qdebug.language.program.values import Value
from qdebug.language.source.diagnostics import InputError

if TYPE_CHECKING:
    from qdebug.runtime.interpreter import Execution


class Indices(Evaluator):
    """Works subscripts out from literals and from the names in `known`, and from nothing else."""

    def __init__(self, known: Mapping[str, Value]) -> None:
        self._known = known

    def element(self, reference: e.Reference) -> int | None:
        """None if it could be any."""
        if len(reference.subscripts) != 1 or len(reference.subscripts[0]) != 1:
            return None
        try:
            index = self.integer(reference.subscripts[0][0])
        except InputError:
            return None
        return index if index >= 0 else None

    def read(self, reference: e.Reference) -> Value:
        if reference.name not in self._known:
            raise _unknown(reference)
        return self.subscripted(self._known[reference.name], reference)

    def measure(self, node: e.Measure) -> Value:
        raise _unknown(node)

    def call(self, node: e.Call) -> Value:
        raise _unknown(node)


def indices_by_turn(run: Execution, loop: s.For, values: range) -> list[Indices] | None:
    """For each turn of a top-level loop; None if its variable could have another value somewhere in the body."""
    nodes = [node for statement in loop.body for node in all_nodes(statement)]
    unsure = {node.name for node in nodes if isinstance(node, (s.Named, s.Parameter))}
    unsure |= {node.target.name for node in nodes if isinstance(node, s.Assignment)}
    unsure |= {part.name for node in nodes if isinstance(node, s.Alias) for part in node.parts}
    name, spec = loop.variable.name, loop.variable.type
    if name in unsure:
        return None
    known = {key: each.value for key, each in run.stack[0].variables.items() if each.constant and key not in unsure}
    try:
        kind = spec and run.global_reader.resolve_type(spec)
        return [Indices(known | {name: convert(value, kind) if kind else value}) for value in values]
    except (InputError, *FAILURES):
        return None


def _unknown(node: e.Expression) -> InputError:
    return InputError("not-constant", "this is known only when the program runs", node.span)
