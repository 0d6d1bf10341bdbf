"""What could be typed at a place."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Literal

from qdebug.checks.lint.rules import RULES
from qdebug.checks.testing.expectation import PREFIX
from qdebug.checks.testing.outcomes import METRICS
from qdebug.checks.testing.suite import BACKENDS, EXPECTATIONS, RUNTIMES, SETTINGS, SUMMARIES
from qdebug.language.gates.standard_names import BUILT_IN_LIBRARIES
from qdebug.language.gates.table import named_gates
from qdebug.language.program.operators import FUNCTIONS
from qdebug.language.program.statements import GateDefinition
from qdebug.language.program.values import CONSTANTS
from qdebug.language.qasm import lexer
from qdebug.language.qasm.assertions.contract import ContractBlocks
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.near_misses import is_assertion_comment
from qdebug.language.qasm.checker.context import Symbol
from qdebug.language.source.text import Span
from qdebug_lsp.features import signatures
from qdebug_lsp.features.syntax import comment_at, is_quantum, nodes_at, open_brackets, statement_so_far
from qdebug_lsp.workspace import FileView

Kind = Literal["gate", "function", "qubit", "variable", "constant", "keyword", "assertion", "pragma", "file", "word"]

_WORD = re.compile(r"(?<![\w$])(?:assert-)?[\w$]*$")
_INCLUDE = re.compile(r"""\binclude\s*["']((?:[^"']*/)?)([^"'/]*)$""")
_RULE = re.compile(r"qdebug:\s*ignore(?:-file)?\s*\[(?:[^\]]*[\s,])?([\w-]*)$")
_PRAGMA_START = re.compile(rf"{PREFIX}\s*((?:expect\s+)?[\w-]*)$")
_PRAGMA_WORDS = {"backend": BACKENDS, "runtime": RUNTIMES, "expect distribution": ("ref", *METRICS)}
_DECLARING = lexer.CLASSICAL_TYPES | {"qubit", "qreg", "creg", "gate", "def", "opaque", "extern", "let", "OPENQASM"}
_BEFORE_TYPE = ("const", "input", "output", "for", "readonly", "mutable")
_NOT_FIRST = {"in", "true", "false", "durationof", "readonly", "mutable"}
_LONGEST_LINE = 500


@dataclass(frozen=True, slots=True)
class Completion:
    """One suggestion. It inserts `snippet` where the editor takes snippets, or else `text`, or else its label."""

    label: str
    kind: Kind
    detail: str = ""
    documentation: str = ""
    text: str | None = None
    snippet: str | None = None


def complete(view: FileView, offset: int) -> tuple[Span, list[Completion]]:
    """What has been typed of the word so far, and what could take its place, the likeliest first."""
    source = view.source
    line = source.text[max(source.line_starts[source.line_of(offset) - 1], offset - _LONGEST_LINE) : offset]
    typed, found = _suggest(view, offset, line)
    unique: dict[str, Completion] = {}
    for each in found:
        unique.setdefault(each.label, each)
    return Span(source, offset - len(typed), offset), list(unique.values())


def _suggest(view: FileView, offset: int, line: str) -> tuple[str, Iterable[Completion]]:
    word, comment = match[0] if (match := _WORD.search(line)) else "", comment_at(view, offset)
    if comment is None and (match := _INCLUDE.search(line)):
        return match[2], _files(view, match[1])
    if comment and (match := _RULE.search(line)):
        return match[1], _words(RULES, "word")
    if comment and not comment.text.startswith(PREFIX):
        return word, ()
    if comment and (match := _PRAGMA_START.match(view.source.text, comment.start, offset)):
        return match[1], [*_pragmas(), *_assertions()]
    if comment and not is_assertion_comment(comment.text):
        return word, _in_pragma(
            view, offset, view.source.text[comment.start + len(PREFIX) : offset - len(word)].split()
        )
    return word, () if word[:1].isdigit() else _in_code(view, offset, statement_so_far(view, offset - len(word)))


def _in_code(view: FileView, offset: int, tokens: list[lexer.Token]) -> Iterable[Completion]:
    words, symbols = [each.span.text for each in tokens], _visible(view, offset)
    brackets = open_brackets(tokens)
    innermost = brackets[-1][0]
    qubits = _named(view, filter(is_quantum, symbols))
    if not words or words[-1] == "@":
        return _statement_starts(view, symbols, only_gates=bool(words))
    parts = ASSERTIONS[words[0]].parts if words[0] in ASSERTIONS else ()
    if functions := [name for part in parts for name in part.functions]:
        takes_qubits = any(words[index - 1] in functions for index, _ in brackets[1:])
        return [*(qubits if takes_qubits else ()), *_functions(functions), *_values(view, symbols)]
    if any(part.lists_bits for part in parts) and innermost < 0:
        return [*_named(view, filter(_is_bits, symbols)), *qubits]
    own_words = [word for part in parts for word in part.words]
    if any(word in words for word in own_words) or _is_in_contract(view, offset):
        return [*qubits, *_values(view, symbols)]
    if own_words and innermost < 0:
        return [*qubits, *_words(own_words, "keyword")]
    if words[-1] == "measure":
        return qubits
    if words[-1] in _BEFORE_TYPE or (words[0] in ("def", "extern") and words[-1] in ("(", ",", "->")):
        return _words(sorted(lexer.CLASSICAL_TYPES | {"qubit"}), "keyword")
    if words[-1] == "->":
        return _named(view, filter(_is_bits, symbols))
    if innermost >= 0 or (words[0] != "let" and any(each.endswith("=") or each in ("return", "in") for each in words)):
        takes_qubits = any(words[index - 1] in view.program.subroutines for index, _ in brackets[1:])
        return [*(qubits if takes_qubits else ()), *_values(view, symbols)]
    if words[0] == "let" and "=" in words:
        return [*qubits, *_named(view, filter(_is_bits, symbols))]
    return () if words[0] in _DECLARING or words[0] in _BEFORE_TYPE else qubits


def _is_in_contract(view: FileView, offset: int) -> bool:
    """Whether the offset is in a contract's assignments, which read qubits as numbers."""
    blocks = (each for each in nodes_at(view, _place_in_tree(view, offset)) if type(each) is ContractBlocks)
    return any(not each.is_circuit and each.specification.span.start < offset for each in blocks)


def _visible(view: FileView, offset: int) -> list[Symbol]:
    """The names in scope, local ones first. A gate has only its own qubits, and a variable starts when declared."""
    place = _place_in_tree(view, offset)
    gates = [each for each in nodes_at(view, place) if type(each) is GateDefinition]
    in_gate = any(place < each.span.end or not each.span.text.endswith("}") for each in gates)
    found = []
    for symbol in view.unit.analysis.symbols.visible_at(view.source, place):
        is_later = symbol.span.source is view.source and symbol.span.end >= offset
        if symbol.kind in ("gate", "def", "extern") or not (
            is_later or (in_gate and is_quantum(symbol) and not symbol.scope)
        ):
            found.append(symbol)
    return sorted(found, key=lambda each: each.scope is None)


def _place_in_tree(view: FileView, offset: int) -> int:
    """The offset at which to look up scopes.

    A block that lacks its `}` ends, in the tree, with its last whole statement.
    """
    last = next((each for each in reversed(view.unbalanced_marks) if each.end <= offset), None)
    return last.end if last and last.text != "}" else offset


def _is_bits(symbol: Symbol) -> bool:
    return symbol.fact is not None and symbol.fact.type.kind == "bit"


def _statement_starts(view: FileView, symbols: list[Symbol], only_gates: bool) -> Iterator[Completion]:
    yield from _named(view, (each for each in symbols if each.kind == "gate"))
    for name, spec in named_gates(view.program.vendor).items():
        signature = signatures.gate_signature(spec)
        yield Completion(name, "gate", str(signature), signature.meaning)
    for name, (form, meaning) in signatures.MODIFIERS.items():
        yield Completion(name, "keyword", form, meaning)
    if not only_gates:
        yield from _assertions()
        yield from _named(view, (each for each in symbols if not is_quantum(each) and each.kind != "const"))
        yield from _words(sorted(lexer.KEYWORDS - _NOT_FIRST), "keyword")


def _values(view: FileView, symbols: list[Symbol]) -> Iterator[Completion]:
    yield from _named(view, (each for each in symbols if each.kind != "gate" and not is_quantum(each)))
    yield from (Completion(name, "constant", f"{value:.6g}") for name, value in CONSTANTS.items())
    yield from _functions(FUNCTIONS)
    yield from _words(("measure", "true", "false"), "keyword")


def _functions(names: Iterable[str]) -> Iterator[Completion]:
    for signature in map(signatures.function_signature, names):
        yield Completion(signature.name, "function", str(signature), signature.meaning)


def _named(view: FileView, symbols: Iterable[Symbol]) -> list[Completion]:
    kinds: dict[str, Kind] = {"gate": "gate", "def": "function", "extern": "function", "const": "constant"}
    return [
        Completion(
            each.name,
            "qubit" if is_quantum(each) else kinds.get(each.kind, "variable"),
            signatures.declaration_of(each, view.program.version),
        )
        for each in symbols
    ]


def _assertions() -> Iterator[Completion]:
    for word, form in ASSERTIONS.items():
        text = form.required_usage.replace(", …", "")
        snippet = f"{word} {_with_fields(text)}" + ("" if text.endswith("}") else ";")
        yield Completion(word, "assertion", form.usage, form.summary, snippet=snippet)


def _with_fields(text: str) -> str:
    """Each word becomes a field of a snippet."""
    numbers = count(1)
    return re.sub(r"\w+", lambda word: f"${{{next(numbers)}:{word.group()}}}", text.replace("}", "\\}"))


def _pragmas() -> Iterator[Completion]:
    for name, example in (SETTINGS | EXPECTATIONS).items():
        label = name if name in SETTINGS else f"expect {name}"
        rest = re.sub(r"[$}\\]", r"\\\g<0>", example.removeprefix(f"{label} "))
        meaning = SUMMARIES[name]
        yield Completion(label, "pragma", example, meaning, example, f"{label} ${{1:{rest}}}")


def _in_pragma(view: FileView, offset: int, words: list[str]) -> Iterable[Completion]:
    if choices := _PRAGMA_WORDS.get(" ".join(words)):
        return _words(choices, "word")
    if words[1:] in (["output"], ["marginal"]) or (words[1:2] == ["correlation"] and len(words) < 4):
        return _named(view, filter(_is_bits, view.unit.analysis.symbols.visible_at(view.source, offset)))
    return (
        _words([*view.program.gates, *named_gates(view.program.vendor)], "gate")
        if words[1:2] == ["gateset"] and words[3:]
        else ()
    )


def _files(view: FileView, folder: str) -> Iterator[Completion]:
    yield from _words(() if folder else BUILT_IN_LIBRARIES, "file")
    own = view.source.path
    for home in [*([own.parent] if own else []), *view.unit.include_dirs]:
        with suppress(OSError, ValueError):
            for entry in sorted((home / folder).iterdir()):
                if entry != own and entry.name[0] != "." and (entry.suffix in (".inc", ".qasm") or entry.is_dir()):
                    yield Completion(f"{entry.name}/" if entry.is_dir() else entry.name, "file")


def _words(words: Iterable[str], kind: Kind) -> list[Completion]:
    return [Completion(word, kind) for word in words]
