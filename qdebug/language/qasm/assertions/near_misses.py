"""Telling which text was meant as an assertion. One that was skipped would look as if it had passed."""

from __future__ import annotations

import re
import unicodedata

from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.findings import misspelt
from qdebug.language.source.diagnostics import Diagnostic, QdebugError, closest
from qdebug.language.source.prose import quoted
from qdebug.language.source.text import Span

# Most programs need none of these patterns, so they are compiled on first use.
_KINDS = "|".join(form.kind for form in ASSERTIONS.values())
# Misspelt assertions count too, so that the parser reports them.
_ASSERTION_COMMENT = rf"//%\s*(?:assert(?![a-z])|\w+\W(?:{_KINDS})\b)"
# A comment's opening with a `%` that is not quite `//%`, or with a neighbour of that key. `// //%` is commented out.
_GARBLED_MARKER = r"(?:///?|/\*+)[^\w/]*%[^\w/]*|//[#$&^@]\s*"
_DIRECTIVE = r"(?:#?pragma\s+|@)(?:qdebug[\s.:]+)?%?\s*"
_TWO_WORDS = r"(?P<verb>assert(?:ion|s(?![a-z]))?|[^\W\d_]+)(?P<gap>[\W_]{0,3})(?P<kind>[^\W\d_]+)"
_TARGET = r"[\w$.]+(?:\[[^\]]*\])?"
_OPERANDS = rf"[\s:(]*{_TARGET}(?:\s*,\s*{_TARGET}|\s+\d+)*\)?\s*(?:[;{{\"#].*|//.*)?"


def is_assertion_comment(comment: str) -> bool:
    return comment.startswith("//%") and re.match(_ASSERTION_COMMENT, comment, re.IGNORECASE) is not None


def unknown_assertion(first: Span) -> Diagnostic:
    written = re.compile(rf"\w+(?:[^\w\s]\w+| (?:{_KINDS})\b)?").match(first.source.text, first.start)
    span = Span(first.source, first.start, written.end() if written else first.end)
    message = f"{quoted(span.text)} is not an assertion"
    if odd := next((character for character in span.text if not character.isascii()), None):
        message += f" (it holds `{odd}`, U+{ord(odd):04X})"
    return misspelt("unknown-assertion", message, span, ASSERTIONS)


def visible(text: str) -> str:
    """The text without invisible characters, and with plain ones in place of their wide and typographic forms."""
    if text.isascii() or (text.isprintable() and unicodedata.is_normalized("NFKC", text)):
        return text
    return "".join(each for each in unicodedata.normalize("NFKC", text) if unicodedata.category(each) != "Cf")


def intended_assertion(text: str, may_be_prose: bool = False) -> str | None:
    """The text with its keyword spelt right, if it starts like an assertion. It must be `visible` already.

    Where it `may_be_prose`, it must also go on like one.
    """
    words = re.match(_TWO_WORDS, text, re.IGNORECASE)
    if words is None or not closest(words["verb"] + "?", ["assert"]):
        return None
    written, rest = words["kind"].lower(), text[words.end() :]
    kind = _kind_meant_by(written)
    keyword = f"assert-{kind}" if kind else closest(f"assert-{written}", ASSERTIONS) or next(iter(ASSERTIONS))
    is_one_word = bool(words["gap"]) and not any(map(str.isspace, words["gap"]))
    if kind and is_one_word and _is_well_formed(keyword + rest):
        return keyword + rest
    if (may_be_prose or not is_one_word) and not re.fullmatch(_OPERANDS, rest, re.DOTALL):
        return None
    if kind is None and not (is_one_word and re.search(r"[\d;{]", rest)):
        return None
    return keyword + rest


def _kind_meant_by(written: str) -> str | None:
    kinds = [form.kind for form in ASSERTIONS.values()]
    if written in kinds:
        return written
    return closest(written, kinds) or max(filter(written.startswith, kinds), key=len, default=None)


def _is_well_formed(text: str) -> bool:
    # The parser imports this module.
    from qdebug.language.qasm.frontend import parse_statement

    try:
        parse_statement(text, 3)
    except QdebugError:
        return False
    return True


def not_an_assertion(span: Span, spelling: str) -> Diagnostic:
    """The error for text that should read `spelling`."""
    message = f"this is nearly an assertion, and would not be checked; write `{spelling}`"
    if hidden := next((each for each in span.text if visible(each) != each), None):
        message += f" (it holds U+{ord(hidden):04X} {unicodedata.name(hidden, '')})"
    return Diagnostic("unknown-assertion", message, span, replacement=spelling)


def mistyped_comment(comment: Span) -> Diagnostic | None:
    """The error for a comment that is nearly a `//%` assertion, if it is."""
    text = visible(comment.text)
    marker = re.match(_GARBLED_MARKER, text)
    if marker is None:
        return None
    rest = text[marker.end() :].removesuffix("*/").strip()
    meant = intended_assertion(" ".join(rest.split()), may_be_prose="%" not in marker.group())
    return not_an_assertion(comment, f"//% {meant}") if meant else None


def mistyped_directive(directive: Span) -> Diagnostic | None:
    """The error for a pragma or an annotation that was meant as an assertion, if it was."""
    text = visible(directive.text)
    opening = re.match(_DIRECTIVE, text)
    meant = opening and intended_assertion(text[opening.end() :].rstrip(), may_be_prose=True)
    return not_an_assertion(directive, f"//% {meant}") if meant else None
