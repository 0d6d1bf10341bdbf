"""The results of `check` and `lint` for CI: SARIF 2.1.0, which code hosts show beside the source, and JUnit."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from qdebug.checks.results import CheckResult
from qdebug.language.source.text import Span
from qdebug.report.checks.check_text import render_hit
from qdebug.report.formats.ci_files import JUnitCase, portable_path, render_junit
from qdebug.report.formats.json_output import Json
from qdebug.report.formats.text import render_diagnostic
from qdebug.version import __version__


def render_sarif(results: Sequence[CheckResult]) -> str:
    found = [each for result in results for each in _sarif_results(result)]
    rules = [{"id": code} for code in sorted({str(each["ruleId"]) for each in found})]
    run = {
        "tool": {"driver": {"name": "qdebug", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "artifacts": [{"location": {"uri": uri}} for uri in dict.fromkeys(_uri(each.path) for each in results)],
        "results": found,
    }
    schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _sarif_results(result: CheckResult) -> Iterator[Json]:
    for each in result.errors + result.warnings:
        text = f"{each.message} ({each.help})" if each.help else each.message
        yield _sarif_result(each.code, each.severity, text, _location(each.span, result.path), each.related)
    for hit in result.assertions:
        if hit.verdict == "pass":
            continue
        related = [(cause.span, cause.message) for cause in hit.causes]
        related += [(site, f"{name} is called here") for name, site in hit.calls]
        level, start = ("error", "") if hit.verdict == "fail" else ("warning", "undecided: ")
        text = "; ".join(filter(None, [start + hit.message, hit.found, *hit.notes]))
        yield _sarif_result(f"assert-{hit.kind}", level, text, _location(hit.span, result.path), related)


def _sarif_result(code: str, level: str, text: str, location: Json, related: Sequence[tuple[Span, str]]) -> Json:
    others = [_location(span, "") | {"id": k, "message": _message(label)} for k, (span, label) in enumerate(related)]
    return {
        "ruleId": code,
        "level": level,
        "message": _message(text),
        "locations": [location],
        "relatedLocations": others,
    }


def _message(text: str) -> Json:
    """In SARIF a single brace opens or closes a placeholder."""
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _location(span: Span | None, path: str) -> Json:
    if span is None:
        return {"physicalLocation": {"artifactLocation": {"uri": _uri(path)}, "region": {"startLine": 1}}}
    end_line, end_column = span.source.position(span.end)
    region = {"startLine": span.line, "startColumn": span.column, "endLine": end_line, "endColumn": end_column}
    return {"physicalLocation": {"artifactLocation": {"uri": _uri(span.source.name)}, "region": region}}


def _uri(name: str) -> str:
    """A URI relative to the working folder where possible, as code hosts expect."""
    path = portable_path(name)
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))


def render_check_junit(results: Sequence[CheckResult]) -> str:
    return render_junit({result.path: _junit_cases(result) for result in results})


def _junit_cases(result: CheckResult) -> list[JUnitCase]:
    """One for each error, and one for each hit."""
    seen = Counter[str]()

    def unique(name: str) -> str:
        seen[name] += 1
        return name if seen[name] == 1 else f"{name} #{seen[name]}"

    cases = [
        JUnitCase(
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
            cases.append(JUnitCase(name, hit.line))
        elif hit.verdict == "fail":
            cases.append(JUnitCase(name, hit.line, "failure", hit.message, render_hit(hit)))
        else:  # An error, not a skip: CI must not show green for what nobody checked.
            cases.append(JUnitCase(name, hit.line, "error", f"undecided: {hit.message}", render_hit(hit)))
    return cases
