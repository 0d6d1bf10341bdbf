"""Messages about text that is not a token, which mostly comes from pasting out of a paper or a word processor."""

from __future__ import annotations

import unicodedata

from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.text import Span

_QUOTES = "“”„‘’«»"
_PLAIN = {
    **dict.fromkeys("−–—‐‑‒", "-"),
    **dict.fromkeys("×·⋅∗", "*"),
    **dict.fromkeys("÷∕⁄", "/"),
    **dict.fromkeys("\u200b\u200c\u200d\u2060\u00ad\u200e\u200f", ""),
    "→": "->",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "∣": "|",
    "、": ",",
}


def describe_invalid(span: Span) -> Diagnostic:
    """What is wrong with an `invalid` token."""
    text = span.text
    if text.startswith("/*"):
        opening = Span(span.source, span.start, span.start + 2)
        return Diagnostic("unexpected-end", "the file ends inside this comment: it has no `*/`", opening)
    if text.startswith("#"):
        return _hash_line(span)
    if quote := next((character for character in text if character in _QUOTES), None):
        message = f'{_named(quote)} is a typographic quote; write `"`'
        plain = '"' + text.strip(_QUOTES + "\"'") + '"' if len(text) > 1 else '"'
        return Diagnostic("typographic-character", message, span, replacement=plain)
    if text[0] in "\"'":
        if span.end == len(span.source.text):
            return Diagnostic("unexpected-end", "the file ends inside this string; is it cut off?", span)
        return Diagnostic("invalid-string", f"this string has no closing `{text[0]}`", span)
    return _character(span)


def _hash_line(span: Span) -> Diagnostic:
    if span.text.startswith("#include"):
        mark = Span(span.source, span.start, span.start + 1)
        return Diagnostic("unexpected-character", "`include` is written without `#`", mark, replacement="")
    message = "unexpected `#`; a comment starts with `//`"
    return Diagnostic("unexpected-character", message, span, replacement="//" + span.text[1:])


def _character(span: Span) -> Diagnostic:
    character = span.text
    plain = _PLAIN.get(character, unicodedata.normalize("NFKC", character))
    if plain == character or not plain.isascii():
        hint = "; write `sqrt(…)`" if character == "√" else ""
        return Diagnostic("unexpected-character", f"unexpected character {_named(character)}{hint}", span)
    advice = f"is a typographic character; write `{plain}`" if plain else "is an invisible character; delete it"
    return Diagnostic("typographic-character", f"{_named(character)} {advice}", span, replacement=plain)


def _named(character: str) -> str:
    if character.isascii() and character.isprintable():
        return f"`{character}`"
    code = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
    return f"`{character}` ({code})" if character.isprintable() else code
