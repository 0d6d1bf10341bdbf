"""The ways to change a statement that is there: its gate, operands, angles, condition or place."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

from qdebug.language.gates import mistakes
from qdebug.language.gates.table import STANDARD_GATES
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import all_nodes, all_statements, assertions_in
from qdebug.language.source.diagnostics import QdebugError
from qdebug.repair.outline import Outline, Slot
from qdebug.repair.propose import edits
from qdebug.repair.propose.candidates import COSTS, Candidate, unknown_angles
from qdebug.repair.propose.edits import Edit
from qdebug.repair.propose.vocabulary import Vocabulary
from qdebug.repair.recording import GapMark
from qdebug.repair.scope import NamesInScope, is_constant
from qdebug.repair.text.openqasm import is_braced
from qdebug.repair.text.rendering import render

# Whether some change to what happens on these qubits alone could help.
Focus = Callable[[Collection[int]], bool]

# Further into a block than this, broadcasts are tried only where the program uses them.
FEW_STATEMENTS = 40
_FACTORS = [mistakes.ANGLE_UNITS[unit] for unit in ("negative", "half angles", "double angles")]

_OPPOSITES = {"+": "-", "-": "+", "*": "/", "/": "*", e.REAL_DIVISION: "*", "==": "!=", "!=": "=="}
_OPPOSITES |= {"&&": "||", "||": "&&", "<": "<=", "<=": "<", ">": ">=", ">=": ">"}


@dataclass(slots=True)
class Rewriter:
    """Proposes changes to the statement that starts at `mark`."""

    outline: Outline
    vocabulary: Vocabulary
    names: NamesInScope
    mark: GapMark
    slot: Slot
    focus: Focus

    @property
    def statement(self) -> s.Statement:
        return self.slot.block.body[self.slot.start]

    def candidates(self) -> Iterator[Candidate]:
        statement = self.statement
        if isinstance(statement, s.GateCall):
            yield from self._of_gate(statement)
        elif isinstance(statement, s.If):
            yield from self._of_condition(statement)
        elif isinstance(statement, s.For):
            yield from self._each("change-range", _variants(statement.values))
        elif isinstance(statement, (s.Declaration, s.Assignment, s.ExpressionStatement, s.Return)) and statement.value:
            yield from self._of_value(statement.value)
        elif isinstance(statement, s.Reset):
            yield from self._operands(statement.operands, ())
        if _is_operation(statement):
            yield from self._moves()

    def _each(
        self, kind: str, changes: Iterable[Edit], extra_cost: float = 0.0, slot: Slot | None = None
    ) -> Iterator[Candidate]:
        slot = slot or self.slot
        for edit in changes:
            if (texts := render(edit, slot, self.outline)) is not None:
                yield Candidate(kind, slot, edit, texts, COSTS[kind] + extra_cost)

    def _qubits(self, statement: s.Statement) -> set[int]:
        """The qubits that it acts on, but for those whose index needs a call or a measurement."""
        found: set[int] = set()
        for inner in all_statements([statement]):
            measured = (node.operand for node in all_nodes(inner) if isinstance(node, e.Measure))
            for operand in inner.operands if isinstance(inner, (s.GateCall, s.Reset)) else measured:
                with suppress(QdebugError):
                    found.update(self.mark.scope.quiet_reader.qubits(operand).indices)
        return found

    def _moves(self) -> Iterator[Candidate]:
        """Deletes the statement, or exchanges it with the one that runs next."""
        statement, (block, index, _) = self.statement, self.slot
        own = self._qubits(statement)
        if is_braced(block) and (not own or self.focus(own)):
            yield from self._each("delete", [mistakes.Delete()], 0 if isinstance(statement, s.GateCall) else 0.3)
        first = index - 1 if self.mark.scope.frame.inverted else index
        pair = Slot(block, first, first + 2)
        if first >= 0 and len(pair.statements) == 2 and all(map(_is_operation, pair.statements)):
            upper, lower = pair.statements
            if upper.span.source is lower.span.source and self.focus(self._qubits(upper) | self._qubits(lower)):
                # A gate on a qubit that has just been measured was most likely meant to come first.
                is_late = isinstance(upper, s.Assignment) and own == self._qubits(lower)
                yield from self._each("exchange-neighbours", [edits.ExchangeNeighbours()], -0.4 if is_late else 0, pair)

    def _of_gate(self, call: s.GateCall) -> Iterator[Candidate]:
        own = self._qubits(call)
        yield from self._operands(call.operands, own)
        others = (text for text, qubit in self.names.qubits.items() if qubit not in own and self.focus([*own, qubit]))
        yield from self._each("add-control", (self._new_control(call, text) for text in others))
        if own and not self.focus(own):
            return
        controls = self._controls(call)
        for order in mistakes.exchanges(len(call.operands)):
            crosses = any(place >= controls for place in order[: max(0, controls)])
            yield from self._each(
                "exchange-control" if crosses else "exchange-operands", [mistakes.ReorderOperands(order)]
            )
        droppable = range(min(controls, len(call.operands) - 1))
        yield from self._each("drop-control", (mistakes.DropControls((place,)) for place in droppable))
        shape = len(call.operands) - self._added_controls(call), len(call.arguments)
        for gate in self.vocabulary.gates:
            if gate.name != call.name and (gate.width, gate.angles) == shape:
                yield from self._each("replace-gate", [edits.ReplaceGate(gate.name)], gate.cost / 2)
        yield from self._modifiers(call)
        for place, argument in enumerate(call.arguments):
            yield from self._number("change-angle", argument, [mistakes.ScaleAngles(k, (place,)) for k in _FACTORS])
        yield from self._each("change-angle", map(mistakes.ReorderAngles, mistakes.exchanges(len(call.arguments))))
        if is_braced(self.slot.block):
            yield from self._each("add-condition", map(edits.AddCondition, self.names.simple_conditions))

    def _operands(self, operands: Sequence[e.Reference], own: Iterable[int]) -> Iterator[Candidate]:
        named: list[tuple[str, tuple[int, ...]]] = [(text, (qubit,)) for text, qubit in self.names.qubits.items()]
        if self.slot.start < FEW_STATEMENTS or not all(operand.subscripts for operand in operands):
            named += self.names.registers.items()
        others = [(text, qubits) for text, qubits in named if self.focus([*own, *qubits])]
        for operand in operands:
            written = operand.span.text
            is_single = len(self.names.resolve(written)) == 1 if others else True
            for text, qubits in others:
                if text != written and (is_single or len(qubits) > 1):
                    is_unlike = (len(qubits) == 1) != is_single or _form(text) != _form(written)
                    yield from self._each("change-operand", [edits.Replace(operand, text)], 0.2 if is_unlike else 0)
            if operand.subscripts and not (is_single and is_constant(operand)):
                yield from self._each("change-operand", _variants(operand))

    def _modifiers(self, call: s.GateCall) -> Iterator[Candidate]:
        changes: list[Edit] = []
        for modifier in call.modifiers:
            if modifier.kind in ("ctrl", "negctrl"):
                changes.append(edits.FlipModifier(modifier))
                continue
            changes.append(edits.DropModifier(modifier))
            if modifier.argument:
                changes += [*_variants(modifier.argument, self.names.numbers), *_scalings(modifier.argument)]
        yield from self._each("change-modifier", changes)
        yield from self._each("change-modifier", [mistakes.Invert()], 0.5 if call.name in STANDARD_GATES else 0)

    def _number(self, kind: str, argument: e.Expression, scalings: Sequence[Edit]) -> Iterator[Candidate]:
        constant = is_constant(argument)
        if not isinstance(argument, e.Literal):
            yield from self._each(kind, [*scalings, *_variants(argument, self.names.numbers)], 0.1 if constant else 0)
        else:
            yield from self._each(kind, scalings, 0.1)
        # A number in place of a variable is rarely what was meant.
        for candidate in self._each(kind, [edits.Replace(argument, *unknown_angles(1))], 0 if constant else 0.8):
            with suppress(QdebugError):
                candidate.start = (self.mark.scope.quiet_reader.real(argument),)
                yield candidate
        if constant:
            yield from self._each(kind, (edits.Replace(argument, name) for name in self.names.numbers))

    def _of_condition(self, statement: s.If) -> Iterator[Candidate]:
        if not self.outline.is_plain(statement):
            return
        condition = statement.condition
        others = [edits.Replace(condition, other) for other in self.names.simple_conditions]
        yield from self._each("change-condition", [*others, *_variants(condition)])
        if isinstance(condition, e.Unary) and condition.operator == "!":
            yield from self._each("change-condition", [edits.DropNegation(condition)])
        if len(statement.body) == 1 and not statement.otherwise:
            yield from self._each("drop-condition", [edits.DropCondition()])

    def _of_value(self, value: e.Expression) -> Iterator[Candidate]:
        statement = self.statement
        if isinstance(value, e.Measure):
            yield from self._operands([value.operand], ())
            if isinstance(statement, s.Assignment):
                yield from self._each("change-operand", _off_by_one(statement.target))
                yield from self._crossed_bits()
        elif isinstance(value, e.Call) and value.name in self.outline.program.subroutines:
            named = [each for each in value.arguments if isinstance(each, e.Reference)]
            yield from self._operands([each for each in named if self.names.resolve(each.span.text)], ())
            orders = mistakes.exchanges(len(value.arguments))
            yield from self._each("exchange-operands", map(mistakes.ReorderOperands, orders))
            for argument in value.arguments:
                if not self.names.resolve(argument.span.text):
                    yield from self._number("change-value", argument, _scalings(argument))
        elif isinstance(statement, s.Declaration) and statement.type.kind in ("float", "angle"):
            yield from self._number("change-value", value, _scalings(value))
        else:
            yield from self._each("change-value", _variants(value))

    def _crossed_bits(self) -> Iterator[Candidate]:
        """Exchanges this measurement's bit with that of each later one in its row, or reverses those of the row."""
        block, start, _ = self.slot
        length = sum(1 for _ in takewhile(_is_measurement, block.body[start : start + FEW_STATEMENTS]))
        orders = [(last, *range(1, last), 0) for last in range(1, length)]
        if length > 3 and not (start and _is_measurement(block.body[start - 1])):
            orders.append(mistakes.backwards(length))
        for order in orders:
            slot = Slot(block, start, start + len(order))
            yield from self._each("exchange-bits", [edits.ReorderBits(order)], slot=slot)

    def _added_controls(self, call: s.GateCall) -> int:
        return sum(self._count(modifier) for modifier in call.modifiers if modifier.kind.endswith("ctrl"))

    def _count(self, modifier: s.Modifier) -> int:
        with suppress(QdebugError):
            return self.mark.scope.quiet_reader.integer(modifier.argument) if modifier.argument else 1
        return 1

    def _controls(self, call: s.GateCall) -> int:
        spec = self.outline.built_in(call.name, len(call.arguments))
        return len(call.operands) - spec.targets if spec else self._added_controls(call)

    def _new_control(self, call: s.GateCall, text: str) -> edits.AddControl:
        """A new control goes among the gate's others in the order of declaration."""
        order = {name: place for place, name in enumerate(self.names.qubits)}
        uniform = len(call.modifiers) + (self._controls(call) > self._added_controls(call)) <= 1
        controls = call.operands[: min(self._controls(call), len(call.operands) - 1)] if uniform else ()
        return edits.AddControl(text, sum(order.get(each.span.text, len(order)) < order[text] for each in controls))


def _scalings(number: e.Expression) -> list[edits.Scale]:
    return [edits.Scale(number, factor) for factor in _FACTORS]


def _form(operand: str) -> str:
    """`q[3]` and `q[4]` have one form, and so have any two plain names; `r[3]` and `q[k]` have others."""
    return re.sub(r"[\d\s+-]", "", operand) if "[" in operand else ""


def _is_measurement(statement: s.Statement) -> bool:
    return isinstance(statement, s.Assignment) and isinstance(statement.value, e.Measure) and not statement.operator


def _is_operation(statement: s.Statement) -> bool:
    """Whether it acts on qubits, and holds no assertion."""
    if isinstance(statement, (s.Assignment, s.ExpressionStatement)):
        return isinstance(statement.value, (e.Measure, e.Call))
    if isinstance(statement, (s.If, s.For)):
        return not assertions_in([statement])
    return isinstance(statement, (s.GateCall, s.Reset))


def _off_by_one(expression: e.Expression) -> Iterator[edits.Shift]:
    """Moves each integer in an expression, and each end of a range, by one."""
    for node in all_nodes(expression):
        if isinstance(node, e.Literal) and type(node.value) is int:
            yield from (edits.Shift(node, 1), edits.Shift(node, -1))
        elif isinstance(node, e.Range):
            for end in (node.start, node.stop):
                if end is not None and not isinstance(end, e.Literal) and _offset(end) is None:
                    yield from (edits.Shift(end, 1), edits.Shift(end, -1))
        elif isinstance(node, e.Binary) and _offset(node) == 1:
            yield edits.Shift(node, -1 if node.operator == "+" else 1)


def _variants(expression: e.Expression, variables: Sequence[str] = ()) -> Iterator[edits.ExpressionEdit]:
    """Changes one operator, integer or name in an expression."""
    yield from _off_by_one(expression)
    for node in all_nodes(expression):
        if isinstance(node, e.Binary) and node.operator in _OPPOSITES:
            yield edits.ReplaceOperator(node, _OPPOSITES[node.operator])
        elif isinstance(node, e.Reference) and node.name in variables and not node.subscripts:
            yield from (edits.Replace(node, other) for other in variables if other != node.name)
            if node is not expression:
                yield from (edits.Shift(node, by, is_inner=True) for by in (1, -1))


def _offset(node: e.Expression) -> object:
    """The literal that it adds or takes away last, if any."""
    if isinstance(node, e.Binary) and node.operator in ("+", "-") and isinstance(node.right, e.Literal):
        return node.right.value
    return None
