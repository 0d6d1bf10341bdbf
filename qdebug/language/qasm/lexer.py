"""Tokens. No word is a keyword here: the parser decides, since version 2 programs use version 3's words as names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from qdebug.language.source.text import Source, Span

CLASSICAL_TYPES = frozenset({"bool", "bit", "int", "uint", "float", "angle", "complex", "duration", "stretch", "array"})
MODIFIERS = frozenset({"ctrl", "negctrl", "inv", "pow"})
_RESERVED_IN_2 = frozenset(
    {"OPENQASM", "include", "qreg", "creg", "gate", "opaque", "measure", "reset", "barrier", "if"}
)
_CONTROL_FLOW = frozenset({"else", "for", "while", "switch", "break", "continue", "return"})
RESERVED = {2: _RESERVED_IN_2, 3: _RESERVED_IN_2 | _CONTROL_FLOW | {"def", "const", "let", "true", "false"}}
KEYWORDS = (
    RESERVED[3]
    | CLASSICAL_TYPES
    | MODIFIERS
    | {"qubit", "input", "output", "extern", "readonly", "mutable", "in", "case", "default", "end"}
    | {"box", "delay", "nop", "durationof", "pragma", "cal", "defcal", "defcalgrammar"}
)
ASSIGNMENTS = frozenset({"=", "+=", "-=", "*=", "/=", "%=", "**=", "&=", "|=", "^=", "<<=", ">>="})

# IBM's further ways to measure, such as `measure_2`. They differ from `measure` only in their pulses.
NUMBERED_MEASURE = re.compile(r"measure_\d+")

COMMENT = r"//[^\r\n]*|/\*(?s:.*?)\*/"
# A text that is not a token becomes an `invalid` one, so this matches at every position.
TOKEN = re.compile(
    r"[\s\ufeff\x1a]*+(?:"
    r"(?P<assertion>assert-[A-Za-z]\w*)"
    r"|(?P<name>[^\W\d]\w*|\#(?:dim|pragma)\b)"
    r"|(?P<number>0[xX]\w*|(?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)(?:[eE][-+]?[0-9]+)?\w*)"
    rf"|(?P<comment>{COMMENT})"
    r"|(?P<operator>~=|[;,()\[\]{}:@~]|->|\+\+|&&|\|\||(?!/\*)(?:\*\*|<<|>>|[-+*/%&|^<>=!])=?)"
    r"|(?P<physical>\$[0-9]+)"
    r"""|(?P<string>"[^"\r\n]*"|'[^'\r\n]*')"""
    r"""|(?P<invalid>/\*(?s:.*)|[“”„‘’«"'][^“”‘’»"'\r\n;]*[“”‘’»"']?|\#[^\r\n]*|.)"""
    r"|(?P<end>\Z))"
)
_LINE = re.compile(r"[^\r\n]*")
_BRACE = re.compile(rf'{COMMENT}|"[^"\r\n]*"|[{{}}]')


class Token(NamedTuple):
    """`kind` is name, assertion, number, string, physical, operator, comment, verbatim or invalid.

    A `verbatim` token is text for other tools: a pragma, an annotation, or the body of a calibration.
    """

    kind: str
    span: Span


def line_end(text: str, position: int) -> int:
    match = _LINE.match(text, position)
    return match.end() if match else position


def end_of_braces(text: str, position: int) -> int | None:
    """The offset after the `}` that closes the first `{` from `position`, for text in another language."""
    depth = 0
    for match in _BRACE.finditer(text, position):
        depth += {"{": 1, "}": -1}.get(match.group(), 0)
        if depth <= 0 and match.group() == "}":
            return match.end()
    return None


def tokenize(source: Source, start: int = 0, end: int | None = None) -> Iterator[Token]:
    """Every token, comments included; only white space lies between them. Never fails.

    A `//%` assertion is one comment. For the tokens inside it, pass its span less the three-character marker.
    """
    text = source.text
    end = len(text) if end is None else end
    at_statement, in_calibration = True, False
    while (match := TOKEN.match(text, start, end)) and (kind := match.lastgroup or "end") != "end":
        word, (first, start) = match.group(kind), match.span(kind)
        if at_statement and word in ("pragma", "#pragma", "@"):
            kind, start = "verbatim", min(end, line_end(text, first))
        elif in_calibration and word == "{":
            kind, start = "verbatim", min(end, end_of_braces(text, first) or end)
        yield Token(kind, Span(source, first, start))
        if kind != "comment":
            ended = kind == "verbatim" or word in (";", "{", "}")
            in_calibration = not ended and (in_calibration or (at_statement and word in ("cal", "defcal")))
            at_statement = ended
