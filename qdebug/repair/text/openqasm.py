"""Changing OpenQASM files: putting statements in as the file is laid out, and loading the edited text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from qdebug.language.program import statements as s
from qdebug.language.program.program import Program
from qdebug.language.qasm.frontend import analyse, parse_statement
from qdebug.language.qasm.lexer import COMMENT
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span
from qdebug.repair.outline import CodeBlock, Slot
from qdebug.repair.text.edits import Draft, TextEdit, indentation, text_after, text_before
from qdebug.sdks.loading.loader import is_openqasm_name

_COMMENT = re.compile(COMMENT)


def draft_of(program: Program) -> Draft:
    return Draft([program.source, *(include.source for include in _includes(program) if include.source)])


def load_draft(draft: Draft, original: Program, limits: Limits) -> Program | None:
    """The program that a draft of `original` reads as, or None if it has errors. No file is read from disk again."""
    if not draft.edits:
        return original

    def read(path: Path) -> Source:
        for source in draft.sources.values():
            if source.path and source.path.resolve() == path.resolve():
                return source
        raise InputError("file-not-found", f"there is no file `{path}`")

    included = [(each.source.path, len(Path(each.path).parts)) for each in _includes(original) if each.source]
    folders = list(dict.fromkeys(Path(*path.parts[:-depth]) for path, depth in included if path))
    analysis = analyse(draft.sources[original.source], include_dirs=folders, limits=limits, read=read)
    return None if analysis.errors else analysis.program


def _includes(program: Program) -> list[s.Include]:
    return [statement for statement in program.statements if type(statement) is s.Include]


def require_text(program: Program, command: str) -> None:
    """Only OpenQASM text can be edited: a program from an SDK has only a listing."""
    if program.listing is not None:
        raise _not_text(program.source.name, command)


def require_text_name(name: str, command: str) -> None:
    """As `require_text`, before loading, so that a script is not run only to be refused."""
    if not is_openqasm_name(name):
        raise _not_text(name, command)


def _not_text(name: str, command: str) -> InputError:
    edited = "OpenQASM text or a Python script" if command == "fix" else "OpenQASM text"
    advice = f"write it out with `qdebug translate {name} --to qasm3`, and run `qdebug {command}` on that"
    return InputError("not-openqasm", f"`qdebug {command}` edits {edited}, which `{name}` is not", help=advice)


def is_braced(block: CodeBlock) -> bool:
    """Whether a block has braces. The one statement after an `if` or a loop's header may have none."""
    if block.owner is None:
        return True
    header = block.owner.span.source.text[block.owner.span.start : block.body[0].span.start]
    return _COMMENT.sub("", header).rstrip().endswith("{")


def extent(statement: s.Statement) -> Span:
    """A statement's span, with the `//%` of an assertion in a comment."""
    span = statement.span
    if isinstance(statement, s.Assertion) and statement.in_comment:
        return Span(span.source, span.source.text.rfind("//%", 0, span.start), span.end)
    return span


def insert_before(anchor: s.Statement, texts: Sequence[str]) -> TextEdit:
    span = extent(anchor)
    own_lines = not text_before(span).strip() or any("//" in text for text in texts)
    separator = span.source.newline + indentation(span) if own_lines else " "
    if own_lines and text_before(span).strip():
        return TextEdit(Span(span.source, span.start, span.start), separator + separator.join(texts) + separator)
    return TextEdit(Span(span.source, span.start, span.start), "".join(text + separator for text in texts))


def insert_after(anchor: s.Statement, texts: Sequence[str]) -> TextEdit:
    span = extent(anchor)
    rest, separator = text_after(span), span.source.newline + indentation(span)
    if not _COMMENT.sub("", rest).strip():
        end = span.end + len(rest)
        return TextEdit(Span(span.source, end, end), "".join(separator + text for text in texts))
    if any("//" in text for text in texts):
        return TextEdit(Span(span.source, span.end, span.end), separator + separator.join(texts) + separator)
    return TextEdit(Span(span.source, span.end, span.end), "".join(" " + text for text in texts))


def insertion(gap: Slot, texts: Sequence[str], after: bool) -> list[TextEdit]:
    """New statements in a gap: next to the statement before it if `after`, else next to the one that follows."""
    body = gap.block.body
    if not is_braced(gap.block):
        span = body[0].span
        parts = [span.text, *texts] if gap.start else [*texts, span.text]
        return [TextEdit(span, f"{{ {' '.join(parts)} }}")]
    previous = body[gap.start - 1] if gap.start else None
    following = body[gap.start] if gap.start < len(body) else None
    if previous is None or following is None:
        return [insert_after(body[-1], texts) if following is None else insert_before(following, texts)]
    if previous.span.source is not following.span.source:
        # Where two files meet, the program's own is the one to change. A reference's assertion is in no file.
        main, source = body[0].span.source, following.span.source
        after = source is not main and (not isinstance(previous, s.Include) or source.path is None)
    return [insert_after(previous, texts) if after else insert_before(following, texts)]


@lru_cache(maxsize=1 << 14)
def parsed(text: str, version: int) -> s.Statement | None:
    """One statement, or None if the text is not one."""
    try:
        return parse_statement(text, version)
    except InputError:
        return None


def head_of(call: s.GateCall) -> str:
    """The statement up to its operands."""
    return call.span.source.text[call.span.start : call.operands[0].span.start].rstrip()
