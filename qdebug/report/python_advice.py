"""Advice for callers of the Python interface. Messages name the command line's flags, which are of no use there."""

from __future__ import annotations

from dataclasses import replace

from qdebug.checks.results import CheckResult
from qdebug.language.source.arguments import in_python, reworded


def with_python_advice(result: CheckResult) -> CheckResult:
    """A copy whose messages name the arguments of `qdebug.check`."""
    return replace(
        result,
        errors=[reworded(each) for each in result.errors],
        warnings=[reworded(each) for each in result.warnings],
        assertions=[
            replace(hit, message=in_python(hit.message), notes=[in_python(note) for note in hit.notes])
            for hit in result.assertions
        ],
    )
