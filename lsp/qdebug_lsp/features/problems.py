"""What reading and running a program have shown so far: its problems, and the verdict after each assertion."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from qdebug.checks.lint.rules import Silencer
from qdebug.checks.results import Hit
from qdebug.language.program.program import reachable
from qdebug.language.program.statements import Include
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.prose import counted, line_name, rounded
from qdebug.language.source.text import Source, Span
from qdebug.report.checks.check_text import failure_odds, noise_notes
from qdebug_lsp.settings import IN_THE_EDITOR
from qdebug_lsp.simulation.verdicts import CheckedProgram, WrittenVerdict
from qdebug_lsp.workspace import TranslationUnit

_COSTLY_LINES = 3


@dataclass(frozen=True, slots=True)
class EditorProblem:
    """What an editor underlines. `replacement` is text for `span` that would mend it."""

    span: Span
    severity: Literal["error", "warning", "information"]
    code: str
    message: str
    related: tuple[tuple[Span, str], ...] = ()
    replacement: str | None = None

    @property
    def is_failed_assertion(self) -> bool:
        return self.code.startswith("assert-")

    @property
    def whole_message(self) -> str:
        """The message and its related places, for an editor that shows only messages."""
        here = self.span.source.name
        related = (f"{line_name(span.source.name, span.line, here)}: {text}" for span, text in self.related)
        return "\n".join([self.message, *related])


def problems(
    unit: TranslationUnit, checked: CheckedProgram | None, lints: Iterable[Diagnostic], disabled: Collection[str]
) -> list[EditorProblem]:
    """The problems of every file of the unit."""
    main = unit.program.source
    if not unit.readable:
        return [_problem(each, main, "information") for each in unit.analysis.diagnostics]
    diagnostics = [*unit.analysis.diagnostics, *(unit.suite.diagnostics if unit.can_run else ())]
    diagnostics += [*lints, *(checked.diagnostics if checked else ())]
    silencer = Silencer(unit.program.comments, disabled)
    diagnostics = list(dict.fromkeys(silencer.kept(diagnostics) + silencer.problems))
    # A file that has just been made is not at fault.
    found = [_problem(each, main) for each in diagnostics if each.code != "empty-file"]
    found += [problem for verdict in (checked.verdicts if checked else ()) for problem in _of_verdict(verdict)]
    return [*found, *_at_includes(unit, found)]


def _problem(diagnostic: Diagnostic, main: Source, severity: Literal["information"] | None = None) -> EditorProblem:
    message = IN_THE_EDITOR.text(diagnostic.message + (f"\n{diagnostic.help}" if diagnostic.help else ""))
    span, related = diagnostic.span or Span(main, 0, 0), diagnostic.related
    return EditorProblem(
        span, severity or diagnostic.severity, diagnostic.code, message, related, diagnostic.replacement
    )


def _of_verdict(verdict: WrittenVerdict) -> Iterator[EditorProblem]:
    if verdict.status == "undecided":
        yield EditorProblem(
            verdict.span, "information", "undecided", f"undecided: {IN_THE_EDITOR.text(verdict.reason)}"
        )
    elif verdict.status == "fail" and verdict.hit:
        message = "\n".join(_describe_failure(verdict, verdict.hit))
        yield EditorProblem(verdict.span, "error", f"assert-{verdict.kind}", message, tuple(_related(verdict.hit)))


def _describe_failure(verdict: WrittenVerdict, hit: Hit) -> list[str]:
    """The lines that describe a failure. Its causes are left out, since each has a place of its own."""
    lines = [hit.message, hit.found, *noise_notes(hit), *hit.notes]
    if hit.failure_probability < 1 - 1e-9:
        lines.append(f"it fails with probability {failure_odds(hit)}")
    if verdict.runs > 1:
        lines.append(f"it fails in {verdict.failures:,} of {verdict.runs:,} executions")
    return [line for line in lines if line]


def _related(hit: Hit) -> Iterator[tuple[Span, str]]:
    yield from ((cause.span, cause.message) for cause in hit.causes)
    yield from ((site, f"in `{name}`, called here") for name, site in reversed(hit.calls))
    for each in hit.outcomes:
        verb = "is reset from" if each.is_reset else "reads"
        yield each.span, f"on a path that fails, {each.qubit} {verb} {each.value}"


def _at_includes(unit: TranslationUnit, found: list[EditorProblem]) -> Iterator[EditorProblem]:
    """An error in an included file also shows at each `include` that leads to it."""
    errors: dict[Source, list[EditorProblem]] = {}
    for problem in found:
        if problem.severity == "error" and problem.span.source is not unit.program.source:
            errors.setdefault(problem.span.source, []).append(problem)
    if not errors:
        return
    includes = [each for each in unit.program.statements if type(each) is Include and each.source]
    for include in includes:
        reached = reachable([include.source], lambda own: (each.source for each in includes if each.span.source is own))
        inside = [
            each
            for source in reached
            if source and source is not include.span.source
            for each in errors.get(source, ())
        ]
        if inside:
            message = f"`{include.path}` has {counted(len(inside), 'error')}: {inside[0].message.splitlines()[0]}"
            related = tuple((each.span, each.message) for each in inside[:10])
            yield EditorProblem(include.path_span, "error", "error-in-include", message, related)


@dataclass(frozen=True, slots=True)
class Hint:
    """A short label that the editor shows after a span."""

    after: Span
    label: str
    tooltip: str


def hints(checked: CheckedProgram | None, within: Span) -> list[Hint]:
    verdicts = [each for each in (checked.verdicts if checked else ()) if each.span.source is within.source]
    found = [*map(hint_for, verdicts), *_losses(verdicts, within.source)]
    return [hint for hint in found if within.start <= hint.after.end <= within.end]


def _losses(verdicts: list[WrittenVerdict], source: Source) -> list[Hint]:
    """Hints at the lines whose noise costs an assertion the most. A line shows its largest loss."""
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


def hint_for(verdict: WrittenVerdict) -> Hint:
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
        lines = [*noise_notes(hit), *hit.notes] if verdict.status == "pass" else _describe_failure(verdict, hit)
        return Hint(verdict.span, label, "\n".join(lines))
    if verdict.status == "pass":
        times = f" {verdict.runs:,} times" if verdict.runs > 1 else ""
        return Hint(verdict.span, f"✓ passes{times}{measure}", "\n".join(["it holds on every path", *hit.notes]))
    if verdict.runs > 1:
        measure = f" {verdict.failures:,} of {verdict.runs:,} times"
    elif hit.failure_probability < 1 - 1e-9:
        measure = f" with probability {failure_odds(hit)}"
    return Hint(verdict.span, f"✗ fails{measure}", "\n".join(_describe_failure(verdict, hit)))
