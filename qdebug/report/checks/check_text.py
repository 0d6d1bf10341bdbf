"""The results of `check` and `lint` for people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from qdebug.checks.diagnosis.cause import place_of
from qdebug.checks.results import BAD_INPUT, FINDING, OK, UNDECIDED, CheckResult, Hit, Measured, first_few
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.part import PartRole
from qdebug.language.source.prose import counted, line_name, line_ranges, listed, rounded
from qdebug.language.source.text import Span
from qdebug.report.formats.text import Mark, paint, printable, render_diagnostics, render_message

if TYPE_CHECKING:
    from qdebug.checks.noise.budget import LineLoss

SHOWN_FAILURES = 25
_SHOWN_CAUSES = 4
_SHOWN_OUTCOMES = 8
_SUMMARY_STYLES = {OK: "ok", FINDING: "error", BAD_INPUT: "error", UNDECIDED: "undecided"}
_SHOWN_LOSSES = 4


def render_hit(hit: Hit, next_step: str = "", code: str = "") -> str:
    """A failed or undecided assertion: what was claimed, what was found, why, and what to do next."""
    context = call_context(hit.calls, hit.span)
    style = "error" if hit.verdict == "fail" else "undecided"
    marks, notes = _diagnosis(hit)
    if next_step:
        notes.append(f"next: {next_step}")
    return render_message(
        style, code or f"assert-{hit.kind}", hit.message, Mark(hit.span, hit.found), marks, notes, context
    )


def call_context(calls: Sequence[tuple[str, Span]], seen_from: Span) -> str:
    """The innermost calls that lead to a statement, to follow its place in a message."""
    return "".join(f", in {name}, called at {place_of(site, seen_from)}" for name, site in reversed(calls[-4:]))


def failure_odds(hit: Hit) -> str:
    probability = rounded(hit.failure_probability, 3, noise=0)
    return f"about {probability}" if hit.estimated else probability


def fails_on_an_input(hit: Hit) -> bool:
    """Whether it is a failed contract, whose own gates the debugger can replay on the input that shows the fault."""
    form = ASSERTIONS[f"assert-{hit.kind}"]
    return hit.verdict == "fail" and any(part.role is PartRole.CIRCUIT for part in form.parts)


def tally(verdicts: Iterable[str]) -> str:
    """`1 failed, 2 passed`; empty if there are none."""
    counts, words = Counter(verdicts), {"fail": "failed", "undecided": "undecided", "pass": "passed"}
    return ", ".join(f"{counts[verdict]:,} {word}" for verdict, word in words.items() if counts[verdict])


def describe_hit(hit: Hit) -> str:
    """Describes a hit without quoting the source, for an editor that shows it already."""
    marks, notes = _diagnosis(hit)
    causes = [f"{place_of(mark.span, hit.span)}: {mark.label}" for mark in marks]
    return "\n".join(printable(line) for line in (hit.message, hit.found, *causes, *notes) if line)


def _diagnosis(hit: Hit) -> tuple[list[Mark], list[str]]:
    marked = [cause for cause in hit.causes if cause.span != hit.span]
    if hit.circuit:
        # All the gates of one Python statement are one place.
        marked = list({cause.span: cause for cause in reversed(marked)}.values())[::-1]
    marks = [Mark(cause.span, cause.message) for cause in marked[:_SHOWN_CAUSES]]
    notes = [*noise_notes(hit), *hit.notes, *_explanations(hit)]
    if more := marked[_SHOWN_CAUSES:]:
        notes.append(f"more gates do not act, at {_places([cause.span for cause in more], hit.span.source.name)}")
    if lead := hit.lead:
        place = line_name(lead.path, lead.line, hit.span.source.name)
        notes.append(f"every assertion passes after this edit at {place}: {lead.description}")
    return marks, notes


def _explanations(hit: Hit) -> Iterator[str]:
    unmarked = [cause for cause in hit.causes if cause.span == hit.span]
    # Of two groups, each says the same of the other.
    mirrored = len(unmarked) == 2 and len({cause.message.partition(" with ")[2] for cause in unmarked}) == 1
    if mirrored and "with the other:" in unmarked[0].message:
        unmarked = unmarked[:1]
    yield from (cause.message for cause in unmarked[:_SHOWN_CAUSES])
    if rest := [name for cause in unmarked[_SHOWN_CAUSES:] for name in cause.qubits]:
        yield f"the same goes for {listed(rest)}"
    if hit.outcomes:
        yield f"fails with probability {failure_odds(hit)}, for example when {_example(hit)}"
    if hit.suspects:
        places = listed([place_of(span, hit.span) for span in hit.suspects])
        yield (
            f"the likeliest places, in order, are {places}" if hit.suspects[1:] else f"the likeliest place is {places}"
        )
        return
    if hit.cone_operations is not None:
        places = _places(hit.cone_operations, hit.span.source.name)
        yield f"only {places} can affect these qubits" if places else "no operation affects these qubits"
        return
    # Bare lines are read as those of the file that is quoted, which may be an included one.
    of_main = " of the main file" if hit.span.source.name in hit.included_cone else ""
    files = [_lines(hit.cone) + of_main] if hit.cone else []
    files += [f"{_lines(lines)} of {name}" for name, lines in hit.included_cone.items()]
    if files:
        yield f"only {'; '.join(files)} can affect these qubits"


def _example(hit: Hit) -> str:
    """The outcomes of a failing path. A long list names only those that are 1, if they are few."""
    ones = [each for each in hit.outcomes if each.value]
    if len(hit.outcomes) <= _SHOWN_OUTCOMES or len(ones) >= _SHOWN_OUTCOMES:
        return listed([describe_outcome(each, hit.span) for each in hit.outcomes], most=_SHOWN_OUTCOMES)
    zeros = f"{'the other' if ones else 'all'} {len(hit.outcomes) - len(ones):,} random outcomes are 0"
    return listed([*(describe_outcome(each, hit.span) for each in ones), zeros])


def describe_outcome(measured: Measured, seen_from: Span) -> str:
    place = place_of(measured.span, seen_from)
    if measured.bit:
        return f"{measured.bit} = {measured.value} ({place})"
    verb = "is reset from" if measured.is_reset else "reads"
    return f"{measured.qubit} {verb} {measured.value} ({place})"


def _places(spans: Sequence[Span], here: str) -> str:
    """`lines 3 and 4; line 7 of lib.inc`, where `here` names the file that goes without saying.

    Statements of a listing are quoted instead.
    """
    files: dict[str, set[int]] = {}
    statements = []
    for span in spans:
        if span.source.is_generated:
            statements.append(place_of(span, span))
        else:
            files.setdefault(span.source.name, set()).add(span.line)
    places = [_lines(sorted(lines)) + ("" if name == here else f" of {name}") for name, lines in files.items()]
    return "; ".join([*places, listed(statements)] if statements else places)


def _lines(lines: Sequence[int]) -> str:
    return f"{'lines' if len(lines) > 1 else 'line'} {listed(line_ranges(lines), most=12)}"


def render_check(result: CheckResult, verbose: bool = False, next_step: str = "") -> str:
    blocks = render_diagnostics(result.errors + result.warnings)
    for verdict, wording in (("fail", "fail"), ("undecided", "are undecided")):
        hits = [hit for hit in result.assertions if hit.verdict == verdict]
        shown = first_few(hits, lambda hit: hit.span, SHOWN_FAILURES)
        blocks += [render_hit(hit, next_step if verdict == "fail" and not k else "") for k, hit in enumerate(shown)]
        seen = set(map(id, shown))
        if hidden := [hit.span for hit in hits if id(hit) not in seen]:
            blocks.append(
                f"… and {len(hidden):,} more {wording}, at {_places(hidden, result.path)}; --format json lists all"
            )
    passed = [hit for hit in result.assertions if hit.verdict == "pass" and (verbose or hit.notes or hit.noise)]
    last = [*dict.fromkeys(_passed(hit) for hit in passed), _summary(result)]
    return "\n\n".join([*blocks, "\n".join(last)])


def _passed(hit: Hit) -> str:
    if hit.noise:
        return printable(f"{hit.span!r}: assert-{hit.kind} passes; {'; '.join([*noise_notes(hit), *hit.notes])}")
    if hit.chance is not None and hit.found:
        return printable(f"{hit.span!r}: assert-{hit.kind} passes; {hit.found}")
    similarity = "" if hit.similarity is None else f", similarity {rounded(hit.similarity)}"
    value = f", value {hit.value:.12g}" if isinstance(hit.value, float) else ""
    return printable(
        f"{hit.span!r}: assert-{hit.kind} passes{similarity}{value}" + "".join(f"; {note}" for note in hit.notes)
    )


def _summary(result: CheckResult) -> str:
    parts = [counted(len(result.errors), "error")] if result.errors and not result.checked_nothing else []
    if result.assertions:
        parts.append(tally(hit.verdict for hit in result.assertions))
    nothing = "no assertion ran" if any(w.code == "unreached-assertion" for w in result.warnings) else "no assertions"
    text = paint(", ".join(parts) or nothing, _SUMMARY_STYLES[result.exit_code] if parts else "warning")
    if result.warnings:
        text += f", {counted(len(result.warnings), 'warning')}"
    if device := result.device:
        text += f" ({counted(device.shots, 'shot')} in {counted(device.circuits, 'circuit')}; false alarms at most"
        text += f" {100 * device.alpha:g}% {'under the noise model' if device.has_noise_model else 'without noise'})"
    elif result.noise_shots:
        text += f" (with noise, sampled in {counted(result.noise_shots, 'shot')} with seed {result.seed or 0})"
    elif result.is_noisy:
        text += " (with noise)"
    elif result.seed is not None and rounded(result.covered) == "0":
        text += f" (measurement paths sampled with seed {result.seed})"
    elif result.seed is not None:
        text += f" ({counted(result.paths, 'measurement path')} with probability {rounded(result.covered)} in all"
        text += f"; the rest sampled with seed {result.seed})"
    elif (result.paths > 1 or result.has_open_outcomes) and not result.errors:
        text += " (on every measurement path)"
    return f"{printable(result.path)}: {text}"


def render_total(results: Sequence[CheckResult]) -> str:
    codes = Counter(result.exit_code for result in results)
    words = ((BAD_INPUT, "with errors"), (FINDING, "failed"), (UNDECIDED, "undecided"), (OK, "fine"))
    parts = [paint(f"{codes[code]:,} {word}", _SUMMARY_STYLES[code]) for code, word in words if codes[code]]
    total = f"{counted(len(results), 'file')}: {', '.join(parts)}"
    if results[0].checked_nothing:
        return "\n\n".join(["", *render_diagnostics(results[0].errors), total]).removeprefix("\n")
    return total


def render_lint(results: Sequence[CheckResult]) -> str:
    blocks = [block for result in results for block in render_diagnostics(result.errors + result.warnings)]
    errors, warnings = sum(len(each.errors) for each in results), sum(len(each.warnings) for each in results)
    found = paint(f"{counted(errors, 'error')}, {counted(warnings, 'warning')}", "error" if errors else "warning")
    total = f"{counted(len(results), 'file')}: {found if errors or warnings else paint('no problems', 'ok')}"
    return "\n\n".join([*blocks, total])


def noise_notes(hit: Hit) -> list[str]:
    """The value with and without noise, and the lines that lose the most."""
    effect = hit.noise
    if effect is None:
        return []
    value = rounded(effect.value, 6, noise=1e-11)
    if effect.interval:
        low, high = effect.interval
        value = f"about {rounded(effect.value, 4)} (from {rounded(low, 4)} to {rounded(high, 4)})"
    ideal = "" if effect.ideal is None else f" and {rounded(effect.ideal, 6, noise=1e-7)} without"
    notes = [f"the {effect.measure} is {value} with noise{ideal}"]
    if hit.noise_budget:
        about = "about " if effect.is_budget_estimated else ""
        lines = [f"{_place_of_loss(each, hit)} ({about}{each.loss:.2g})" for each in hit.noise_budget[:_SHOWN_LOSSES]]
        notes.append(f"most is lost at {listed(lines)}")
    return notes


def _place_of_loss(lost: LineLoss, hit: Hit) -> str:
    return f"`{lost.statement}`" if lost.statement else line_name(lost.path, lost.line, hit.span.source.name)
