"""Definitions, references and renaming."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from qdebug.checks.testing.expectation import PREFIX
from qdebug.language.gates.standard_names import STANDARD_NAMES
from qdebug.language.program import statements as s
from qdebug.language.program.operators import FUNCTIONS
from qdebug.language.program.values import CONSTANTS
from qdebug.language.qasm.assertions.state import ExpectedState
from qdebug.language.qasm.checker.context import Symbol
from qdebug.language.qasm.lexer import KEYWORDS, tokenize
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Source, Span
from qdebug.repair.text.edits import TextEdit
from qdebug_lsp.features.syntax import covers, is_quantum, nodes_at
from qdebug_lsp.simulation.verdicts import written_assertions
from qdebug_lsp.workspace import SOURCE_SUFFIXES, FileView, TranslationUnit, Workspace

_NAME = re.compile(r"[^\W\d]\w*")
_VERSION_2_NAME = re.compile(r"[a-z][A-Za-z0-9_]*")
_EXPECTATION_HEAD = re.compile(rf"{PREFIX}\s*expect\s+\w+")
_MOST_FOLDERS = 2000


def name_at(view: FileView, offset: int) -> tuple[Span, Symbol] | None:
    """The program's own name at an offset: its span there, and its symbol."""
    symbols = view.unit.analysis.symbols
    places = [
        *((each.span, each) for each in symbols.definitions),
        *symbols.references.items(),
        *_in_pragmas(view.unit),
    ]
    found = [(span, symbol) for span, symbol in places if span.source is view.source and covers(span, offset)]
    return max(found, key=lambda each: each[0].start, default=None)


def definition(view: FileView, offset: int) -> Span | None:
    for node in nodes_at(view, offset):
        if isinstance(node, s.Include) and node.source:
            return Span(node.source, 0, 0)
    found = name_at(view, offset)
    return found and found[1].span


def occurrences(unit: TranslationUnit, symbol: Symbol) -> list[Span]:
    """Where a symbol is written in one unit, its definition first."""
    pragmas = (span for span, each in _in_pragmas(unit) if each is symbol)
    return [symbol.span, *unit.analysis.symbols.uses(symbol), *pragmas]


def references(workspace: Workspace, view: FileView, symbol: Symbol) -> list[Span]:
    """Where a symbol is written, also in the other programs of the workspace that include its file."""
    spans = (span for unit, twin in _readings(workspace, view, symbol) for span in occurrences(unit, twin))
    return list({(_identity(span.source), span.start): span for span in spans}.values())


def rename(workspace: Workspace, view: FileView, symbol: Symbol, name: str) -> list[TextEdit]:
    """Raises `InputError` where the new name could change what a program means, or other tools would refuse it."""
    if name == symbol.name:
        return []
    if not _NAME.fullmatch(name):
        raise _refusal(f"`{name}` is not a name: use letters, digits and `_`, and no digit first")
    if name in KEYWORDS or name in CONSTANTS or name in FUNCTIONS:
        raise _refusal(f"`{name}` has a meaning of its own in OpenQASM")
    for unit, twin in _readings(workspace, view, symbol):
        _require_free(unit, twin, name)
        _require_all_read(unit, twin)
    return [TextEdit(span, name) for span in references(workspace, view, symbol)]


def _refusal(message: str) -> InputError:
    return InputError("cannot-rename", message)


def _require_free(unit: TranslationUnit, symbol: Symbol, name: str) -> None:
    if unit.program.version < 3 and not _VERSION_2_NAME.fullmatch(name):
        raise _refusal(f"OpenQASM 2 has no name like `{name}`: start with a small letter, and keep to ASCII")
    # Other tools keep gates and global variables in one namespace.
    hides_gate = symbol.scope is None and name in STANDARD_NAMES[unit.program.version]
    if hides_gate or (symbol.kind in ("gate", "def", "extern") and unit.program.built_in_gate(name)):
        raise _refusal(f"`{name}` is a built-in gate")
    for other in unit.analysis.symbols.definitions:
        if other.name == name and _share_a_scope(symbol, other):
            raise _refusal(f"`{name}` is already declared, at {other.span.source.name}:{other.span.line}")
    if name in ("i", "j", "im") and not is_quantum(symbol):
        states = [state.span for each in written_assertions(unit.program) if (state := each.find(ExpectedState))]
        if any(_overlap(state, use) for state in states for use in occurrences(unit, symbol)):
            raise _refusal(f"in an assertion's state, `{name}` is the imaginary unit")


def _share_a_scope(first: Symbol, second: Symbol) -> bool:
    return first.scope is None or second.scope is None or _overlap(first.scope, second.scope)


def _overlap(first: Span, second: Span) -> bool:
    return first.source is second.source and first.start < second.end and second.start < first.end


def _require_all_read(unit: TranslationUnit, symbol: Symbol) -> None:
    """Refuses to rename a symbol that a statement with a syntax error uses, since that use would be missed."""
    symbols = unit.analysis.symbols
    known = {*symbols.references, *(each.span for each in symbols.definitions)}
    for source in unit.sources if unit.analysis.errors else ():
        for kind, span in tokenize(source):
            in_scope = symbol.scope is None or _overlap(symbol.scope, span)
            if kind == "name" and span.text == symbol.name and span not in known and in_scope:
                raise _refusal(f"mend the error first: the `{span.text}` at {source.name}:{span.line} cannot be read")


def _in_pragmas(unit: TranslationUnit) -> Iterator[tuple[Span, Symbol]]:
    """The registers and gates that a test's expectations name."""
    for test in unit.suite.tests:
        whole = test.definition.span
        visible = unit.analysis.symbols.visible_at(whole.source, whole.end - 1) if test.expectations else []
        for expectation in test.expectations:
            span, bits = expectation.span, {bit.name for bit in expectation.bits}
            named = {
                each.name: each for each in visible if each.name in (expectation.gates if each.kind == "gate" else bits)
            }
            head = _EXPECTATION_HEAD.match(span.source.text, span.start)
            found = (
                each
                for each in _NAME.finditer(span.source.text, head.end() if head else span.end, span.end)
                if each[0] in named
            )
            for match in islice(found, len(expectation.bits) + len(expectation.gates)):
                yield Span(span.source, *match.span()), named[match[0]]


def _identity(source: Source) -> object:
    return os.path.realpath(source.path) if source.path else source


def _readings(workspace: Workspace, view: FileView, symbol: Symbol) -> Iterator[tuple[TranslationUnit, Symbol]]:
    """Each program that holds a definition, with the symbol that it has for it."""
    yield view.unit, symbol
    home, identity = symbol.span.source, _identity(symbol.span.source)
    for unit in _includers(workspace, home) if symbol.scope is None else ():
        own = next((each for each in unit.sources if _identity(each) == identity), None)
        if own and unit.program.source is not view.program.source:
            definitions = unit.analysis.symbols.definitions
            yield from (
                (unit, each) for each in definitions if each.span == Span(own, symbol.span.start, symbol.span.end)
            )


def _includers(workspace: Workspace, home: Source) -> Iterator[TranslationUnit]:
    """The files, open or not, whose text names a file, or names one that does."""
    if home.path is None:
        return
    others = {_identity(each): each for path in _files(workspace) if (each := workspace.source_at(path))}
    others |= {_identity(each.source): each.source for each in workspace.documents.values()}
    names = [home.path.name]
    for name in names:
        for key in [key for key, each in others.items() if name in each.text]:
            source = others.pop(key)
            names += [source.path.name] if source.path else []
            yield workspace.read(source)


def _files(workspace: Workspace) -> Iterator[Path]:
    for root in workspace.folders:
        for folder, inner, names in islice(os.walk(root), _MOST_FOLDERS):
            inner[:] = [each for each in inner if each[0] != "." and each not in ("node_modules", "site-packages")]
            yield from (Path(folder, name) for name in names if name.endswith(SOURCE_SUFFIXES))
