"""The type of each expression, its value where that is constant, and the qubits of operands.

None stands for a fact that is unknown, and for an expression whose fault has been reported.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import repeat
from typing import TypeVar, TypeVarTuple

from qdebug.language.program import expressions as e
from qdebug.language.program.evaluation import FAILURES, placed
from qdebug.language.program.indexing import Selector
from qdebug.language.program.operators import binary, unary
from qdebug.language.program.program import all_nodes
from qdebug.language.program.statements import GateDefinition
from qdebug.language.program.values import CONSTANTS, Qubits, Type, Value, as_bool, as_integer, as_real
from qdebug.language.qasm.checker.context import Context
from qdebug.language.qasm.checker.facts import (
    Fact,
    Folded,
    applied,
    converted,
    exactly,
    is_kind,
    literal_fact,
    selected,
    some,
    width_of,
)
from qdebug.language.source.diagnostics import Diagnostic, InputError
from qdebug.language.source.prose import counted, listed, quoted
from qdebug.language.source.text import Span

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
# An expression with what is known of its qubits.
Operand = tuple[e.Expression, Fact | None]


class ExpressionChecker:
    """Works out what is known of each expression. `action` checks a call, a measurement or a `durationof`."""

    def __init__(self, context: Context, action: Callable[[e.Call | e.Measure | e.DurationOf], Fact | None]) -> None:
        self.context, self.action = context, action
        self._wants_integer = False

    def attempt(self, span: Span, compute: Callable[[*Ts], T], *arguments: *Ts) -> T | None:
        """The result, or None after reporting at `span` why there is none."""
        try:
            return compute(*arguments)
        except FAILURES as error:
            self.context.report(placed(error, span).diagnostics[0])
        except InputError as error:
            self.context.report(error.diagnostics[0])
        return None

    def fact(self, node: e.Expression) -> Fact | None:
        if isinstance(node, e.Literal):
            return literal_fact(node.value)
        if isinstance(node, e.Reference):
            return self._reference(node)
        if isinstance(node, e.Binary):
            return self._chain(node)
        if isinstance(node, e.Unary):
            operand = self.classical(node.operand)
            return self.attempt(node.span, applied, partial(unary, node.operator), operand)
        if isinstance(node, e.Cast):
            return self.value_as(node.operand, self.resolve_type(node.type))
        if isinstance(node, e.Subscripted):
            return self._subscripted(self.fact(node.base), node.subscript, node.base.span.text, node.span)
        if isinstance(node, (e.Call, e.Measure, e.DurationOf)):
            return self.action(node)
        assert isinstance(node, e.Braces)
        values = _values([self.fact(item) for item in node.items])
        return some("array") if values is None else exactly(values)

    def classical(self, node: e.Expression) -> Fact | None:
        return self._not_qubits(node, self.fact(node))

    def _not_qubits(self, node: e.Expression, fact: Fact | None) -> Fact | None:
        if fact is None or fact.type.kind != "qubit":
            return fact
        message = f"{quoted(node.span.text)} is quantum, so it has no classical value"
        self.context.error("type-mismatch", message, node.span, "measure it into a bit, and use the bit")
        return None

    def _used_as(self, node: e.Expression, use: Callable[[Value], Value], what: str) -> Value | None:
        fact = self.classical(node)
        if fact is not None and fact.type.kind == "array":
            self.context.error("type-mismatch", f"expected {what}, but this is an array", node.span)
            return None
        result = self.attempt(node.span, applied, use, fact)
        return result.value if result else None

    def integer(self, node: e.Expression) -> int | None:
        if type(node) is e.Literal and type(node.value) is int:
            return node.value
        outer, self._wants_integer = self._wants_integer, True
        value = self._used_as(node, as_integer, "an integer")
        self._wants_integer = outer
        return value if isinstance(value, int) else None

    def constant(self, node: e.Expression, what: str) -> int | None:
        """An integer that must be known before the program runs."""
        value = self.integer(node)
        if value is None:
            self.require_constant(node, f"{what} must be constant")
        return value

    def require_constant(self, value: e.Expression, rule: str) -> None:
        """Reports the first part of a value that is known only when the program runs."""
        nodes = list(all_nodes(value))
        sized = {
            each.arguments[0] for each in nodes if isinstance(each, e.Call) and each.name == "sizeof" and each.arguments
        }
        for node in nodes:
            symbol = (
                self.context.visible.get(node.name) if isinstance(node, e.Reference) and node not in sized else None
            )
            varies = symbol is not None and symbol.kind in ("variable", "input", "output", "parameter")
            is_call = isinstance(node, e.Call) and node.name in self.context.program.subroutines
            if is_call or isinstance(node, e.Measure) or varies:
                message = f"{rule}, but {quoted(node.span.text)} is known only when the program runs"
                hint = f"declare `{symbol.name}` as `const`" if symbol and symbol.kind == "variable" else None
                self.context.error("not-constant", message, node.span, hint)
                return

    def real(self, node: e.Expression) -> float | None:
        value = self._used_as(node, as_real, "a number")
        return None if value is None else self.attempt(node.span, Folded({node: value}).real, node)

    def condition(self, node: e.Expression) -> bool | None:
        value = self._used_as(node, as_bool, "a condition")
        return None if value is None else bool(value)

    def value_as(self, node: e.Expression, wanted: Fact | None) -> Fact | None:
        """Checks a value that is stored as the type of `wanted`."""
        if wanted is None:
            return self.fact(node)
        if isinstance(node, e.Braces) and wanted.type.element:
            return self._array_value(node, wanted.type)
        outer, self._wants_integer = self._wants_integer, is_kind(wanted, "int", "uint")
        fact = self.fact(node) if is_kind(wanted, "qubit") else self.classical(node)
        self._wants_integer = outer
        return self.attempt(node.span, converted, fact, wanted) if fact else None

    def _array_value(self, node: e.Braces, wanted: Type) -> Fact | None:
        facts = [self.value_as(item, Fact(wanted.row)) for item in node.items]
        length = wanted.shape[0]
        if length is not None and length != len(facts):
            message = f"`{wanted}` needs {counted(length, 'item')} here, not {len(facts)}"
            self.context.error("size-mismatch", message, node.span)
            return None
        return None if None in facts else Fact(wanted, _values(facts))

    def resolve_type(self, spec: e.TypeSpec) -> Fact:
        if spec.size is None and spec.element is None:
            return Fact(Type(spec.kind))
        written = (spec.size, spec.element and spec.element.size, spec.rank, *spec.dimensions)
        sizes = {node: self.constant(node, "a size") for node in written if node}
        known: dict[e.Expression, Value] = {node: size for node, size in sizes.items() if size is not None}
        resolved = self.attempt(spec.span, Folded(known).resolve_type, spec) if len(known) == len(sizes) else None
        return Fact(resolved) if resolved else some(spec.kind)

    def selector(self, node: e.Expression) -> Selector | None:
        if not isinstance(node, (e.Range, e.Braces)):
            return self.integer(node)
        parts = node.items if isinstance(node, e.Braces) else (node.start, node.step, node.stop)
        values = {part: self.integer(part) for part in parts if part}
        known: dict[e.Expression, Value] = {part: value for part, value in values.items() if value is not None}
        return self.attempt(node.span, Folded(known).selector, node) if len(known) == len(values) else None

    def _reference(self, node: e.Reference) -> Fact | None:
        symbol = self.context.resolve(node)
        fact = symbol.fact if symbol else exactly(CONSTANTS[node.name]) if node.name in CONSTANTS else None
        for subscript in node.subscripts:
            fact = self._subscripted(fact, subscript, node.name, node.span)
        return fact

    def _subscripted(self, base: Fact | None, subscript: e.Subscript, name: str, span: Span) -> Fact | None:
        selectors = [self.selector(entry) for entry in subscript]
        return self.attempt(span, selected, base, subscript, selectors, name) if base else None

    def _chain(self, last: e.Binary) -> Fact | None:
        chain = last.chain()
        fact = self.fact(chain[0].left)
        for node in chain:
            if node.operator in ("&&", "||"):
                fact = self._logical(node, self._not_qubits(node.left, fact))
            elif node.operator == "++":
                fact = self.combined("++", fact, self.fact(node.right), node.span)
            else:
                left, right = self._not_qubits(node.left, fact), self.classical(node.right)
                fact = self.combined(node.operator, left, right, node.span)
                if node.operator == "/" and fact and left and right:
                    self._warn_if_truncated(node, left.value, right.value, fact.value)
        return fact

    def combined(self, operator: str, left: Fact | None, right: Fact | None, span: Span) -> Fact | None:
        if operator == "~=":
            self.context.error("type-mismatch", "`~=` can stand only in an `assert-that`", span)
            return None
        if operator == "^" and (is_kind(left, "float") or is_kind(right, "float")):
            self.context.error(
                "type-mismatch", "`^` is exclusive or in OpenQASM 3, and needs bits", span, "a power is `**`"
            )
            return None
        result = self.attempt(span, applied, partial(binary, operator), left, right)
        if result and result.value is None and operator in "&|^" and left and right and left.type != right.type:
            return None  # The width of the result depends on the values.
        return result

    def _logical(self, node: e.Binary, left: Fact | None) -> Fact | None:
        first = self.attempt(node.left.span, applied, as_bool, left)
        decides, outer = node.operator == "||", self.context.place
        if first and first.value is decides:
            self.context.place = outer._replace(runs=False)
        second = self.condition(node.right)
        self.context.place = outer
        if first is None or first.value is None:
            return Fact(Type("bool"))
        return Fact(Type("bool"), decides if first.value is decides else second)

    def _warn_if_truncated(self, node: e.Binary, left: Value | None, right: Value | None, result: Value | None) -> None:
        """`q[n / 2]` means to truncate; `1/2` hardly ever does."""
        if not (isinstance(left, int) and isinstance(right, int) and isinstance(result, int) and left % right):
            return
        literal = isinstance(node.left, e.Literal) and node.left.span.text.isdigit()
        if self._wants_integer and not (literal and isinstance(node.right, e.Literal)):
            return
        whole = result if result.bit_length() < 64 else "rounded"
        message = f"{quoted(node.span.text)} is {whole}: in OpenQASM 3, dividing two integers drops the remainder"
        text, cut = node.span.text, node.left.span.end - node.span.start
        meant = f"{text[:cut]}.0{text[cut:]}" if literal else None
        hint = f"write {quoted(meant)} for the fraction" if meant else "cast one side with `float(…)` for the fraction"
        self.context.report(Diagnostic("integer-division", message, node.span, "warning", hint, meant))


def _values(facts: Sequence[Fact | None]) -> tuple[Value, ...] | None:
    values = tuple([fact.value for fact in facts if fact and fact.value is not None])
    return values if len(values) == len(facts) else None


def numbers(fact: Fact | None) -> Sequence[int]:
    """The checker's numbers for the qubits; none where they depend on a variable."""
    return fact.value.indices if fact and isinstance(fact.value, Qubits) else ()


def plain_index(reference: e.Reference, length: int) -> int | None:
    """Which one item of a register the reference names, if that shows at a glance."""
    if not reference.subscripts:
        return 0 if length == 1 else None
    index = reference.plain_index
    return index if index is not None and index < length else None


class OperandChecker:
    """Checks that operands are qubits, that their sizes agree and that they do not overlap."""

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
        if not nodes:
            return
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
