"""A tree as OpenQASM text that reads back with the same meaning. Comments are not part of the tree."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.qasm.parser.expressions import PRECEDENCE
from qdebug.language.qasm.print_expressions import ExpressionPrinter
from qdebug.language.source.diagnostics import InputError

_INDENT = "  "


def format_type(spec: e.TypeSpec, version: int = 3) -> str:
    return _Printer(version).type(spec)


def format_statement(node: s.Statement) -> str:
    """In version 3, whichever version it was read from. Blocks take several lines."""
    return _Printer(3).statement(node)


class _Printer(ExpressionPrinter):
    def statement(self, node: s.Statement) -> str:
        return _FORMS[type(node)](self, node)

    def block(self, body: s.Body) -> str:
        return _braced([self.statement(node) for node in body])

    def inline_block(self, body: s.Body) -> str:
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
        parameters = f"({', '.join(each.name for each in node.parameters)})" if node.parameters else ""
        heading = f"{node.name}{parameters} {', '.join(each.name for each in node.qubits)}"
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
        modifiers = "".join(
            [
                f"{each.kind}({self.expression(each.argument)}) @ " if each.argument else f"{each.kind} @ "
                for each in node.modifiers
            ]
        )
        arguments = f"({self.joined(node.arguments)})" if node.arguments else ""
        return _words(modifiers + node.name + arguments, self.joined(node.operands + node.bystanders)) + ";"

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
        state, expected = replace(self, in_state=True), node.expected
        threshold = f"{state.expression(node.threshold)}," if node.threshold else None
        text = _words(node.form.keyword, threshold, self.joined(node.targets + node.registers))
        tolerance = f" atol={self.expression(node.tolerance)}" if node.tolerance else ""
        if node.condition:
            text += f" {self.expression(node.condition)}{tolerance};"
        elif blocks := node.contract:
            text += f" {self.inline_block(blocks.body.body)} == {self.inline_block(blocks.specification.body)}"
            text += f" where {self.expression(blocks.where)};" if blocks.where else ""
        elif node.counts:
            entries = ", ".join(f'"{each.key}": {self.expression(each.probability)}' for each in node.counts)
            text += f" {{ {entries} }}" + (f"{tolerance};" if tolerance else "")
        elif isinstance(expected, s.Amplitudes):
            text += f" {{ {state.joined(expected.values)} }}"
        elif isinstance(expected, s.Kets):
            text += f" {{ {state._kets(expected)} }}"
        else:
            text += f" {self.inline_block(expected.body)}" if expected else ";"
        return "//% " + text.replace("\n", "\n//% ") if node.in_comment else text

    def _kets(self, kets: s.Kets) -> str:
        terms = []
        for coefficient, bits in kets.terms:
            sign, size = "+", coefficient
            if isinstance(coefficient, e.Unary) and coefficient.operator == "-":
                sign, size = "-", coefficient.operand
            factor = self.expression(size, PRECEDENCE["*"])
            terms.append(f"{sign} {'' if factor == '1' else factor}|{bits}>")
        return " ".join(terms).removeprefix("+ ")


def _words(*words: str | None) -> str:
    return " ".join(filter(None, words))


def _braced(texts: list[str]) -> str:
    inside = "".join(f"\n{text}" for text in texts).replace("\n", "\n" + _INDENT)
    return f"{{{inside}\n}}" if texts else "{ }"


_FORMS: dict[type, Callable[[_Printer, Any], str]] = {
    s.Include: lambda _, node: f"include '{node.path}';" if '"' in node.path else f'include "{node.path}";',
    s.QubitDeclaration: _Printer._qubits,
    s.Declaration: _Printer._declaration,
    s.Alias: _Printer._alias,
    s.GateDefinition: _Printer._gate,
    s.Subroutine: _Printer._subroutine,
    s.GateCall: _Printer._gate_call,
    s.Assignment: _Printer._assignment,
    s.ExpressionStatement: lambda printer, node: f"{printer.expression(node.value)};",
    s.Reset: lambda printer, node: f"reset {printer.joined(node.operands)};",
    s.Idle: _Printer._idle,
    s.Block: _Printer._block,
    s.If: _Printer._if,
    s.Switch: _Printer._switch,
    s.For: _Printer._for,
    s.While: lambda printer, node: f"while ({printer.expression(node.condition)}) {printer.block(node.body)}",
    s.Jump: lambda _, node: f"{node.kind};",
    s.Return: lambda printer, node: f"return {printer.expression(node.value)};" if node.value else "return;",
    s.Directive: lambda _, node: node.span.text,
    s.Assertion: _Printer._assertion,
    s.Given: lambda _, node: "// set up for a replay",
}
