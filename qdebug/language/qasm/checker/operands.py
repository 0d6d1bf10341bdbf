"""Qubit operands: their kind, their sizes and their overlaps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import repeat

from qdebug.language.program import expressions as e
from qdebug.language.program.program import all_nodes
from qdebug.language.program.statements import GateDefinition
from qdebug.language.program.values import Qubits
from qdebug.language.qasm.checker.context import Context
from qdebug.language.qasm.checker.expressions import ExpressionChecker
from qdebug.language.qasm.checker.facts import is_kind, width_of
from qdebug.language.qasm.findings import quoted
from qdebug.language.qasm.symbols import Fact
from qdebug.language.source.prose import counted, listed

# An expression with what is known of its qubits.
Operand = tuple[e.Expression, Fact | None]


def numbers(fact: Fact | None) -> Sequence[int]:
    """The checker's numbers for the qubits; none where they depend on a variable."""
    return fact.value.indices if fact and isinstance(fact.value, Qubits) else ()


def plain_index(reference: e.Reference, length: int) -> int | None:
    """Which one item of a register the reference names, if that shows at a glance."""
    subscripts = reference.subscripts
    if not subscripts:
        return 0 if length == 1 else None
    entry = subscripts[0][0]
    if len(subscripts) == 1 == len(subscripts[0]) and type(entry) is e.Literal and type(entry.value) is int:
        return entry.value if entry.value < length else None
    return None


class OperandChecker:
    def __init__(self, context: Context, expressions: ExpressionChecker) -> None:
        self.context, self.expressions = context, expressions
        self._known_plain: set[tuple[e.Reference, ...]] = set()

    def are_plain_qubits(self, operands: tuple[e.Reference, ...]) -> bool:
        """Whether it shows at a glance that these are different single qubits, such as `q[3]`, at the top level."""
        if self.context.place.depth or self.context.symbols:
            return False
        if operands in self._known_plain:
            return True
        used = set()
        for operand in operands:
            register = self.context.global_qubits.get(operand.name, ())
            index = plain_index(operand, len(register))
            if index is None:
                return False
            used.add(register[index])
        if len(used) < len(operands):
            return False
        self._known_plain.add(operands)
        return True

    def qubits(self, reference: e.Reference) -> Fact | None:
        symbol, gate = self.context.visible.get(reference.name), self.context.place.definition
        if reference.subscripts and symbol and isinstance(gate, GateDefinition) and symbol.node in gate.qubits:
            self.context.note_use(reference.name_span, symbol)
            message = f"`{symbol.name}` is one qubit, so it cannot be indexed"
            self.context.error(
                "type-mismatch", message, reference.span, "a gate takes single qubits; a `def` can take a register"
            )
            return None
        fact = self.expressions.fact(reference)
        if fact is None or is_kind(fact, "qubit"):
            return fact
        message = f"expected a qubit, but {quoted(reference.span.text)} is `{fact.type}`"
        self.context.error("type-mismatch", message, reference.span)
        return None

    def operand(self, reference: e.Reference) -> Fact | None:
        """Qubits that are acted on: in a gate, those must be its own."""
        fact, gate = self.qubits(reference), self.context.place.definition
        if fact and isinstance(gate, GateDefinition) and not self.context.place.in_expected_state:
            symbol = self.context.visible[reference.name]
            if self.context.depth_of[symbol] == 0:
                own = listed([f"`{qubit.name}`" for qubit in gate.qubits])
                message = f"the gate `{gate.name}` can act only on its own qubits ({own}), not on `{symbol.name}`"
                self.context.error("not-in-scope", message, reference.span)
                return None
        return fact

    def check_broadcast(self, operands: Sequence[Operand]) -> None:
        """Registers pair up qubit by qubit, and a single qubit goes with each."""
        sized = [(node, width) for node, fact in operands if (width := width_of(fact)) is not None and width != 1]
        for node, width in sized:
            if width != sized[0][1]:
                first = f"{quoted(sized[0][0].span.text)} has {counted(sized[0][1], 'qubit')}"
                message = (
                    f"registers in one gate must have the same size: {first}, but {quoted(node.span.text)} has {width}"
                )
                self.context.error("size-mismatch", message, node.span)
                return
        if self._repeats_text(operands):
            return
        nodes = [node for node, fact in operands if numbers(fact)]
        groups = [numbers(fact) for _, fact in operands if numbers(fact)]
        for round_ in _rounds_that_may_clash(groups):
            if self._report_repeat(zip(nodes, round_, strict=True)):
                return

    def check_distinct(self, operands: Sequence[Operand]) -> None:
        """No qubit may be in two of them, or twice in one."""
        groups = [numbers(fact) for _, fact in operands]
        whole_registers = {group.start for group in groups if isinstance(group, range)}
        if len(whole_registers) < len(groups) and not self._repeats_text(operands):
            self._report_repeat((node, qubit) for node, fact in operands for qubit in numbers(fact))

    def _report_repeat(self, uses: Iterable[tuple[e.Expression, int]]) -> bool:
        seen = set()
        for node, qubit in uses:
            if qubit in seen:
                self._repeated(self.context.qubit_name(qubit), node)
                return True
            seen.add(qubit)
        return False

    def _repeats_text(self, operands: Sequence[Operand]) -> bool:
        """`q[i]` is `q[i]`, whatever `i` is."""
        seen = set()
        for node, fact in operands:
            if fact and fact.value is None:
                if node.span.text in seen and not any(
                    isinstance(each, (e.Call, e.Measure)) for each in all_nodes(node)
                ):
                    self._repeated(node.span.text, node)
                    return True
                seen.add(node.span.text)
        return False

    def _repeated(self, name: str, node: e.Expression) -> None:
        self.context.error(
            "repeated-operand", f"{quoted(name)} is used twice here; the qubits must all differ", node.span
        )


def _rounds_that_may_clash(groups: list[Sequence[int]]) -> Iterable[Sequence[int]]:
    """The operands of each application of a gate. Whole registers are not walked through, as they may be huge."""
    registers = [group for group in groups if len(group) > 1]
    if not all(isinstance(group, range) for group in registers):
        return zip(*(group if len(group) > 1 else repeat(group[0]) for group in groups), strict=False)
    singles = [group[0] for group in groups if len(group) == 1]
    places = {0, *(qubit - group[0] for group in registers for qubit in singles if qubit in group)}
    return ([group[place if len(group) > 1 else 0] for group in groups] for place in sorted(places))
