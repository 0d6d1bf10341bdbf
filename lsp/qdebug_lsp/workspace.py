"""The open documents, and the programs that they make up."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from qdebug.checks.testing.expectation import PREFIX
from qdebug.checks.testing.suite import Suite, read_suite
from qdebug.language.program.program import Program
from qdebug.language.program.statements import Include, Statement
from qdebug.language.qasm.frontend import Analysis, analyse
from qdebug.language.qasm.lexer import Token, tokenize
from qdebug.language.source.diagnostics import Diagnostic, InputError, LimitError
from qdebug.language.source.files import file_stamp, read_source
from qdebug.language.source.text import Source, Span
from qdebug.runtime.project import FILE_NAME, Project, find_project
from qdebug.sdks.loading.loader import QASM_SUFFIXES
from qdebug_lsp.settings import EditorSettings

SOURCE_SUFFIXES = (*QASM_SUFFIXES, ".inc")
# What a file was when it was read: the text of an open document, or the time and size on disk.
_Stamp = Source | tuple[int, int] | None


@dataclass(frozen=True, slots=True)
class OpenDocument:
    """A text that the editor has open. `real_path` is None if it has no file."""

    uri: str
    version: int
    source: Source
    real_path: str | None


@dataclass(eq=False)
class TranslationUnit:
    """One reading of a file with all that it includes. It never changes: an edit makes a new one.

    It is not `readable` if a limit stopped the reading, and then has no statements.
    """

    analysis: Analysis
    settings: EditorSettings
    include_dirs: tuple[Path, ...]
    stamps: dict[str, _Stamp] = field(default_factory=dict)
    readable: bool = True

    @property
    def program(self) -> Program:
        return self.analysis.program

    @cached_property
    def sources(self) -> list[Source]:
        included = (each.source for each in self.program.statements if type(each) is Include and each.source)
        return list(dict.fromkeys([self.program.source, *included]))

    @cached_property
    def suite(self) -> Suite:
        return read_suite(self.program)

    @property
    def can_run(self) -> bool:
        return not self.analysis.errors


@dataclass(eq=False)
class FileView:
    """One file of a unit: what a feature works on."""

    unit: TranslationUnit
    source: Source

    @property
    def program(self) -> Program:
        return self.unit.program

    @cached_property
    def statements(self) -> list[Statement]:
        """The top-level statements of this file."""
        own = {each.span.start: each for each in self.program.statements if each.span.source is self.source}
        return list(own.values())

    @cached_property
    def tokens(self) -> list[Token]:
        return list(tokenize(self.source)) if self.unit.readable else []

    @cached_property
    def words(self) -> list[Token]:
        """As `tokens`, but each `//%` comment is a `marker` and the tokens after it."""
        found = []
        for token in self.tokens:
            if token.kind == "comment" and token.span.text.startswith(PREFIX):
                marker = Span(self.source, token.span.start, token.span.start + len(PREFIX))
                found += [Token("marker", marker), *tokenize(self.source, marker.end, token.span.end)]
            else:
                found.append(token)
        return found

    @cached_property
    def unbalanced_marks(self) -> list[Span]:
        """Every `{`, `}` and `;` if some block lacks its `}`, and else none."""
        text = self.source.text
        if "{" not in text:
            return []
        marks = [span for kind, span in self.tokens if kind == "operator" and text[span.start] in "{};"]
        counts = Counter(text[span.start] for span in marks)
        return marks if counts["{"] > counts["}"] else []


class Workspace:
    """Open documents stand in for their files. One that another includes is read as a part of that one.

    `include_changed` is called when it notices that an included file or a pyproject.toml is not what it was.
    """

    def __init__(self, include_changed: Callable[[], None] = lambda: None) -> None:
        self._include_changed = include_changed
        self.settings = EditorSettings()
        self.folders: list[Path] = []
        self.documents: dict[str, OpenDocument] = {}
        self._units: dict[str, TranslationUnit] = {}
        self._views: dict[str, FileView] = {}

    def configure(self, settings: EditorSettings, folders: list[Path]) -> None:
        if (settings, folders) != (self.settings, self.folders):
            self.settings, self.folders = settings, folders
            self._units.clear()

    def put(self, uri: str, version: int, text: str, path: Path | None) -> None:
        source = Source(path.name if path else uri, text, path)
        self.documents[uri] = OpenDocument(uri, version, source, os.path.realpath(path) if path else None)

    def close(self, uri: str) -> None:
        for table in (self.documents, self._units, self._views):
            table.pop(uri, None)

    def document_of(self, source: Source) -> OpenDocument | None:
        return next((each for each in self.documents.values() if each.source is source), None)

    def roots(self) -> list[TranslationUnit]:
        """The open documents that no other includes. If some include each other, one of them counts."""
        roots: list[TranslationUnit] = []
        for unit in sorted(map(self._unit, self.documents.values()), key=lambda each: -len(each.sources)):
            if not any(unit.program.source in root.sources for root in roots):
                roots.append(unit)
        return roots

    def view(self, uri: str) -> FileView | None:
        document = self.documents.get(uri)
        if document is None:
            return None
        unit = next((root for root in self.roots() if document.source in root.sources), None) or self._unit(document)
        if uri not in self._views or self._views[uri].unit is not unit:
            self._views[uri] = FileView(unit, document.source)
        return self._views[uri]

    def own_view(self, uri: str) -> FileView | None:
        """A document read as a program of its own, even if another includes it."""
        document = self.documents.get(uri)
        return FileView(self._unit(document), document.source) if document else None

    def read(self, main: Source) -> TranslationUnit:
        stamps: dict[str, _Stamp] = {}
        home = main.path.parent if main.path else next(iter(self.folders), None)
        for folder in (home, *home.parents) if home else ():
            stamps[str(folder / FILE_NAME)] = self._stamp(str(folder / FILE_NAME))
        project, complaints = _project_at(home)
        settings = self.settings.within(project)
        limits, folders = settings.limits, tuple(self._include_dirs(main, settings))

        def read_included(path: Path) -> Source:
            stamp = stamps[str(path)] = self._stamp(str(path))
            return stamp if isinstance(stamp, Source) else read_source(path, limits)

        try:
            analysis = analyse(main, include_dirs=folders, limits=limits, read=read_included)
        except LimitError as error:
            unread = Analysis(Program(main, 3, ()), error.diagnostics, limits)
            return TranslationUnit(unread, settings, folders, stamps, readable=False)
        if complaints:
            analysis = replace(analysis, diagnostics=[*complaints, *analysis.diagnostics])
        return TranslationUnit(analysis, settings, folders, stamps)

    def source_at(self, path: Path) -> Source | None:
        """The open document, or else the file; None if it cannot be read."""
        stamp = self._stamp(str(path))
        if isinstance(stamp, Source):
            return stamp
        try:
            # Reading a pipe would wait for ever.
            return read_source(path, self.settings.limits) if stamp and path.is_file() else None
        except (InputError, LimitError):
            return None

    def _unit(self, document: OpenDocument) -> TranslationUnit:
        unit = self._units.get(document.uri)
        if unit and unit.program.source is document.source:
            if all(self._stamp(path) == stamp for path, stamp in unit.stamps.items()):
                return unit
            self._include_changed()
        unit = self._units[document.uri] = self.read(document.source)
        return unit

    def _stamp(self, path: str) -> _Stamp:
        real_path = os.path.realpath(path)
        for document in self.documents.values():
            if document.real_path == real_path:
                return document.source
        return file_stamp(Path(path))

    def _include_dirs(self, main: Source, settings: EditorSettings) -> Iterator[Path]:
        """A relative path starts at the file's workspace folder, or else at its own."""
        homes = [folder for folder in self.folders if main.path and main.path.is_relative_to(folder)]
        home = max(homes, default=main.path.parent if main.path else next(iter(self.folders), Path()))
        for path in settings.include_paths:
            yield home / os.path.expanduser(path)  # noqa: PTH111 (`Path` raises for an unknown user)


def _project_at(folder: Path | None) -> tuple[Project, list[Diagnostic]]:
    """Wrong settings are an error in each of the project's programs, as they are for the commands."""
    try:
        return find_project(folder) if folder else Project(), []
    except InputError as error:
        return Project(), error.diagnostics
