"""The results of `check` as JUnit test cases: one for each hit, and one for each error."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from qdebug.checks.results import CheckResult
from qdebug.report.check_text import render_hit
from qdebug.report.junit import TestCase, render_junit
from qdebug.report.snippets import render_diagnostic


def render_check_junit(results: Sequence[CheckResult]) -> str:
    return render_junit({result.path: _cases(result) for result in results})


def _cases(result: CheckResult) -> list[TestCase]:
    seen = Counter[str]()

    def unique(name: str) -> str:
        seen[name] += 1
        return name if seen[name] == 1 else f"{name} #{seen[name]}"

    cases = [
        TestCase(
            unique(f"{error.code} at line {error.line}"), error.line, "error", error.message, render_diagnostic(error)
        )
        for error in result.errors
    ]
    for hit in result.assertions:
        included = "" if hit.span.source.name == result.path else f" of {hit.span.source.name}"
        name = unique(
            f"assert-{hit.kind} at line {hit.line}{included}" + "".join(f" from {line}" for line in hit.stack[::-1])
        )
        if hit.verdict == "pass":
            cases.append(TestCase(name, hit.line))
        elif hit.verdict == "fail":
            cases.append(TestCase(name, hit.line, "failure", hit.message, render_hit(hit)))
        else:  # An error, not a skip: CI must not show green for what nobody checked.
            cases.append(TestCase(name, hit.line, "error", f"undecided: {hit.message}", render_hit(hit)))
    return cases
