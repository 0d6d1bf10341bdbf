"""The results of `qdebug test`: for the console, as JSON and as JUnit."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from qdebug.checks.results import Hit
from qdebug.checks.testing.results import Checked, Status, TestResult
from qdebug.language.source.prose import counted, listed, rounded
from qdebug.report.check_json import cause_json, hit_json
from qdebug.report.check_text import render_hit
from qdebug.report.json_output import Json, diagnostic_json
from qdebug.report.junit import Problem, TestCase, render_junit
from qdebug.report.snippets import paint, printable, render_diagnostics

_MARKS = {"pass": ("✓", "ok"), "fail": ("✗", "error"), "error": ("!", "error"), "skip": ("-", "warning")}
_SHOWN_OUTCOMES = 6
_SHOWN_HITS = 5


def render_test(result: TestResult, verbose: bool) -> str:
    """One line for the test; with `verbose`, one more for each thing that it checked."""
    details = [result.skipped] if result.skipped else []
    if result.seed is not None and (result.seed_was_random or verbose):
        details.append(f"seed {result.seed}")
    if verbose and not result.skipped:
        details += [counted(result.shots, "shot")] if result.shots else []
        details.append(f"{result.seconds:.2f} s")
    lines = [f"  {paint(*_MARKS[result.status])} {printable(result.name)}"]
    lines[0] += paint(f" ({', '.join(details)})", "dim") if details else ""
    if verbose:
        checks = [(each.status, each.span.line, each.message) for each in result.expectations]
        checks += [(_status(hit), hit.line, hit.message or f"assert-{hit.kind} holds") for hit in result.assertions]
        lines += [f"      {paint(*_MARKS[status])} line {line}: {printable(text)}" for status, line, text in checks]
    return "\n".join(lines)


def _status(hit: Hit) -> Status:
    return "error" if hit.verdict == "undecided" else hit.verdict


def render_problems(result: TestResult, debug_commands: Mapping[str, str]) -> list[str]:
    """Errors, and each failure with its diagnosis. `debug_commands` has the command that opens each file."""
    name = result.name.partition("[")[0]
    seed = f" --seed {result.seed}" if result.seed_was_random and result.seed is not None else ""
    debug = f"{debug_commands.get(result.path)} --test {name}{seed}"
    hits = [hit for hit in result.assertions if hit.verdict != "pass"][:_SHOWN_HITS]
    if any(hit.outcomes for hit in hits):
        debug += " --replay-failure"
    failed = [(hit, f"assert-{hit.kind}") for hit in hits]
    failed += [(_as_hit(result, each), each.kind) for each in result.expectations if each.status == "fail"]
    blocks = render_diagnostics(result.errors)
    return blocks + [
        render_hit(hit, debug if k == len(failed) else "", code) for k, (hit, code) in enumerate(failed, 1)
    ]


def _as_hit(result: TestResult, checked: Checked) -> Hit:
    notes = list(checked.notes)
    if result.counts and checked.kind not in ("gateset", "depth", "entangled"):
        ranked = sorted(result.counts.items(), key=lambda item: -item[1])
        shown = [f'"{key}": {value:,}' if result.shots else f'"{key}": {rounded(value, 4)}' for key, value in ranked]
        source = f"{counted(result.shots, 'shot')} with seed {result.seed}" if result.shots else "exactly"
        notes.insert(0, f"{source}: {listed(shown, ', ', _SHOWN_OUTCOMES)}")
    message = f"{result.name}: {checked.message}"
    hit = Hit(checked.span, checked.kind, "fail", [], message, notes=notes, causes=checked.causes)
    hit.cone, hit.included_cone = checked.cone, checked.included_cone
    return hit


def render_summary(results: Sequence[TestResult], seconds: float) -> str:
    counts = Counter[str](result.status for result in results)
    words = {"fail": "failed", "error": "with errors", "pass": "passed", "skip": "skipped"}
    parts = [paint(f"{counts[status]:,} {word}", _MARKS[status][1]) for status, word in words.items() if counts[status]]
    return f"{', '.join(parts)} in {seconds:.1f} s"


def result_json(result: TestResult) -> Json:
    """Assertions are among the expectations, and also in full under `assertions`."""
    checks = [_checked_json(each) for each in result.expectations]
    checks += [
        {
            "line": hit.line,
            "kind": f"assert-{hit.kind}",
            "status": _status(hit),
            "actual": hit.similarity,
            "message": hit.message,
        }
        for hit in result.assertions
    ]
    return {
        "path": result.path,
        "name": result.name,
        "line": result.line,
        "status": result.status,
        "message": _headline(result),
        "runtime": result.runtime,
        "seed": result.seed,
        "shots": result.shots,
        "seconds": round(result.seconds, 4),
        "counts" if result.shots else "probabilities": result.counts,
        "expectations": checks,
        "assertions": [hit_json(hit) for hit in result.assertions],
        "errors": [diagnostic_json(each) for each in result.errors],
        "warnings": [diagnostic_json(each) for each in result.warnings],
    }


def _checked_json(checked: Checked) -> Json:
    infinite = isinstance(checked.actual, float) and math.isinf(checked.actual)  # JSON has no such number.
    return {
        "line": checked.span.line,
        "kind": checked.kind,
        "status": checked.status,
        "actual": "inf" if infinite else checked.actual,
        "message": checked.message,
        "notes": checked.notes,
        "chance_of_false_failure": checked.chance,
        "cone": checked.cone,
        "included_cone": checked.included_cone,
        "causes": [cause_json(cause) for cause in checked.causes],
    }


def _headline(result: TestResult) -> str:
    problems = [each.message for each in result.errors]
    problems += [hit.message for hit in result.assertions if hit.verdict != "pass"]
    problems += [each.message for each in result.expectations if each.status == "fail"]
    return next(iter(problems), result.skipped)


def render_tests_junit(results: Sequence[TestResult], debug_commands: Mapping[str, str]) -> str:
    suites: dict[str, list[TestCase]] = {}
    for result in results:
        details = "\n\n".join(render_problems(result, debug_commands))
        case = TestCase(result.name, result.line, _PROBLEMS[result.status], _headline(result), details, result.seconds)
        suites.setdefault(result.path, []).append(case)
    return render_junit(suites)


_PROBLEMS: dict[str, Problem | None] = {"pass": None, "fail": "failure", "error": "error", "skip": "skipped"}
