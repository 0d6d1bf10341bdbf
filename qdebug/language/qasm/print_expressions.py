"""Expressions and types as OpenQASM text, with only the brackets that they need."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from qdebug.language.program import expressions as e
from qdebug.language.program.program import all_nodes
from qdebug.language.program.statements import Body
from qdebug.language.program.values import Duration, format_value
from qdebug.language.qasm.parser.cursor import ParseError
from qdebug.language.qasm.parser.expressions import PRECEDENCE, UNARY_PRECEDENCE
from qdebug.language.qasm.parser.literals import number_value
from qdebug.language.source.diagnostics import InputError

_ATOM = PRECEDENCE["**"] + 1
_PRODUCT = PRECEDENCE["*"]


@dataclass(frozen=True)
class ExpressionPrinter(ABC):
    """`in_state` is for an assertion's threshold and amplitudes, where `/` never truncates."""

    version: int
    in_state: bool = False

    @abstractmethod
    def inline_block(self, body: Body) -> str:
        """Statements in braces."""

    def expression(self, node: e.Expression, lowest: int = 0) -> str:
        """In brackets if it binds less tightly than the precedence `lowest`."""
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
            return f"durationof({self.inline_block(node.body)})"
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
