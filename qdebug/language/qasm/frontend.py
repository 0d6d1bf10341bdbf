"""From OpenQASM text, and the files that it includes, to a checked `Program`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from qdebug.language.gates.standard_names import BUILT_IN_LIBRARIES, QUANTINUUM_LIBRARIES, STANDARD_LIBRARIES
from qdebug.language.program.expressions import Expression
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Body, GateDefinition, Include, Statement, Subroutine
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.qasm.checker.context import Symbols
from qdebug.language.qasm.checker.statements import Checker
from qdebug.language.qasm.findings import Findings, ParseError
from qdebug.language.qasm.lexer import tokenize
from qdebug.language.qasm.parser.shortcut import read_lone_call
from qdebug.language.qasm.parser.statements import Parser, detect_version
from qdebug.language.qasm.vendors.dialect import read_vendor_forms
from qdebug.language.source.collector import collector_paused
from qdebug.language.source.diagnostics import Diagnostic, InputError, closest
from qdebug.language.source.files import read_source
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span

T = TypeVar("T")
# Small files that include each other twice over multiply quickly, so each inclusion counts as this much text at least.
_LEAST_SIZE = 1024


@dataclass(eq=False, repr=False)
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
        splicer = _Splicer(version, findings, include_dirs, read or partial(read_source, limits=findings.limits))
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


class _Splicer:
    """Reads a program's files and splices them into one list of statements."""

    def __init__(
        self, version: int, findings: Findings, include_dirs: Sequence[Path], read: Callable[[Path], Source]
    ) -> None:
        self._version, self._findings, self._include_dirs, self._read = version, findings, include_dirs, read
        self._sources: dict[str, Source] = {}
        self._libraries: set[Source] = set()
        self._open: list[tuple[Source, Iterator[Statement]]] = []
        self._size = 0

    def statements(self, main: Source) -> Body:
        if main.path:
            self._sources[os.path.realpath(main.path)] = main
        self._push(main, None)
        found = []
        while self._open:
            for statement in self._open[-1][1]:
                found.append(statement)
                if type(statement) is Include and self._follow(statement):
                    break
            else:
                self._open.pop()
        return tuple(found)

    def _push(self, source: Source, include: Include | None) -> None:
        limits, span = self._findings.limits, include.span if include else None
        self._size += max(len(source.text), _LEAST_SIZE if include else 0)
        if self._size > limits.max_source_size:
            what = "the program is too large with its includes" if include else f"`{source.name}` is too large"
            raise limits.exceeded("max_source_size", what, span)
        if len(self._open) > limits.max_nesting:
            raise limits.exceeded("max_nesting", "includes are nested too deeply", span)
        statements = Parser(source, self._version, self._findings).statements()
        if all(isinstance(each, (GateDefinition, Subroutine)) or _is_built_in(each) for each in statements):
            self._libraries.add(source)
        self._open.append((source, iter(statements)))

    def _follow(self, include: Include) -> bool:
        """Opens the included file, unless it is built in, missing, or definitions that were included before."""
        if _is_built_in(include):
            return False
        source = include.source = self._find(include)
        if source is None or source in self._libraries:
            return False
        chain = [each for each, _ in self._open]
        if source in chain:
            names = " -> ".join(each.name for each in [*chain[chain.index(source) :], source])
            self._findings.error("include-cycle", f"`{source.name}` includes itself: {names}", include.path_span)
            return False
        self._push(source, include)
        return True

    def _find(self, include: Include) -> Source | None:
        including = include.span.source.path
        folders = [including.parent if including else Path(), *self._include_dirs]
        for folder in folders:
            try:
                return self._load(folder / include.path)
            except InputError as error:
                if error.diagnostics[0].code != "file-not-found":
                    self._findings.add(replace(error.diagnostics[0], span=include.path_span))
                    self._findings.incomplete = True
                    return None
        if include.path not in QUANTINUUM_LIBRARIES:
            self._report_missing(include, folders)
        return None

    def _load(self, path: Path) -> Source:
        if "\0" in str(path) or (os.path.exists(path) and not os.path.isfile(path)):  # noqa: PTH110, PTH113
            # Reading a pipe or a terminal would wait for ever. Unlike `Path`'s, these two tests never raise.
            raise InputError("unreadable-file", f"`{path}` is not an ordinary file")
        key = os.path.realpath(path)
        if key not in self._sources:
            self._sources[key] = self._read(path)
        return self._sources[key]

    def _report_missing(self, include: Include, folders: list[Path]) -> None:
        known = set(BUILT_IN_LIBRARIES)
        inside = Path(include.path).parent
        for folder in folders:
            with suppress(OSError):
                known.update((inside / entry.name).as_posix() for entry in (folder / inside).iterdir())
        match = closest(include.path, known - {Path(include.span.source.name).name})
        message = f"cannot find `{include.path}`" + (f"; did you mean `{match}`?" if match else "")
        places = "looked in " + ", ".join(f"`{folder}`" for folder in folders)
        replacement = f'"{match}"' if match else None
        self._findings.add(Diagnostic("include-not-found", message, include.path_span, "error", places, replacement))
        self._findings.incomplete = True


def _is_built_in(statement: Statement) -> bool:
    return isinstance(statement, Include) and statement.path in STANDARD_LIBRARIES
