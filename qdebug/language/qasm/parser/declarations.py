"""Statements that introduce names."""

from __future__ import annotations

from qdebug.language.program.expressions import Expression, TypeSpec
from qdebug.language.program.statements import (
    Alias,
    Declaration,
    GateDefinition,
    Parameter,
    QubitDeclaration,
    Statement,
    Subroutine,
)
from qdebug.language.qasm.findings import syntax_error
from qdebug.language.qasm.lexer import KEYWORDS
from qdebug.language.qasm.parser.cursor import Cursor
from qdebug.language.qasm.parser.expressions import ExpressionParser
from qdebug.language.source.text import Span

_REGISTER_KINDS = {"qreg": "qubit", "qubit": "qubit", "creg": "bit"}


class DeclarationParser:
    """Reads declarations and definitions. Each method starts at its statement's first word."""

    def __init__(self, cursor: Cursor, expressions: ExpressionParser) -> None:
        self.cursor, self.expressions = cursor, expressions

    def _finish_declaration(self, start: int) -> Span:
        return self.cursor.finish(start, help="declare one name in each statement" if self.cursor.word == "," else None)

    def _any_type(self) -> TypeSpec:
        start, kind = self.cursor.start, _REGISTER_KINDS.get(self.cursor.word)
        if kind is None:
            return self.expressions.type()
        self.cursor.advance()
        size = self.expressions.size()
        return TypeSpec(self.cursor.since(start), kind, size)

    def _classical_type(self) -> TypeSpec:
        if self.cursor.word in ("qubit", "qreg"):
            raise self.cursor.unexpected("a classical type")
        return self._any_type()

    def _typed_name(self, is_parameter: bool = False) -> tuple[TypeSpec, str, Span]:
        """A register's size may follow its name, as in version 2."""
        declared = self._any_type()
        if is_parameter:
            self.cursor.accept(":")
        name, name_span = self.cursor.new_name()
        if declared.kind in ("qubit", "bit") and declared.size is None and self.cursor.word == "[":
            declared.size = self.expressions.size()
            declared.span = self.cursor.since(declared.span.start)
        if declared.kind == "bit":
            self.expressions.bit_registers.add(name)
        return declared, name, name_span

    def qubit_declaration(self) -> QubitDeclaration:
        start = self.cursor.start
        declared, name, name_span = self._typed_name()
        return QubitDeclaration(self._finish_declaration(start), name, name_span, declared.size)

    def draft_declarations(self) -> tuple[Statement, ...]:
        """`qubit a, b[2];` or `bit a, b = measure q;`, as the 2021 draft allowed. Each has the span of the whole."""
        start = self.cursor.start
        shared = self._any_type()
        found = self.cursor.one_or_more(lambda: self._draft_declaration(shared))
        span = self.cursor.finish(start)
        for declaration in found:
            declaration.span = span
        return found

    def _draft_declaration(self, shared: TypeSpec) -> Statement:
        name, name_span = self.cursor.new_name()
        size = shared.size or self.expressions.size()
        if shared.kind == "qubit":
            return QubitDeclaration(name_span, name, name_span, size)
        value = self.expressions.value() if self.cursor.accept("=") else None
        return Declaration(name_span, name, name_span, TypeSpec(shared.span, "bit", size), value)

    def declaration(self) -> Declaration:
        start = self.cursor.start
        qualifier = self.cursor.word if self.cursor.word in ("const", "input", "output") else None
        if qualifier:
            self.cursor.advance()
        if self.cursor.word in ("qubit", "qreg"):
            raise self.cursor.unexpected("a classical type")
        declared, name, name_span = self._typed_name()
        value: Expression | None = None
        if qualifier == "output" and self.cursor.word == "=":
            message, hint = "an `output` is declared without a value", f"assign to `{name}` in a statement of its own"
            self.cursor.findings.error("syntax-error", message, self.cursor.here(), hint)
        if qualifier == "const" or (qualifier != "input" and self.cursor.word == "="):
            self.cursor.expect("=")
            value = self.expressions.value()
        return Declaration(self._finish_declaration(start), name, name_span, declared, value, qualifier)  # type: ignore[arg-type]

    def alias(self) -> Alias:
        start = self.cursor.start
        self.cursor.advance()
        name, name_span = self.cursor.new_name()
        self.cursor.expect("=")
        parts = self.cursor.one_or_more(lambda: self.expressions.reference("qubits or bits"), "++")
        return Alias(self.cursor.finish(start, "`++` or `;`"), name, name_span, parts)

    def gate_definition(self) -> GateDefinition:
        start, is_opaque = self.cursor.start, self.cursor.word == "opaque"
        self.cursor.advance()
        name, name_span = self.cursor.new_name("the gate's name")
        # Qiskit declares `opaque delay` in version 2, and means the instruction.
        if name in KEYWORDS and not (is_opaque and name == "delay"):
            self.cursor.keywords_as_gates.add(name)
        parameters: tuple[Parameter, ...] = ()
        if self.cursor.accept("("):
            parameters = self.cursor.listed(self._gate_parameter, ")")
            self.cursor.advance()
        qubits = self.cursor.listed(self._gate_parameter, ";" if is_opaque else "{")
        if not qubits:
            raise self.cursor.unexpected("the names of the gate's qubits")
        if is_opaque:
            return GateDefinition(self.cursor.finish(start), name, name_span, parameters, qubits, None)
        hidden = self.expressions.bit_registers.intersection(parameter.name for parameter in parameters)
        self.expressions.bit_registers -= hidden
        body = self.expressions.block()
        self.expressions.bit_registers |= hidden
        return GateDefinition(self.cursor.since(start), name, name_span, parameters, qubits, body)

    def _gate_parameter(self) -> Parameter:
        name, span = self.cursor.new_name()
        if name in KEYWORDS and self.cursor.kind == "name":
            raise syntax_error("a gate's parameters and qubits have no types", span)
        return Parameter(span, name)

    def subroutine(self) -> Subroutine:
        start, is_extern = self.cursor.start, self.cursor.word == "extern"
        self.cursor.advance()
        name, name_span = self.cursor.new_name()
        parameters: tuple[Parameter, ...] = ()
        if is_extern or self.cursor.word != "qubit":
            self.cursor.expect("(")
            parameters = self.cursor.listed(self._extern_parameter if is_extern else self._parameter, ")")
            self.cursor.advance()
        if self.cursor.word == "qubit" and not is_extern:
            # In the 2021 draft, qubits follow the brackets: `def f(int:n) qubit:a, qubit[2]:b`.
            parameters += self.cursor.one_or_more(self._parameter)
            self.cursor.draft_subroutines.add(name)
        returns = self._classical_type() if self.cursor.accept("->") else None
        if is_extern:
            return Subroutine(self.cursor.finish(start), name, name_span, parameters, returns, None)
        body = self.expressions.block()
        return Subroutine(self.cursor.since(start), name, name_span, parameters, returns, body)

    def _is_mutable(self) -> bool:
        """Reads the word before an array parameter's type."""
        word = self.cursor.word
        if word not in ("readonly", "const", "mutable"):
            return False
        self.cursor.advance()
        if self.cursor.word != "array":
            raise self.cursor.unexpected(
                f"`array` after `{word}`", "other parameters are copies, and take no such word"
            )
        return word == "mutable"

    def _parameter(self) -> Parameter:
        mutable = self._is_mutable()
        declared, name, span = self._typed_name(is_parameter=True)
        declared.mutable = mutable
        return Parameter(span, name, declared)

    def _extern_parameter(self) -> Parameter:
        mutable = self._is_mutable()
        declared = self._classical_type()
        declared.mutable = mutable
        if self.cursor.kind == "name":
            self.cursor.advance()
        return Parameter(declared.span, "", declared)
