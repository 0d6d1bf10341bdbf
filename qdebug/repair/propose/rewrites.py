"""The ways to change a statement that is there."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

from qdebug.language.gates.table import STANDARD_GATES, lookup
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import all_nodes, all_statements
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.text import Span
from qdebug.repair.outline import Outline, Slot
from qdebug.repair.propose.candidates import Candidate, quoted
from qdebug.repair.propose.expressions import off_by_one, rescaled, variants
from qdebug.repair.propose.scope import Scope, is_constant
from qdebug.repair.propose.vocabulary import Vocabulary
from qdebug.repair.recording import UNKNOWN, Mark
from qdebug.repair.text.edits import TextEdit, spliced
from qdebug.repair.text.layout import is_braced

# Whether some change to what happens on these qubits alone could help.
Focus = Callable[[Iterable[int]], bool]

_KINDS = {
    "exchange-control": (0.9, "exchange control and target"),
    "exchange-operands": (1.0, "exchange two operands"),
    "change-angle": (1.0, "change an angle"),
    "change-condition": (1.0, "change the condition"),
    "change-range": (1.0, "change the loop's range"),
    "replace-gate": (1.05, "replace the gate"),
    "change-operand": (1.15, "change an operand"),
    "add-control": (1.15, "add a control"),
    "drop-control": (1.25, "drop a control"),
    "change-modifier": (1.15, "change a modifier"),
    "change-value": (1.2, "change a value"),
    "add-condition": (1.0, "add a condition"),
    "drop-condition": (1.4, "drop the condition"),
}
# Further into a block than this, broadcasts are tried only where the program uses them.
FEW_STATEMENTS = 40
_DELETE, _REORDER = 1.3, 1.2


@dataclass(slots=True)
class Rewriter:
    """Proposes changes to the statement that starts at `mark`."""

    outline: Outline
    vocabulary: Vocabulary
    names: Scope
    mark: Mark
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
            yield from self._each("change-range", variants(statement.values))
        elif isinstance(statement, (s.Declaration, s.Assignment, s.ExpressionStatement, s.Return)) and statement.value:
            yield from self._of_value(statement.value)
        elif isinstance(statement, s.Reset):
            yield from self._operands(statement.operands, ())
        if _is_operation(statement):
            yield from self._moves()

    def changed(self, kind: str, edits: Iterable[TextEdit], cost: float = 0.0) -> Candidate:
        span = self.statement.span
        text = spliced(span, edits)
        before, after = (each.partition("{")[0] if "{" in span.text else each for each in (span.text, text))
        description = f"{_KINDS[kind][1]}: {quoted(before)} becomes {quoted(after)}"
        return Candidate(kind, self.slot, (text,), description, _KINDS[kind][0] + cost)

    def _each(self, kind: str, edits: Iterable[TextEdit], cost: float = 0.0) -> Iterator[Candidate]:
        return (self.changed(kind, [edit], cost) for edit in edits)

    def _qubits(self, statement: s.Statement) -> set[int]:
        found: set[int] = set()
        for inner in all_statements([statement]):
            measured = (node.operand for node in all_nodes(inner) if isinstance(node, e.Measure))
            for operand in inner.operands if isinstance(inner, (s.GateCall, s.Reset)) else measured:
                with suppress(QdebugError):
                    found.update(self.mark.scope.qubit_numbers(operand))
        return found

    def _moves(self) -> Iterator[Candidate]:
        """Deleting the statement, and exchanging it with the one that runs next."""
        statement, (block, index, _) = self.statement, self.slot
        own = self._qubits(statement)
        if is_braced(block) and (not own or self.focus(own)):
            cost = _DELETE + 0.3 * (not isinstance(statement, s.GateCall))
            yield Candidate("delete", self.slot, (), f"delete {quoted(statement.span.text)}", cost)
        first = index - self.mark.scope.frame.inverted
        pair = Slot(block, first, first + 2)
        if first >= 0 and len(pair.statements) == 2 and all(map(_is_operation, pair.statements)):
            upper, lower = pair.statements
            if upper.span.source is lower.span.source and self.focus(self._qubits(upper) | self._qubits(lower)):
                description = f"exchange {quoted(upper.span.text)} with the {quoted(lower.span.text)} after it"
                # A gate on a qubit that has just been measured was most likely meant to come first.
                cost = _REORDER - 0.4 * (isinstance(upper, s.Assignment) and own == self._qubits(lower))
                yield Candidate("exchange-neighbours", pair, (lower.span.text, upper.span.text), description, cost)

    def _of_gate(self, call: s.GateCall) -> Iterator[Candidate]:
        own = self._qubits(call)
        yield from self._operands(call.operands, own)
        for text, qubit in self.names.qubits.items():
            if qubit not in own and self.focus([*own, qubit]) and (edits := self._with_controls(call, 1)):
                yield self.changed("add-control", [*edits, self._new_control(call, text)])
        if own and not self.focus(own):
            return
        controls = self._controls(call)
        for (i, first), (j, second) in combinations(enumerate(call.operands), 2):
            edits = [TextEdit(first.span, second.span.text), TextEdit(second.span, first.span.text)]
            yield self.changed("exchange-control" if i < controls <= j else "exchange-operands", edits)
        for k, operand in enumerate(call.operands[: min(controls, len(call.operands) - 1)]):
            if edits := self._with_controls(call, -1):
                gone = Span(call.span.source, operand.span.start, call.operands[k + 1].span.start)
                yield self.changed("drop-control", [*edits, TextEdit(gone, "")])
        yield from self._other_gates(call)
        yield from self._modifiers(call)
        for argument in call.arguments:
            yield from self._angle("change-angle", argument)
        for one, other in combinations(call.arguments, 2):
            yield self.changed(
                "change-angle", [TextEdit(one.span, other.span.text), TextEdit(other.span, one.span.text)]
            )
        for cases in self.names.conditions if is_braced(self.slot.block) else ():
            if len(cases) == 1:
                yield self.changed(
                    "add-condition", [TextEdit(call.span, self.outline.conditional(cases[0], call.span.text))]
                )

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
                    unlike = (len(qubits) == 1) != is_single or _form(text) != _form(written)
                    yield self.changed("change-operand", [TextEdit(operand.span, text)], 0.2 * unlike)
            if operand.subscripts and not (is_single and is_constant(operand)):
                yield from self._each("change-operand", variants(operand))

    def _other_gates(self, call: s.GateCall) -> Iterator[Candidate]:
        width = len(call.operands) - self._added_controls(call)
        for head in self.vocabulary.gates:
            if head.name != call.name and (head.width, head.angles) == (width, len(call.arguments)):
                yield self.changed("replace-gate", [TextEdit(call.name_span, head.name)], head.cost / 2)

    def _modifiers(self, call: s.GateCall) -> Iterator[Candidate]:
        source = call.span.source
        for modifier, following in zip(
            call.modifiers, [*(m.span for m in call.modifiers[1:]), call.name_span], strict=False
        ):
            word = Span(source, modifier.span.start, modifier.span.start + len(modifier.kind))
            if modifier.kind in ("ctrl", "negctrl"):
                yield self.changed(
                    "change-modifier", [TextEdit(word, "negctrl" if modifier.kind == "ctrl" else "ctrl")]
                )
                continue
            yield self.changed("change-modifier", [TextEdit(Span(source, word.start, following.start), "")])
            if modifier.argument:
                edits = [*variants(modifier.argument, self.names.numbers), *rescaled(modifier.argument)]
                yield from self._each("change-modifier", edits)
        if self.outline.program.version == 3:
            start = Span(source, call.span.start, call.span.start)
            yield self.changed("change-modifier", [TextEdit(start, "inv @ ")], 0.5 * (call.name in STANDARD_GATES))

    def _angle(self, kind: str, argument: e.Expression) -> Iterator[Candidate]:
        constant = is_constant(argument)
        if not isinstance(argument, e.Literal):
            edits = [*rescaled(argument), *variants(argument, self.names.numbers)]
            yield from self._each(kind, edits, 0.1 * constant)
        with suppress(QdebugError):
            # A number in place of a variable is rarely what was meant.
            candidate = self.changed(kind, [TextEdit(argument.span, f"{UNKNOWN}0")], 0 if constant else 0.8)
            candidate.start = (self.mark.scope.quiet_reader.real(argument),)
            yield candidate
        if constant:
            yield from self._each(kind, (TextEdit(argument.span, name) for name in self.names.numbers))

    def _of_condition(self, statement: s.If) -> Iterator[Candidate]:
        if not self.outline.is_plain(statement):
            return
        condition = statement.condition
        others = [TextEdit(condition.span, cases[0]) for cases in self.names.conditions if len(cases) == 1]
        yield from self._each("change-condition", [*others, *variants(condition)])
        if isinstance(condition, e.Unary) and condition.operator == "!":
            yield self.changed("change-condition", [TextEdit(condition.span, condition.span.text[1:])])
        if len(statement.body) == 1 and not statement.otherwise:
            yield self.changed("drop-condition", [TextEdit(statement.span, statement.body[0].span.text)])

    def _of_value(self, value: e.Expression) -> Iterator[Candidate]:
        statement = self.statement
        if isinstance(value, e.Measure):
            yield from self._operands([value.operand], ())
            if isinstance(statement, s.Assignment):
                yield from self._each("change-operand", off_by_one(statement.target))
        elif isinstance(value, e.Call) and value.name in self.outline.program.subroutines:
            named = [each for each in value.arguments if isinstance(each, e.Reference)]
            yield from self._operands([each for each in named if self.names.resolve(each.span.text)], ())
            for one, other in combinations(value.arguments, 2):
                edits = [TextEdit(one.span, other.span.text), TextEdit(other.span, one.span.text)]
                yield self.changed("exchange-operands", edits)
            for argument in value.arguments:
                if not self.names.resolve(argument.span.text):
                    yield from self._angle("change-value", argument)
        elif isinstance(statement, s.Declaration) and statement.type.kind in ("float", "angle"):
            yield from self._angle("change-value", value)
        else:
            yield from self._each("change-value", variants(value))

    def _added_controls(self, call: s.GateCall) -> int:
        return sum(self._count(modifier) for modifier in call.modifiers if modifier.kind.endswith("ctrl"))

    def _count(self, modifier: s.Modifier) -> int:
        with suppress(QdebugError):
            return self.mark.scope.quiet_reader.integer(modifier.argument) if modifier.argument else 1
        return 1

    def _controls(self, call: s.GateCall) -> int:
        program = self.outline.program
        spec = None if call.name in program.gates else lookup(call.name, program.version, len(call.arguments))
        return len(call.operands) - spec.targets if spec else self._added_controls(call)

    def _new_control(self, call: s.GateCall, text: str) -> TextEdit:
        """Among the gate's other controls, it goes in the order of declaration."""
        order = {name: place for place, name in enumerate(self.names.qubits)}
        uniform = len(call.modifiers) + (self._controls(call) > self._added_controls(call)) <= 1
        controls = call.operands[: min(self._controls(call), len(call.operands) - 1)] if uniform else ()
        place = sum(order.get(each.span.text, len(order)) < order[text] for each in controls)
        start = call.operands[place].span.start if call.operands else call.span.end - 1
        return TextEdit(Span(call.span.source, start, start), text + self.outline.comma)

    def _with_controls(self, call: s.GateCall, more: int) -> list[TextEdit]:
        """The edit to a gate's name or modifiers that gives it one control more or fewer; none if there is no way."""
        program, first = self.outline.program, call.modifiers[0] if call.modifiers else None
        if first and first.kind.endswith("ctrl"):
            count = self._count(first) + more
            if count == 0:
                following = call.modifiers[1].span if call.modifiers[1:] else call.name_span
                return [TextEdit(Span(first.span.source, first.span.start, following.start), "")]
            return [TextEdit(first.span, first.kind + (f"({count})" if count > 1 else ""))]
        spec = None if call.name in program.gates else lookup(call.name, program.version, len(call.arguments))
        if spec and spec.variadic:
            return [TextEdit(call.name_span, call.name)]
        wanted = spec and (spec.base, spec.controls + more)
        known = [*self.outline.gate_counts, "c" + call.name, call.name.removeprefix("c"), *STANDARD_GATES]
        for name in known if spec else ():
            other = lookup(name, program.version, len(call.arguments))
            portable = name in STANDARD_GATES or name in self.outline.gate_counts or program.version == 2
            if other and not other.variadic and (other.base, other.controls) == wanted and portable:
                return [TextEdit(call.name_span, name)]
        start = Span(call.span.source, call.span.start, call.span.start)
        return [TextEdit(start, "ctrl @ ")] if more > 0 and program.version == 3 else []


def _form(operand: str) -> str:
    """`q[3]` and `q[4]` have one form, and so have any two plain names; `r[3]` and `q[k]` have others."""
    return re.sub(r"[\d\s+-]", "", operand) if "[" in operand else ""


def _is_operation(statement: s.Statement) -> bool:
    """Whether it acts on qubits, and holds no assertion."""
    if isinstance(statement, (s.Assignment, s.ExpressionStatement)):
        return isinstance(statement.value, (e.Measure, e.Call))
    if isinstance(statement, (s.If, s.For)):
        return not any(isinstance(inner, s.Assertion) for inner in all_statements([statement]))
    return isinstance(statement, (s.GateCall, s.Reset))
