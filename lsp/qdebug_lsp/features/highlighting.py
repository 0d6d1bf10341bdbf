"""What each word is, for colouring."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from qdebug.checks.testing.outcomes import METRICS
from qdebug.checks.testing.suite import EXPECTATIONS, SETTINGS
from qdebug.language.program.conditions import CONDITION_FUNCTIONS
from qdebug.language.program.operators import FUNCTIONS
from qdebug.language.program.values import CONSTANTS
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.checker.context import Symbol
from qdebug.language.qasm.lexer import CLASSICAL_TYPES, KEYWORDS, MODIFIERS, Token
from qdebug.language.source.text import Span
from qdebug_lsp.features.syntax import comment_at, is_quantum
from qdebug_lsp.workspace import FileView

KINDS = (
    "keyword",
    "modifier",
    "type",
    "function",
    "variable",
    "parameter",
    "macro",
    "number",
    "string",
    "comment",
    "operator",
)
TRAITS = ("declaration", "readonly", "defaultLibrary", "quantum")

_PLAIN = {
    "number": "number",
    "string": "string",
    "comment": "comment",
    "assertion": "macro",
    "marker": "macro",
    "verbatim": "macro",
}
_OF_SYMBOL = {"gate": "function", "def": "function", "extern": "function", "parameter": "parameter"}
_TYPES = CLASSICAL_TYPES | {"qubit", "qreg", "creg"}
_PRAGMA_WORDS = {"expect", "ref", "atol", "subset_of", *SETTINGS, *EXPECTATIONS, *METRICS}
_ASSERTION_WORDS = {word for form in ASSERTIONS.values() for word in form.words}
_PUNCTUATION = frozenset(";,()[]{}:")
_LINE = re.compile(r"[^\r\n]+")

_Meaning = tuple[str, tuple[str, ...]]


class Highlight(NamedTuple):
    """One word, or one line of a longer token."""

    span: Span
    kind: str
    traits: tuple[str, ...]


def highlights(view: FileView) -> Iterator[Highlight]:
    symbols = view.unit.analysis.symbols
    named = {each.span: each for each in symbols.definitions} | symbols.references
    for token in view.words:
        symbol, span = named.get(token.span), token.span
        if meaning := _of_symbol(symbol, span) if symbol else _of_token(view, token):
            for line in _LINE.finditer(span.source.text, span.start, span.end):
                yield Highlight(Span(span.source, *line.span()), *meaning)


def _of_symbol(symbol: Symbol, span: Span) -> _Meaning:
    kind = _OF_SYMBOL.get(symbol.kind, "variable")
    traits = {"declaration": span == symbol.span, "readonly": symbol.kind == "const", "quantum": is_quantum(symbol)}
    return kind, tuple(name for name, holds in traits.items() if holds)


def _of_token(view: FileView, token: Token) -> _Meaning | None:
    word = token.span.text
    if token.kind == "operator":
        return None if word in _PUNCTUATION else ("operator", ())
    if token.kind == "physical":
        return "variable", ("quantum",)
    if token.kind != "name":
        return (_PLAIN[token.kind], ()) if token.kind in _PLAIN else None
    if word in _PRAGMA_WORDS and comment_at(view, token.span.end):
        return "macro", ()
    if word in KEYWORDS or word in _ASSERTION_WORDS:
        return "type" if word in _TYPES else "modifier" if word in MODIFIERS else "keyword", ()
    if word in CONSTANTS:
        return "variable", ("readonly", "defaultLibrary")
    is_function = word in FUNCTIONS or word in CONDITION_FUNCTIONS
    return ("function", ("defaultLibrary",)) if is_function or view.program.built_in_gate(word) else None
