"""From OpenQASM text to a checked `Program`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from qdebug.language.program.expressions import Expression
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Statement
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.qasm.checker.statements import Checker
from qdebug.language.qasm.findings import Findings, ParseError
from qdebug.language.qasm.includes import Splicer
from qdebug.language.qasm.lexer import tokenize
from qdebug.language.qasm.parser.shortcut import read_lone_call
from qdebug.language.qasm.parser.statements import Parser, detect_version
from qdebug.language.qasm.symbols import Symbols
from qdebug.language.qasm.vendors.dialect import read_vendor_forms
from qdebug.language.source.collector import collector_paused
from qdebug.language.source.diagnostics import Diagnostic, InputError
from qdebug.language.source.files import read_source
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span

T = TypeVar("T")


@dataclass(eq=False)
class Analysis:
    """A program as far as it could be read, and all that is wrong with it, in order of place."""

    program: Program
    diagnostics: list[Diagnostic]
    limits: Limits

    @property
    def errors(self) -> list[Diagnostic]:
        return [found for found in self.diagnostics if found.severity == "error"]

    @cached_property
    def symbols(self) -> Symbols:
        """Worked out on first use, by checking again without the shortcuts."""
        symbols = Symbols()
        with collector_paused():
            Checker(self.program, Findings(self.limits, incomplete=True), symbols).check()
        return symbols


def analyse(
    source: Source,
    *,
    include_dirs: Sequence[Path] = (),
    limits: Limits | None = None,
    read: Callable[[Path], Source] | None = None,
) -> Analysis:
    """Raises only `LimitError`. `read` stands in for `read_source` on included files, and must raise as it does."""
    findings = Findings(limits or Limits())
    version = detect_version(source)
    with collector_paused():
        splicer = Splicer(version, findings, include_dirs, read or partial(read_source, limits=findings.limits))
        program = Program(source, version, splicer.statements(source), comments=tuple(findings.comments))
        program.lost = _lost_assertions(program.comments)
        read_vendor_forms(program, findings)
        Checker(program, findings).check()
    if not program.statements and not findings.diagnostics:
        _reject_empty(source, findings)
    diagnostics = _in_order(findings.diagnostics, source)
    program.warnings = [found for found in diagnostics if found.severity == "warning"]
    return Analysis(program, diagnostics, findings.limits)


def load_program(source: Source, *, include_dirs: Sequence[Path] = (), limits: Limits | None = None) -> Program:
    """Raises an `InputError` that holds every diagnostic if any is an error."""
    analysis = analyse(source, include_dirs=include_dirs, limits=limits)
    if analysis.errors:
        raise InputError.of(analysis.diagnostics)
    return analysis.program


def parse_expression(text: str, version: int) -> Expression:
    """One expression, with its names and types unchecked. Raises `InputError`."""
    return _parse_fragment(text, version, lambda parser: parser.expressions.value())


def parse_statement(text: str, version: int) -> Statement:
    """One statement, unchecked; its final `;` is optional. Raises `InputError`."""
    return read_lone_call(Source("<input>", text), version) or _parse_fragment(text, version, Parser.statement)


def _parse_fragment(text: str, version: int, parse: Callable[[Parser], T]) -> T:
    findings = Findings(Limits())
    parser = Parser(Source("<input>", text), version, findings)
    cursor = parser.cursor
    cursor.whole, cursor.last_semicolon_optional = "input", True
    if cursor.kind == "end":
        raise InputError("unexpected-end", "the input is empty")
    try:
        node = parse(parser)
        cursor.accept(";")
        if cursor.kind != "end":
            raise cursor.unexpected("the end of the input")
    except ParseError as error:
        raise InputError.of([*findings.diagnostics, error.diagnostic]) from None
    if findings.diagnostics:
        raise InputError.of(findings.diagnostics)
    return node


def _lost_assertions(comments: Sequence[Span]) -> tuple[LostAssertion, ...]:
    found = (LostAssertion.parse(each.text.removeprefix("//"), each) for each in comments if "lost" in each.text)
    return tuple(filter(None, found))


def _reject_empty(source: Source, findings: Findings) -> None:
    kinds = {token.kind for token in tokenize(source)}
    if kinds <= {"comment"}:
        what = "holds only comments" if kinds else "is empty"
        findings.error("empty-file", f"`{source.name}` {what}: there is no program in it", Span(source, 0, 0))


def _in_order(diagnostics: list[Diagnostic], main: Source) -> list[Diagnostic]:
    def place(found: Diagnostic) -> tuple[bool, bool, str, int]:
        span = found.span or Span(main, 0, 0)
        return found.code == "too-many-problems", span.source is not main, span.source.name, span.start

    return sorted(diagnostics, key=place)
