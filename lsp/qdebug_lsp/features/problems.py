"""All that is wrong with a program: what reading it shows, and what running it has shown so far."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from qdebug.checks.lint.silencing import Silencer
from qdebug.checks.results import Hit
from qdebug.language.program.statements import Include
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.prose import counted, rounded
from qdebug.language.source.text import Source, Span
from qdebug.report.checks.check_text import noise_notes
from qdebug_lsp.settings import IN_THE_EDITOR
from qdebug_lsp.simulation.verdicts import CheckedProgram, Verdict
from qdebug_lsp.workspace import TranslationUnit


@dataclass(frozen=True, slots=True)
class EditorProblem:
    """`replacement` is text for `span` that would mend it."""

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
        """With what is related, for an editor that shows only the message."""
        lines = [self.message]
        for span, text in self.related:
            file = "" if span.source is self.span.source else f" of {span.source.name}"
            lines.append(f"line {span.line}{file}: {text}")
        return "\n".join(lines)


def problems(
    unit: TranslationUnit, checked: CheckedProgram | None, lints: Iterable[Diagnostic], disabled: Collection[str]
) -> list[EditorProblem]:
    """Those of every file of the unit."""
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


def _of_verdict(verdict: Verdict) -> Iterator[EditorProblem]:
    if verdict.status == "undecided":
        yield EditorProblem(
            verdict.span, "information", "undecided", f"undecided: {IN_THE_EDITOR.text(verdict.reason)}"
        )
    elif verdict.status == "fail" and verdict.hit:
        message = "\n".join(describe_failure(verdict, verdict.hit))
        yield EditorProblem(verdict.span, "error", f"assert-{verdict.kind}", message, tuple(_related(verdict.hit)))


def describe_failure(verdict: Verdict, hit: Hit) -> list[str]:
    """The causes are not here: each has a place of its own."""
    lines = [hit.message, hit.found, *noise_notes(hit), *hit.notes]
    if hit.failure_probability < 1 - 1e-9:
        lines.append(f"it fails with probability {odds(hit)}")
    if verdict.runs > 1:
        lines.append(f"it fails in {verdict.failures:,} of {verdict.runs:,} executions")
    return [line for line in lines if line]


def odds(hit: Hit) -> str:
    probability = rounded(hit.failure_probability, 3, noise=0)
    return f"about {probability}" if hit.estimated else probability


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
        reached = [include.source]
        for source in reached:
            reached += {each.source for each in includes if each.span.source is source} - {*reached}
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
