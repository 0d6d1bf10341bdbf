"""A program with edits made to its text, loaded again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from qdebug.language.program.program import Program
from qdebug.language.program.statements import Include
from qdebug.language.qasm.frontend import analyse
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source
from qdebug.repair.text.edits import TextEdit, composed, edited_texts, original_offset
from qdebug.sdks.loading.loader import is_openqasm_name

# A circuit that was given as an SDK's object has a listing, whose name is in angle brackets too.


@dataclass(frozen=True, eq=False)
class EditedProgram:
    """`edits` are in the files of `original`. Nothing is read from disk: includes are as they were loaded."""

    original: Program
    limits: Limits
    edits: tuple[TextEdit, ...] = ()

    @cached_property
    def sources(self) -> dict[Source, Source]:
        """Each file of the original, and what it is in this draft."""
        files = [self.original.source, *(include.source for include in self._includes if include.source)]
        changed = {source: replace(source, text=text) for source, text in edited_texts(self.edits).items()}
        return {source: changed.get(source, source) for source in files}

    @cached_property
    def program(self) -> Program | None:
        """None if the edited text has errors."""
        if not self.edits:
            return self.original
        analysis = analyse(
            self.sources[self.original.source], include_dirs=self._folders(), limits=self.limits, read=self._read
        )
        return None if analysis.errors else analysis.program

    def then(self, edits: Sequence[TextEdit]) -> EditedProgram:
        """With further edits, whose spans are in this draft's files."""
        combined = list(self.edits)
        for source in dict.fromkeys(edit.span.source for edit in edits):
            own = (edit for edit in edits if edit.span.source is source)
            combined = composed(combined, self._original_of(source), own)
        return EditedProgram(self.original, self.limits, tuple(combined))

    def original_line(self, source: Source, line: int) -> tuple[Source, int]:
        """The file and line that a line of this draft comes from."""
        original = self._original_of(source)
        if line > len(source.line_starts):
            return original, len(original.line_starts) + 1
        own = (edit for edit in self.edits if edit.span.source is original)
        return original, original.line_of(original_offset(own, source.line_span(line).start))

    def _original_of(self, source: Source) -> Source:
        return next(original for original, current in self.sources.items() if current is source)

    @cached_property
    def _includes(self) -> list[Include]:
        return [statement for statement in self.original.statements if type(statement) is Include]

    def _folders(self) -> list[Path]:
        """The folders in which the original's includes were found."""
        found = [(each.source.path, len(Path(each.path).parts)) for each in self._includes if each.source]
        return list(dict.fromkeys(Path(*path.parts[:-depth]) for path, depth in found if path))

    def _read(self, path: Path) -> Source:
        for source in self.sources.values():
            if source.path and source.path.resolve() == path.resolve():
                return source
        raise InputError("file-not-found", f"there is no file `{path}`")


def require_text(program: Program, command: str) -> None:
    """Only OpenQASM text can be edited: a program from an SDK has only a listing."""
    if program.listing is not None:
        raise _not_text(program.source.name, command)


def require_text_name(name: str, command: str) -> None:
    """For use before loading, so that a script is not run only to be refused."""
    if not is_openqasm_name(name):
        raise _not_text(name, command)


def _not_text(name: str, command: str) -> InputError:
    edited = "OpenQASM text or a Python script" if command == "fix" else "OpenQASM text"
    advice = f"write it out with `qdebug translate {name} --to qasm3`, and run `qdebug {command}` on that"
    return InputError("not-openqasm", f"`qdebug {command}` edits {edited}, which `{name}` is not", help=advice)
