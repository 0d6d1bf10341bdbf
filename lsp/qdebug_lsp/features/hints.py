"""Verdicts, shown after their assertions."""

from __future__ import annotations

from dataclasses import dataclass

from qdebug.language.source.prose import rounded
from qdebug.language.source.text import Source, Span
from qdebug.report.checks.check_text import noise_notes
from qdebug_lsp.features.problems import describe_failure, odds
from qdebug_lsp.settings import IN_THE_EDITOR
from qdebug_lsp.simulation.verdicts import CheckedProgram, Verdict

_COSTLY_LINES = 3


@dataclass(frozen=True, slots=True)
class Hint:
    after: Span
    label: str
    tooltip: str


def hints(checked: CheckedProgram | None, within: Span) -> list[Hint]:
    verdicts = [each for each in (checked.verdicts if checked else ()) if each.span.source is within.source]
    found = [*map(hint_for, verdicts), *_losses(verdicts, within.source)]
    return [hint for hint in found if within.start <= hint.after.end <= within.end]


def _losses(verdicts: list[Verdict], source: Source) -> list[Hint]:
    """At the lines whose noise costs an assertion the most. A line shows its largest loss."""
    by_line: dict[int, list[tuple[float, str]]] = {}
    for hit in (verdict.hit for verdict in verdicts if verdict.hit):
        for lost in hit.noise_budget[:_COSTLY_LINES]:
            if hit.noise and lost.path == source.name:
                text = f"noise here moves the {hit.noise.measure} at line {hit.line} by {lost.loss:.2g}"
                by_line.setdefault(lost.line, []).append((lost.loss, text))
    found = []
    for line, losses in sorted(by_line.items()):
        start = source.line_starts[line - 1]
        after = Span(source, start, start + len(source.line_text(line).rstrip()))
        found.append(Hint(after, f"noise loses {max(losses)[0]:.2g}", "\n".join(text for _, text in losses)))
    return found


def hint_for(verdict: Verdict) -> Hint:
    hit = verdict.hit
    if hit is None:
        label = "? undecided" if verdict.status == "undecided" else "– not checked"
        return Hint(verdict.span, label, IN_THE_EDITOR.text(verdict.reason))
    similarity = "" if hit.similarity is None or rounded(hit.similarity) == "1" else rounded(hit.similarity, 3)
    measure = f", similarity {similarity}" if similarity else ""
    if isinstance(hit.value, float) and verdict.runs == 1:
        measure = f", value {hit.value:.6g}"
    if hit.noise and verdict.runs == 1:
        ideal = "" if hit.noise.ideal is None else f" (ideal {rounded(hit.noise.ideal, 3, noise=1e-7)})"
        noisy = f"{'about ' if hit.estimated else ''}{rounded(hit.noise.value, 3)}"
        label = f"{'✓ passes' if verdict.status == 'pass' else '✗ fails'}, {hit.noise.measure} {noisy}{ideal}"
        lines = [*noise_notes(hit), *hit.notes] if verdict.status == "pass" else describe_failure(verdict, hit)
        return Hint(verdict.span, label, "\n".join(lines))
    if verdict.status == "pass":
        times = f" {verdict.runs:,} times" if verdict.runs > 1 else ""
        return Hint(verdict.span, f"✓ passes{times}{measure}", "\n".join(["it holds on every path", *hit.notes]))
    if verdict.runs > 1:
        measure = f" {verdict.failures:,} of {verdict.runs:,} times"
    elif hit.failure_probability < 1 - 1e-9:
        measure = f" with probability {odds(hit)}"
    return Hint(verdict.span, f"✗ fails{measure}", "\n".join(describe_failure(verdict, hit)))
