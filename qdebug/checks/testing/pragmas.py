"""The grammar of one `//%` line."""

from __future__ import annotations

import re
from dataclasses import dataclass

from qdebug.checks.testing import counts, structure
from qdebug.checks.testing.expectation import Expectation
from qdebug.checks.testing.model import BACKENDS, RUNTIMES
from qdebug.checks.testing.words import PREFIX, Words
from qdebug.language.source.text import Span

MAX_SHOTS = 10**9

_KINDS: dict[str, type[Expectation]] = {
    kind.word: kind
    for kind in (
        counts.ExpectedOutput,
        counts.ReferenceDistribution,
        counts.Marginal,
        counts.Observable,
        counts.Entropy,
        counts.Correlation,
        counts.ExpectedProbability,
        counts.MostFrequent,
        counts.Fidelity,
        structure.Entangled,
        structure.GateSet,
        structure.Depth,
    )
}
# For each setting, an example of its value and what it means.
_SETTINGS = {
    "shots": ("4096", "How many times the test is sampled."),
    "seed": ("42", "Makes the samples repeat."),
    "backend": ("ideal", "Whether the test runs with noise."),
    "runtime": ("qiskit", "The simulator that runs the test."),
    "runtime_version": ('"2.3.0,2.4.0"', "The versions of the SDK to run the test on."),
}
# An example of each pragma and what it means, for hints and for editors.
SETTINGS = {name: f"{name} {example}" for name, (example, _) in _SETTINGS.items()}
EXPECTATIONS = {word: f"expect {word} {kind.example}" for word, kind in _KINDS.items()}
SUMMARIES = {name: summary for name, (_, summary) in _SETTINGS.items()}
SUMMARIES |= {word: kind.summary for word, kind in _KINDS.items()}

_VERSION = re.compile(r"\d{1,4}(\.\d{1,4}){1,2}((a|b|rc|\.post)\d{1,4})?")


@dataclass(frozen=True, slots=True)
class Setting:
    span: Span
    name: str
    value: int | str | tuple[str, ...]


def parse_pragma(span: Span) -> Setting | Expectation:
    """Raises `InputError`."""
    words = Words(span, len(PREFIX))
    name = words.one_of("a directive", (*SETTINGS, "expect"))
    pragma: Setting | Expectation
    if name == "expect":
        words.form = ""
        kind = words.one_of("an expectation", EXPECTATIONS)
        words.form = f"it like `{PREFIX} {EXPECTATIONS[kind]}`"
        pragma = _KINDS[kind].read(span, words)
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
