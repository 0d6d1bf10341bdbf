"""The results of `qdebug test`: for the console, as JSON and as JUnit."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from qdebug.checks.results import Hit
from qdebug.checks.testing.runner import Status, TestResult
from qdebug.language.source.prose import counted, line_name
from qdebug.report.checks.check_json import cause_json, hit_json
from qdebug.report.checks.check_text import fails_on_an_input, render_hit
from qdebug.report.formats.json_output import Json, diagnostics_json, place_json
from qdebug.report.formats.text import paint, printable, render_diagnostics

if TYPE_CHECKING:
    from qdebug.report.formats.ci_files import Problem

_MARKS = {"pass": ("✓", "ok"), "fail": ("✗", "error"), "error": ("!", "error"), "skip": ("-", "warning")}
_PROBLEMS: dict[str, Problem | None] = {"pass": None, "fail": "failure", "error": "error", "skip": "skipped"}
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
        for hit in result.hits:
            place = line_name(hit.span.source.name, hit.line, result.path)
            text = "; ".join([hit.message or f"assert-{hit.kind} holds", *(hit.notes if hit.verdict == "pass" else ())])
            lines.append(f"      {paint(*_MARKS[_status(hit)])} {printable(f'{place}: {text}')}")
    return "\n".join(lines)


def _status(hit: Hit) -> Status:
    return "error" if hit.verdict == "undecided" else hit.verdict


def render_problems(result: TestResult, debug_commands: Mapping[str, str]) -> list[str]:
    """Errors, and each failure with its diagnosis. `debug_commands` has the command that opens each file."""
    name = result.name.partition("[")[0]
    seed = f" --seed {result.seed}" if result.seed_was_random and result.seed is not None else ""
    debug = f"{debug_commands.get(result.path)} --test {name}{seed}"
    hits = [hit for hit in result.assertions if hit.verdict != "pass"][:_SHOWN_HITS]
    if any(hit.outcomes or fails_on_an_input(hit) for hit in hits):
        debug += " --replay-failure"
    failed = [(hit, f"assert-{hit.kind}") for hit in hits]
    for hit in result.expectations:
        if hit.verdict == "fail":
            failed.append((replace(hit, message=f"{result.name}: {hit.message}"), hit.kind))
    blocks = render_diagnostics(result.errors)
    return blocks + [
        render_hit(hit, debug if k == len(failed) else "", code) for k, (hit, code) in enumerate(failed, 1)
    ]


def render_summary(results: Sequence[TestResult], seconds: float) -> str:
    counts = Counter[str](result.status for result in results)
    words = {"fail": "failed", "error": "with errors", "pass": "passed", "skip": "skipped"}
    parts = [paint(f"{counts[status]:,} {word}", _MARKS[status][1]) for status, word in words.items() if counts[status]]
    return f"{', '.join(parts)} in {seconds:.1f} s"


def result_json(result: TestResult) -> Json:
    """Assertions are among the expectations, and also in full under `assertions`."""
    checks = [_expectation_json(each) for each in result.expectations]
    checks += [
        {
            **place_json(hit.span),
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
        "errors": diagnostics_json(result.errors),
        "warnings": diagnostics_json(result.warnings),
    }


def _expectation_json(hit: Hit) -> Json:
    infinite = isinstance(hit.value, float) and math.isinf(hit.value)  # JSON has no such number.
    return {
        "line": hit.line,
        "kind": hit.kind,
        "status": _status(hit),
        "actual": "inf" if infinite else hit.value,
        "message": hit.message,
        "notes": hit.notes,
        "chance_of_false_failure": hit.chance,
        "cone": hit.cone,
        "included_cone": hit.included_cone,
        "causes": [cause_json(cause) for cause in hit.causes],
    }


def _headline(result: TestResult) -> str:
    problems = [each.message for each in result.errors]
    problems += [hit.message for hit in result.assertions if hit.verdict != "pass"]
    problems += [each.message for each in result.expectations if each.verdict == "fail"]
    return next(iter(problems), result.skipped)


def render_tests_junit(results: Sequence[TestResult], debug_commands: Mapping[str, str]) -> str:
    from qdebug.report.formats.ci_files import JUnitCase, render_junit

    suites: dict[str, list[JUnitCase]] = {}
    for result in results:
        details = "\n\n".join(render_problems(result, debug_commands))
        case = JUnitCase(result.name, result.line, _PROBLEMS[result.status], _headline(result), details, result.seconds)
        suites.setdefault(result.path, []).append(case)
    return render_junit(suites)
