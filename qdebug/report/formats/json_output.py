"""The JSON that scripts rely on. Fields may be added, but none is renamed."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from qdebug.language.source.diagnostics import Diagnostic, QdebugError
from qdebug.language.source.text import Span

SCHEMA = 1
Json = dict[str, Any]


def render_json(fields: Mapping[str, object]) -> str:
    return json.dumps({"schema": SCHEMA, **fields}, indent=2)


def tidy(number: float) -> float:
    """Drops the last digits, which differ from engine to engine."""
    return float(f"{number:.13g}")


def place_json(span: Span) -> Json:
    return {"path": span.source.name, "line": span.line}


def span_json(span: Span) -> Json:
    end_line, end_column = span.source.position(span.end)
    return {**place_json(span), "column": span.column, "end_line": end_line, "end_column": end_column}


def diagnostics_json(diagnostics: Iterable[Diagnostic]) -> list[Json]:
    return [_diagnostic_json(each) for each in diagnostics]


def _diagnostic_json(diagnostic: Diagnostic) -> Json:
    fields: Json = {
        "line": diagnostic.line,
        "column": diagnostic.column,
        "code": diagnostic.code,
        "message": diagnostic.message,
    }
    if diagnostic.span:
        fields |= span_json(diagnostic.span)
    if diagnostic.help:
        fields["help"] = diagnostic.help
    return fields


def error_json(error: QdebugError) -> Json:
    """What a command prints when it cannot give its result."""
    return {
        f"{severity}s": diagnostics_json(each for each in error.diagnostics if each.severity == severity)
        for severity in ("error", "warning")
    }
