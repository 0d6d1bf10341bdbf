"""Quil text as instructions with their places. It needs no SDK."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.near_misses import intended_assertion, not_an_assertion, visible
from qdebug.language.source.diagnostics import Diagnostic, InputError
from qdebug.language.source.files import read_source
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span

NAME = r"[A-Za-z_](?:[\w-]*\w)?"
STRING = r'"(?:[^"\\]|\\.)*"'
_PIECE = re.compile(rf'(?P<comment>#.*)|(?:{STRING}|[^;#"])+|(?P<unclosed>")')
_ASSERTION_COMMENT = re.compile(r"#[%\s]*(?=(assert-[\w-]+))", re.IGNORECASE)
# What may stand before a mistyped assertion. A second `#` after a space comments one out.
_BEFORE_ASSERTION = re.compile(r"#+[%:!\s]*|PRAGMA\s+", re.IGNORECASE)
_ASSERTION_PRAGMA = re.compile(r"PRAGMA\s+((?i:assert-)[\w-]+)")
_WITH_BODY = {"DEFGATE", "DEFCIRCUIT", "DEFCAL", "DEFFRAME", "DEFWAVEFORM"}


@dataclass(slots=True)
class QuilInstruction:
    """`word` and the `rest` of its text. A definition has the indented lines below it as its `body`.

    An assertion in a comment has the word `#`.
    """

    word: str
    rest: str
    span: Span
    body: list[QuilInstruction] = field(default_factory=list)

    @property
    def text(self) -> str:
        return self.span.text


def instructions(source: Source, limits: Limits, including: tuple[Source, ...] = ()) -> list[QuilInstruction]:
    """The instructions of a file, with those of included files in place of each `INCLUDE`."""
    found: list[QuilInstruction] = []
    mistakes: list[Diagnostic] = []
    definition: QuilInstruction | None = None
    for line in range(1, len(source.line_starts) + 1):
        is_indented = source.line_text(line)[:1].isspace()
        for instruction in _on_line(source, line, mistakes):
            if definition and is_indented and source.line_span(line).column > definition.span.column:
                definition.body.append(instruction)
                continue
            definition = instruction if instruction.word in _WITH_BODY else None
            if instruction.word == "INCLUDE":
                found += _included(instruction, limits, (*including, source))
            else:
                found.append(instruction)
    if mistakes:
        raise InputError.of(mistakes)
    return found


def _on_line(source: Source, line: int, mistakes: list[Diagnostic]) -> Iterator[QuilInstruction]:
    start = source.line_starts[line - 1]
    for piece in _PIECE.finditer(source.text, start, start + len(source.line_text(line))):
        text = piece.group().strip()
        span = Span(source, first := piece.end() - len(piece.group().lstrip()), first + len(text))
        if piece["unclosed"]:
            raise InputError("syntax-error", "this string is not closed", span)
        if (marker := _ASSERTION_COMMENT.match(text)) and marker[1].lower() in ASSERTIONS:
            yield QuilInstruction(
                "#", text[marker.end() :].partition("#")[0], Span(source, first + marker.end(), span.end)
            )
        elif mistake := _near_assertion(span):
            mistakes.append(mistake)
        elif text and not piece["comment"]:
            word = match.group() if (match := re.match(NAME, text)) else ""
            yield QuilInstruction(word, text[len(word) :].strip(), span)


def _near_assertion(span: Span) -> Diagnostic | None:
    """A comment or a pragma that was meant as an assertion would be skipped, and look as if it had passed."""
    text = visible(span.text)
    opening = _BEFORE_ASSERTION.match(text)
    pragma = _ASSERTION_PRAGMA.match(span.text)
    if opening is None or (pragma and pragma[1].lower() in ASSERTIONS):
        return None
    is_comment, rest = text.startswith("#"), text[opening.end() :]
    meant = intended_assertion(rest, may_be_prose=is_comment)
    is_commented_out = text.startswith("##") and meant == rest
    if meant is None or is_commented_out:
        return None
    keyword, gap, operands = meant.partition(" ")
    return not_an_assertion(span, f"# {meant}" if is_comment else f"PRAGMA {keyword.upper()}{gap}{operands}")


def _included(instruction: QuilInstruction, limits: Limits, including: tuple[Source, ...]) -> list[QuilInstruction]:
    outer = including[-1].path
    if outer is None or not re.fullmatch(STRING, instruction.rest):
        raise InputError(
            "syntax-error", "`INCLUDE` needs a name in double quotes, and must be in a file", instruction.span
        )
    path = outer.parent / unquoted(instruction.rest)
    try:
        source = read_source(path, limits)
    except InputError as error:
        raise InputError(error.diagnostics[0].code, error.diagnostics[0].message, instruction.span) from None
    if any(other.path and other.path.resolve() == path.resolve() for other in including):
        raise InputError("include-cycle", f"`{path}` includes itself", instruction.span)
    if len(including) > limits.max_nesting:
        raise limits.exceeded("max_nesting", "includes are nested too deeply", instruction.span)
    return instructions(source, limits, including)


def unquoted(string: str) -> str:
    return re.sub(r"\\(.)", r"\1", string[1:-1])


def split_arguments(text: str) -> tuple[list[str], str]:
    """The arguments in the brackets that the text starts with, if it does, and what follows them."""
    if not text.startswith("("):
        return [], text
    arguments, depth, start = [], 0, 1
    for mark in re.finditer(r"[(),]", text):
        depth += {"(": 1, ")": -1, ",": 0}[mark.group()]
        if depth == 0 or (depth == 1 and mark.group() == ","):
            arguments.append(text[start : mark.start()].strip())
            start = mark.end()
        if depth == 0:
            return ([] if arguments == [""] else arguments), text[start:].strip()
    raise InputError("syntax-error", "a `(` is not closed")
