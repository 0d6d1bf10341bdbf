"""Statements that introduce names, and those addressed to other tools."""

from __future__ import annotations

from qdebug.language.program.expressions import Expression, TypeSpec
from qdebug.language.program.statements import (
    Alias,
    Declaration,
    Directive,
    GateDefinition,
    Include,
    Parameter,
    QubitDeclaration,
    Subroutine,
)
from qdebug.language.qasm.cursor import ParseError
from qdebug.language.qasm.findings import Findings, quoted
from qdebug.language.qasm.lexer import KEYWORDS, end_of_braces, line_end
from qdebug.language.qasm.parse_expressions import ExpressionParser
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.text import Source, Span

_REGISTER_KINDS = {"qreg": "qubit", "qubit": "qubit", "creg": "bit"}


class DeclarationParser(ExpressionParser):
    """Each method starts at its statement's first word."""

    def __init__(self, source: Source, version: int, findings: Findings, within: Span | None = None) -> None:
        super().__init__(source, version, findings, within)
        self.keywords_as_gates: set[str] = set()
        self.last_semicolon_optional = False

    def finish(self, start: int, expected: str = "`;`", help: str | None = None) -> Span:
        """Reads the `;` and gives the statement's span. One that is missing at a line's end spoils nothing else."""
        if self.accept(";") or (self.kind == "end" and self.last_semicolon_optional):
            return self.since(start)
        if self.kind in ("end", "invalid") or not (self.on_new_line() or self.word == "}"):
            raise self.unexpected(expected, help)
        last = self.since(self.previous_start)
        message = f"expected `;` after {quoted(self.since(start).text)}"
        self.findings.add(Diagnostic("missing-semicolon", message, last, replacement=last.text + ";"))
        return self.since(start)

    def _finish_declaration(self, start: int) -> Span:
        return self.finish(start, help="declare one name in each statement" if self.word == "," else None)

    def include(self) -> Include:
        start = self.start
        self.advance()
        path = self._string("a file name in double quotes")
        return Include(self.finish(start), path.text[1:-1], path)

    def _string(self, what: str) -> Span:
        if self.kind != "string":
            raise self.unexpected(what)
        span = self.here()
        self.advance()
        return span

    def _any_type(self) -> TypeSpec:
        start, kind = self.start, _REGISTER_KINDS.get(self.word)
        if kind is None:
            return self.type()
        self.advance()
        size = self.size()
        return TypeSpec(self.since(start), kind, size)

    def _typed_name(self) -> tuple[TypeSpec, str, Span]:
        """A register's size may follow its name, as in version 2."""
        declared = self._any_type()
        name, name_span = self.new_name()
        if declared.kind in ("qubit", "bit") and declared.size is None and self.word == "[":
            declared.size = self.size()
            declared.span = self.since(declared.span.start)
        if declared.kind == "bit":
            self.bit_registers.add(name)
        return declared, name, name_span

    def qubit_declaration(self) -> QubitDeclaration:
        start = self.start
        declared, name, name_span = self._typed_name()
        return QubitDeclaration(self._finish_declaration(start), name, name_span, declared.size)

    def declaration(self) -> Declaration:
        start = self.start
        qualifier = self.word if self.word in ("const", "input", "output") else None
        if qualifier:
            self.advance()
        if self.word in ("qubit", "qreg"):
            raise self.unexpected("a classical type")
        declared, name, name_span = self._typed_name()
        value: Expression | None = None
        if qualifier == "const" or (qualifier != "input" and self.word == "="):
            self.expect("=")
            value = self.value()
        return Declaration(self._finish_declaration(start), name, name_span, declared, value, qualifier)  # type: ignore[arg-type]

    def alias(self) -> Alias:
        start = self.start
        self.advance()
        name, name_span = self.new_name()
        self.expect("=")
        parts = [self.reference("qubits or bits")]
        while self.accept("++"):
            parts.append(self.reference("qubits or bits"))
        return Alias(self.finish(start, "`++` or `;`"), name, name_span, tuple(parts))

    def gate_definition(self) -> GateDefinition:
        start, is_opaque = self.start, self.word == "opaque"
        self.advance()
        name, name_span = self.new_name("the gate's name")
        # Qiskit declares `opaque delay` in version 2, and means the instruction.
        if name in KEYWORDS and not (is_opaque and name == "delay"):
            self.keywords_as_gates.add(name)
        parameters: tuple[Parameter, ...] = ()
        if self.accept("("):
            parameters = self.listed(self._gate_parameter, ")")
            self.advance()
        qubits = self.listed(self._gate_parameter, ";" if is_opaque else "{")
        if not qubits:
            raise self.unexpected("the names of the gate's qubits")
        if is_opaque:
            return GateDefinition(self.finish(start), name, name_span, parameters, qubits, None)
        hidden = self.bit_registers.intersection(parameter.name for parameter in parameters)
        self.bit_registers -= hidden
        body = self.block()
        self.bit_registers |= hidden
        return GateDefinition(self.since(start), name, name_span, parameters, qubits, body)

    def _gate_parameter(self) -> Parameter:
        name, span = self.new_name()
        if name in KEYWORDS and self.kind == "name":
            raise ParseError(Diagnostic("syntax-error", "a gate's parameters and qubits have no types", span))
        return Parameter(span, name)

    def subroutine(self) -> Subroutine:
        start, is_extern = self.start, self.word == "extern"
        self.advance()
        name, name_span = self.new_name()
        self.expect("(")
        parameters = self.listed(self._extern_parameter if is_extern else self._parameter, ")")
        self.advance()
        returns = self._any_type() if self.accept("->") else None
        if is_extern:
            return Subroutine(self.finish(start), name, name_span, parameters, returns, None)
        body = self.block()
        return Subroutine(self.since(start), name, name_span, parameters, returns, body)

    def _is_mutable(self) -> bool:
        return not (self.accept("readonly") or self.accept("const")) and self.accept("mutable")

    def _parameter(self) -> Parameter:
        mutable = self._is_mutable()
        declared, name, span = self._typed_name()
        declared.mutable = mutable
        return Parameter(span, name, declared)

    def _extern_parameter(self) -> Parameter:
        mutable = self._is_mutable()
        declared = self._any_type()
        declared.mutable = mutable
        if self.kind == "name":
            self.advance()
        return Parameter(declared.span, "", declared)

    def line_directive(self) -> Directive:
        start, is_annotation = self.start, self.word == "@"
        if is_annotation and not self.text[self.end : self.end + 1].isidentifier():
            raise self.unexpected("a statement")
        self.resume_at(min(self.stop, line_end(self.text, start)))
        return Directive(self.since(start), "annotation" if is_annotation else "pragma")

    def calibration_grammar(self) -> Directive:
        start = self.start
        self.advance()
        self._string("a grammar's name in double quotes")
        return Directive(self.finish(start), "defcalgrammar")

    def calibration(self) -> Directive:
        start, name = self.start, None
        if self.accept("defcal"):
            if self.kind != "name":
                raise self.unexpected("the name of a gate")
            name = self.word
            while self.word not in ("{", "}", ";", ""):
                self.advance()
        else:
            self.advance()
        if self.word != "{":
            raise self.unexpected("`{`")
        opening, end = self.here(), end_of_braces(self.text, self.start)
        self.resume_at(min(self.stop, end or self.stop))
        if end is None:
            raise ParseError(self.unclosed(opening))
        return Directive(self.since(start), "defcal" if name else "cal", name)

    def unclosed(self, opening: Span) -> Diagnostic:
        hint = "add the `}`" + (", unless the file is cut off" if self.whole == "file" else "")
        return Diagnostic("unclosed-brace", f"the {self.whole} ends before this `{{` is closed", opening, help=hint)
