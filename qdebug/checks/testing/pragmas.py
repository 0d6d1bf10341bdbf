"""The grammar of one `//%` line."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from qdebug.checks.testing.model import (
    BACKENDS,
    DEFAULT_TOLERANCE,
    OPERATORS,
    RUNTIMES,
    BitName,
    Comparison,
    Expectation,
)
from qdebug.checks.testing.words import Words
from qdebug.language.source.text import Span

PREFIX = "//%"
METRICS = ("total_variation_distance", "hellinger", "kl", "chi2")
MAX_SHOTS = 10**9

# An example of each pragma, for hints and for completion.
SETTINGS = {
    "shots": "shots 4096",
    "seed": "seed 42",
    "backend": "backend ideal",
    "runtime": "runtime qiskit",
    "runtime_version": 'runtime_version "2.3.0,2.4.0"',
}
EXPECTATIONS = {
    "output": "expect output m == 1",
    "distribution": 'expect distribution ref {"00": 0.5, "11": 0.5}',
    "marginal": "expect marginal m[0] p1 ~= 0.5 atol=0.05",
    "observable": 'expect observable "Z0 Z1" ~= 1.0 atol=0.05',
    "entropy": "expect entropy ~= 1.0 atol=0.05",
    "correlation": "expect correlation m[0] m[1] ~= 1.0 atol=0.05",
    "probability": 'expect probability "00" ~= 0.5 atol=0.05',
    "most_frequent": 'expect most_frequent "00"',
    "fidelity": "expect fidelity >= 0.95",
    "entangled": "expect entangled [0] [1]",
    "gateset": "expect gateset subset_of [h, cx, rz]",
    "depth": "expect depth <= 10",
}

_OPERATOR = re.compile("(?:" + "|".join(sorted(OPERATORS, key=len, reverse=True)) + ")")
_TOLERANCE = re.compile(r"atol\s*=")
_VERSION = re.compile(r"\d{1,4}(\.\d{1,4}){1,2}((a|b|rc|\.post)\d{1,4})?")
_BITS = re.compile(r"\"([01_]+)\"|'([01_]+)'|0b([01_]+)\b|(0[01]+)\b")
_INTEGER = re.compile(r"(?:0x[\da-fA-F]+|0|[1-9]\d{0,4000})(?![\w.])")


@dataclass(frozen=True, slots=True)
class Setting:
    span: Span
    name: str
    value: int | str | tuple[str, ...]


def parse_pragma(span: Span) -> Setting | Expectation:
    """Raises `InputError`. A reference distribution is an expectation of the kind `ref`."""
    words = Words(span, len(PREFIX))
    name = words.one_of("a directive", (*SETTINGS, "expect"))
    pragma: Setting | Expectation
    if name == "expect":
        words.form = ""
        kind = words.one_of("an expectation", EXPECTATIONS)
        words.form = f"it like `{PREFIX} {EXPECTATIONS[kind]}`"
        pragma = _READERS.get(kind, _compared)(words, Expectation(span, kind))
    else:
        words.form = f"it like `{PREFIX} {SETTINGS[name]}`"
        pragma = Setting(span, name, _setting(words, name))
    words.finish()
    return pragma


def _setting(words: Words, name: str) -> int | str | tuple[str, ...]:
    if name in ("backend", "runtime"):
        words.form = ""
        return words.one_of(f"a {name}", BACKENDS if name == "backend" else RUNTIMES)
    if name == "runtime_version":
        versions = tuple(dict.fromkeys(part.strip() for part in words.quoted("versions").split(",")))
        for version in versions:
            if not _VERSION.fullmatch(version):
                raise words.error(f"`{version}` is not an exact version")
        return versions
    number = words.whole()
    if name == "shots" and not 1 <= number <= MAX_SHOTS:
        raise words.error(f"a test takes from 1 to {MAX_SHOTS:,} shots")
    return number


def _operator(words: Words) -> str:
    return words.need(_OPERATOR, f"a comparison ({' '.join(OPERATORS)})")[0]


def _tolerance(words: Words, symbol: str, default: float) -> float:
    if not words.match(_TOLERANCE):
        return default if symbol == "~=" else 0.0
    if symbol not in ("~=", "==", "!="):
        raise words.error(f"`atol` goes with ~=, == and !=, not with {symbol}")
    tolerance = words.number()
    if tolerance < 0:
        raise words.error("a tolerance cannot be negative")
    return tolerance


def _compared(words: Words, expectation: Expectation) -> Expectation:
    symbol, value = _operator(words), words.number()
    return replace(expectation, comparison=Comparison(symbol, value, _tolerance(words, symbol, DEFAULT_TOLERANCE)))


def _bit_name(words: Words) -> BitName:
    name, index = words.name("a register or one of its bits"), None
    if words.accept("["):
        index = words.whole()
        words.symbol("]")
    return BitName(name, index)


def _outcome(words: Words) -> str:
    """The spaces between registers are optional."""
    bits = re.sub(r"[\s_]", "", words.quoted("a bit string"))
    if not re.fullmatch("[01]+", bits):
        raise words.error("an outcome is a string of 0 and 1")
    return bits


def _output(words: Words, expectation: Expectation) -> Expectation:
    register, symbol, bits = _bit_name(words), _operator(words), ""
    if found := words.match(_BITS):
        digits = found[found.lastindex or 1].replace("_", "")
        value, bits = int(digits or "0", 2), "" if found[3] else digits
    else:
        value = int(words.need(_INTEGER, "a whole number or a bit string")[0], 0)
    comparison = Comparison(symbol, value, _tolerance(words, symbol, 0.0))
    return replace(expectation, bits=(register,), outcome=bits, comparison=comparison)


def _distribution(words: Words, expectation: Expectation) -> Expectation:
    example, words.form = words.form, ""
    metric = words.one_of("a metric", ("ref", *METRICS))
    if metric != "ref":
        words.form = f"it like `{PREFIX} expect distribution {metric} {'>=' if metric == 'chi2' else '<='} 0.05`"
        return _compared(words, replace(expectation, kind=metric))
    words.form = example
    reference: dict[str, float] = {}

    def entry() -> None:
        outcome = _outcome(words)
        if outcome in reference or len(outcome) != len(next(iter(reference), outcome)):
            raise words.error(
                f'"{outcome}" is given twice' if outcome in reference else "these outcomes differ in length"
            )
        words.symbol(":")
        reference[outcome] = words.number()
        if reference[outcome] < 0:
            raise words.error("a probability cannot be negative")

    words.sequence("{", "}", entry)
    total = sum(reference.values())
    if abs(total - 1) > 0.02:
        raise words.error(f"these probabilities add up to {total:g}, not 1")
    return replace(expectation, kind="ref", reference={key: value / total for key, value in reference.items()})


def _marginal(words: Words, expectation: Expectation) -> Expectation:
    bit, outcome = _bit_name(words), words.one_of("p0 or p1", ("p0", "p1"))
    return _compared(words, replace(expectation, bits=(bit,), outcome=outcome[1]))


def _observable(words: Words, expectation: Expectation) -> Expectation:
    text = words.quoted("an observable")
    if not re.fullmatch(r"(\s*[Zz]\d{1,9})+\s*", text):
        raise words.error("an observable is a product of Z on numbered bits, since counts show no other basis")
    bits = tuple(BitName(None, int(index)) for index in re.findall(r"\d+", text))
    return _compared(words, replace(expectation, bits=bits))


def _entangled(words: Words, expectation: Expectation) -> Expectation:
    parts = tuple(tuple(words.sequence("[", "]", words.whole)) for _ in range(2))
    if len({*parts[0], *parts[1]}) < len(parts[0]) + len(parts[1]):
        raise words.error("a qubit stands in these parts twice")
    return replace(expectation, parts=parts)


def _gateset(words: Words, expectation: Expectation) -> Expectation:
    words.one_of("`subset_of`", ("subset_of",))
    names = words.sequence("[", "]", lambda: words.need(re.compile(r"([\"']?)(\w+)\1"), "a gate's name")[2])
    return replace(expectation, gates=tuple(names))


_READERS: dict[str, Callable[[Words, Expectation], Expectation]] = {
    "output": _output,
    "distribution": _distribution,
    "marginal": _marginal,
    "observable": _observable,
    "correlation": lambda words, start: _compared(words, replace(start, bits=(_bit_name(words), _bit_name(words)))),
    "probability": lambda words, start: _compared(words, replace(start, outcome=_outcome(words))),
    "most_frequent": lambda words, start: replace(start, outcome=_outcome(words)),
    "entangled": _entangled,
    "gateset": _gateset,
}
