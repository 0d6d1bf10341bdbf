"""A tree as OpenQASM text that reads back with the same meaning. Comments are not part of the tree."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.expressions import PRECEDENCE, UNARY_PRECEDENCE
from qdebug.language.program.program import all_nodes
from qdebug.language.program.values import Duration, format_value
from qdebug.language.qasm.findings import ParseError
from qdebug.language.qasm.parser.expressions import number_value
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import call_text

_INDENT = "  "
_ATOM = PRECEDENCE["**"] + 1
_PRODUCT = PRECEDENCE["*"]


def format_type(spec: e.TypeSpec, version: int = 3) -> str:
    return Printer(version).type(spec)


@dataclass(frozen=True)
class Printer:
    """Writes only the brackets that are needed. `in_state` is for an assertion's state, where `/` never truncates."""

    version: int
    in_state: bool = False

    def for_state(self) -> Self:
        return replace(self, in_state=True)

    # The parts of assertions print through these four, so that a translation can work them out instead.

    def real(self, node: e.Expression) -> str:
        return self.expression(node)

    def register(self, node: e.Expression) -> str:
        """Bits or qubits, perhaps joined by `++`."""
        return self.expression(node)

    def circuit(self, body: s.Body) -> str:
        return self._inline_block(body)

    def assignments(self, body: s.Body) -> str:
        """A block that reads qubits as integers."""
        return self._inline_block(body)

    # Expressions and types.

    def expression(self, node: e.Expression, lowest: int = 0) -> str:
        """Puts it in brackets if it binds less tightly than the precedence `lowest`."""
        text, level = self._written(node)
        return f"({text})" if level < lowest else text

    def joined(self, nodes: Iterable[e.Expression]) -> str:
        return ", ".join([self.expression(node) for node in nodes])

    def size(self, node: e.Expression | None) -> str:
        return f"[{self.expression(node)}]" if node else ""

    def type(self, spec: e.TypeSpec) -> str:
        if spec.element:
            shape = f"#dim = {self.expression(spec.rank)}" if spec.rank else self.joined(spec.dimensions)
            return f"array[{self.type(spec.element)}, {shape}]"
        if spec.kind == "complex" and spec.size:
            return f"complex[float{self.size(spec.size)}]"
        return spec.kind + self.size(spec.size)

    def _written(self, node: e.Expression) -> tuple[str, int]:
        if isinstance(node, e.Binary):
            return self._chain(node)
        if isinstance(node, e.Unary):
            return node.operator + self.expression(node.operand, UNARY_PRECEDENCE), UNARY_PRECEDENCE
        if isinstance(node, e.Literal):
            text = self._literal(node)
            is_sum = " + " in text or " - " in text
            return text, PRECEDENCE["+"] if is_sum else UNARY_PRECEDENCE if text[0] == "-" else _ATOM
        return self._atom(node), _ATOM

    def _atom(self, node: e.Expression) -> str:
        if isinstance(node, e.Reference):
            return node.name + self._subscripts(node.subscripts)
        if isinstance(node, e.Subscripted):
            base = self.expression(node.base, _ATOM)
            is_bare = isinstance(node.base, e.Reference) or base[0].isdigit()
            return (f"({base})" if is_bare else base) + self._subscripts([node.subscript])
        if isinstance(node, e.Call):
            return f"{node.name}({self.joined(node.arguments)})"
        if isinstance(node, e.Cast):
            return f"{self.type(node.type)}({self.expression(node.operand)})"
        if isinstance(node, e.Measure):
            return f"measure {self.expression(node.operand)}"
        if isinstance(node, e.Range):
            parts = (node.start, node.step, node.stop) if node.step else (node.start, node.stop)
            return ":".join([self.expression(part) if part else "" for part in parts])
        if isinstance(node, e.DurationOf):
            return f"durationof({self._inline_block(node.body)})"
        assert isinstance(node, e.Braces)
        return "{" + self.joined(node.items) + "}"

    def _subscripts(self, subscripts: Iterable[e.Subscript]) -> str:
        inside = replace(self, in_state=False) if self.in_state else self
        return "".join([f"[{inside.joined(subscript)}]" for subscript in subscripts])

    def _literal(self, node: e.Literal) -> str:
        """A number keeps its spelling: in an amplitude, the count of decimals has a meaning."""
        value, text = node.value, node.span.text
        if text[:1].isdigit() or (text[:1] == "." and text[1:2].isdigit()):
            with suppress(ParseError):
                written = number_value(node.span, ("im", "i", "j") if self.in_state else ("im",))
                if type(written) is type(value) and (
                    written == value or (isinstance(value, Duration) and "dt" in text)
                ):
                    return text
        if isinstance(value, complex) and not value.real:
            return f"{value.imag!r}im"
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError("unsupported", f"{value} cannot be written in OpenQASM", node.span)
        return format_value(value)

    def _chain(self, last: e.Binary) -> tuple[str, int]:
        chain = last.chain()
        text, level = self._written(chain[0].left)
        for node in chain:
            own, is_power = PRECEDENCE[node.operator], node.operator == "**"
            left = f"({text})" if level < own + is_power else text
            right = self.expression(node.right, UNARY_PRECEDENCE if is_power else own + 1)
            text, level = left + self._operator(node) + right, own
        return text, level

    def _operator(self, node: e.Binary) -> str:
        operator, truncates = node.operator, self.version >= 3 and not self.in_state
        if operator == "**":
            return "^" if self.version == 2 else "**"
        if operator == e.REAL_DIVISION:
            return "*1.0/" if truncates and not _has_float(node) else "/"
        return operator if PRECEDENCE[operator] == _PRODUCT else f" {operator} "

    # Statements.

    def statement(self, node: s.Statement) -> str:
        return _FORMS[type(node)](self, node)

    def block(self, body: s.Body) -> str:
        return _braced([self.statement(node) for node in body])

    def _inline_block(self, body: s.Body) -> str:
        texts = [self.statement(node) for node in body]
        is_simple = texts and all(text.endswith(";") and "\n" not in text and text[0] != "/" for text in texts)
        return "{ " + " ".join(texts) + " }" if is_simple and s.Directive not in map(type, body) else _braced(texts)

    def _qubits(self, node: s.QubitDeclaration) -> str:
        return f"qubit{self.size(node.size)} {node.name};"

    def _declaration(self, node: s.Declaration) -> str:
        value = f" = {self.expression(node.value)}" if node.value else ""
        qualifier = None if node.qualifier == "scratch" else node.qualifier
        return _words(qualifier, self.type(node.type), node.name) + value + ";"

    def _alias(self, node: s.Alias) -> str:
        return f"let {node.name} = {' ++ '.join([self.expression(part) for part in node.parts])};"

    def _gate(self, node: s.GateDefinition) -> str:
        if node.unitary is not None:
            raise InputError("unsupported", f"`{node.name}` is a matrix, which OpenQASM cannot write", node.span)
        heading = call_text((), node.name, [each.name for each in node.parameters], [each.name for each in node.qubits])
        return f"opaque {heading};" if node.body is None else f"gate {heading} {self.block(node.body)}"

    def _subroutine(self, node: s.Subroutine) -> str:
        returns = f" -> {self.type(node.returns)}" if node.returns else ""
        heading = f"{node.name}({', '.join([self._parameter(each) for each in node.parameters])}){returns}"
        return f"extern {heading};" if node.body is None else f"def {heading} {self.block(node.body)}"

    def _parameter(self, node: s.Parameter) -> str:
        if node.type is None:
            return node.name
        access = ("mutable" if node.type.mutable else "readonly") if node.type.kind == "array" else None
        return _words(access, self.type(node.type), node.name)

    def _gate_call(self, node: s.GateCall) -> str:
        modifiers = [
            f"{each.kind}({self.expression(each.argument)})" if each.argument else each.kind for each in node.modifiers
        ]
        operands = map(self.expression, node.operands + node.bystanders)
        return call_text(modifiers, node.name, map(self.expression, node.arguments), operands) + ";"

    def _assignment(self, node: s.Assignment) -> str:
        target, value = self.expression(node.target), self.expression(node.value)
        if node.operator == e.REAL_DIVISION:
            return f"{target} = {self.expression(e.Binary(node.span, node.operator, node.target, node.value))};"
        return f"{target} {node.operator or ''}= {value};"

    def _idle(self, node: s.Idle) -> str:
        return _words(node.kind + self.size(node.duration), self.joined(node.operands)) + ";"

    def _block(self, node: s.Block) -> str:
        return _words("box" + self.size(node.duration) if node.is_box else None, self.block(node.body))

    def _if(self, node: s.If) -> str:
        text = f"if ({self.expression(node.condition)}) {self.block(node.body)}"
        if len(node.otherwise) == 1 and isinstance(node.otherwise[0], s.If):
            return f"{text} else {self.statement(node.otherwise[0])}"
        return f"{text} else {self.block(node.otherwise)}" if node.otherwise else text

    def _switch(self, node: s.Switch) -> str:
        labels = ["default" if case.values is None else f"case {self.joined(case.values)}" for case in node.cases]
        cases = [f"{label} {self.block(case.body)}" for label, case in zip(labels, node.cases, strict=True)]
        return f"switch ({self.expression(node.subject)}) {_braced(cases)}"

    def _for(self, node: s.For) -> str:
        values = self.size(node.values) if isinstance(node.values, e.Range) else self.expression(node.values)
        return f"for {self._parameter(node.variable)} in {values} {self.block(node.body)}"

    def _assertion(self, node: s.Assertion) -> str:
        text = _words(node.form.keyword, *(part.text(self) for part in node.parts))
        if not text.endswith("}"):
            text += ";"
        return "//% " + text.replace("\n", "\n//% ") if node.in_comment else text


def _has_float(division: e.Binary) -> bool:
    """Whether one side is surely a float, so that both kinds of division agree."""
    for side in (division.right, division.left):
        nodes = list(all_nodes(side))
        if all(map(_is_arithmetic, nodes)) and any(map(_is_float, nodes)):
            return True
    return False


def _is_arithmetic(node: e.Node) -> bool:
    if isinstance(node, (e.Binary, e.Unary)):
        return node.operator in ("+", "-", "*", "/", e.REAL_DIVISION, "**")
    return isinstance(node, e.Literal) or (isinstance(node, e.Reference) and not node.subscripts)


def _is_float(node: e.Node) -> bool:
    if isinstance(node, e.Literal):
        return isinstance(node.value, (float, complex))
    return isinstance(node, e.Reference) and node.name in ("pi", "π")


def _words(*words: str | None) -> str:
    return " ".join(filter(None, words))


def _braced(texts: list[str]) -> str:
    inside = "".join(f"\n{text}" for text in texts).replace("\n", "\n" + _INDENT)
    return f"{{{inside}\n}}" if texts else "{ }"


_FORMS: dict[type, Callable[[Printer, Any], str]] = {
    s.Include: lambda _, node: f"include '{node.path}';" if '"' in node.path else f'include "{node.path}";',
    s.QubitDeclaration: Printer._qubits,
    s.Declaration: Printer._declaration,
    s.Alias: Printer._alias,
    s.GateDefinition: Printer._gate,
    s.Subroutine: Printer._subroutine,
    s.GateCall: Printer._gate_call,
    s.Assignment: Printer._assignment,
    s.ExpressionStatement: lambda printer, node: f"{printer.expression(node.value)};",
    s.Reset: lambda printer, node: f"reset {printer.joined(node.operands)};",
    s.Idle: Printer._idle,
    s.Block: Printer._block,
    s.If: Printer._if,
    s.Switch: Printer._switch,
    s.For: Printer._for,
    s.While: lambda printer, node: f"while ({printer.expression(node.condition)}) {printer.block(node.body)}",
    s.Jump: lambda _, node: f"{node.kind};",
    s.Return: lambda printer, node: f"return {printer.expression(node.value)};" if node.value else "return;",
    s.Directive: lambda _, node: node.span.text,
    s.Assertion: Printer._assertion,
    s.Given: lambda _, node: "// set up for a replay",
}
