"""Verdicts, shown after their assertions."""

from __future__ import annotations

from dataclasses import dataclass

from qdebug.language.source.prose import rounded
from qdebug.language.source.text import Span
from qdebug_lsp.features.problems import describe_failure, odds
from qdebug_lsp.settings import for_editor
from qdebug_lsp.simulation.verdicts import CheckedProgram, Verdict


@dataclass(frozen=True, slots=True)
class Hint:
    after: Span
    label: str
    tooltip: str


def hints(checked: CheckedProgram | None, within: Span) -> list[Hint]:
    verdicts = [each for each in (checked.verdicts if checked else ()) if each.span.source is within.source]
    return [hint_for(each) for each in verdicts if within.start <= each.span.end <= within.end]


def hint_for(verdict: Verdict) -> Hint:
    hit = verdict.hit
    if hit is None:
        label = "? undecided" if verdict.status == "undecided" else "– not checked"
        return Hint(verdict.span, label, for_editor(verdict.reason))
    similarity = "" if hit.similarity is None or rounded(hit.similarity) == "1" else rounded(hit.similarity, 3)
    measure = f", similarity {similarity}" if similarity else ""
    if isinstance(hit.value, float) and verdict.runs == 1:
        measure = f", value {hit.value:.6g}"
    if verdict.status == "pass":
        times = f" {verdict.runs:,} times" if verdict.runs > 1 else ""
        return Hint(verdict.span, f"✓ passes{times}{measure}", "\n".join(["it holds on every path", *hit.notes]))
    if verdict.runs > 1:
        measure = f" {verdict.failures:,} of {verdict.runs:,} times"
    elif hit.failure_probability < 1 - 1e-9:
        measure = f" with probability {odds(hit)}"
    return Hint(verdict.span, f"✗ fails{measure}", "\n".join(describe_failure(verdict, hit)))
