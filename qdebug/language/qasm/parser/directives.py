"""Includes, and the statements addressed to other tools: pragmas, annotations and calibrations."""

from __future__ import annotations

from qdebug.language.program.statements import Directive, Include
from qdebug.language.qasm.assertions.near_misses import mistyped_directive
from qdebug.language.qasm.findings import ParseError
from qdebug.language.qasm.lexer import end_of_braces, line_end
from qdebug.language.qasm.parser.cursor import Cursor


def include(cursor: Cursor) -> Include:
    start = cursor.start
    cursor.advance()
    path = cursor.string("a file name in double quotes")
    return Include(cursor.finish(start), path.text[1:-1], path)


def line_directive(cursor: Cursor) -> Directive:
    start, is_annotation = cursor.start, cursor.word == "@"
    if is_annotation and not cursor.text[cursor.end : cursor.end + 1].isidentifier():
        raise cursor.unexpected("a statement")
    cursor.resume_at(min(cursor.stop, line_end(cursor.text, start)))
    if mistake := mistyped_directive(cursor.since(start)):
        cursor.findings.add(mistake)
    if is_annotation and (cursor.kind == "end" or cursor.word == "}"):
        cursor.findings.error("syntax-error", "this annotation has no statement after it", cursor.since(start))
    return Directive(cursor.since(start), "annotation" if is_annotation else "pragma")


def calibration_grammar(cursor: Cursor) -> Directive:
    start = cursor.start
    cursor.advance()
    cursor.string("a grammar's name in double quotes")
    return Directive(cursor.finish(start), "defcalgrammar")


def calibration(cursor: Cursor) -> Directive:
    start, name = cursor.start, None
    if cursor.accept("defcal"):
        if cursor.kind != "name":
            raise cursor.unexpected("the name of a gate")
        name = cursor.word
        while cursor.word not in ("{", "}", ";", ""):
            cursor.advance()
    else:
        cursor.advance()
    if cursor.word != "{":
        raise cursor.unexpected("`{`")
    opening, end = cursor.here(), end_of_braces(cursor.text, cursor.start)
    cursor.resume_at(min(cursor.stop, end or cursor.stop))
    if end is None:
        raise ParseError(cursor.unclosed(opening))
    return Directive(cursor.since(start), "defcal" if name else "cal", name)
