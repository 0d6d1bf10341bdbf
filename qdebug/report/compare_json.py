"""A comparison as JSON. A complex number is `[real, imaginary]`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict

from qdebug.comparison.results import Comparison, Divergence, LaneResult, Rows
from qdebug.report.json_output import Json, diagnostic_json


def comparison_json(result: Comparison, reproducers: Mapping[str, str]) -> Json:
    """`reproducers` are the paths that they were written to, by lane."""
    return {
        "lanes": [_lane_json(lane, reproducers.get(lane.name)) for lane in result.lanes],
        "unitary": result.unitary,
        "seed": result.seed,
        "paths": result.paths,
        "all_paths": result.all_paths,
        "layout": result.layout,
        "phases_only": result.phases_only,
        "holds_for": result.holds_for,
        "order_from": result.order_from,
        "method": result.method,
        "parameters": list(result.parameters),
        "notes": list(result.notes),
        "errors": [],
        "warnings": [diagnostic_json(each) for each in result.warnings],
    }


def _lane_json(lane: LaneResult, reproducer: str | None) -> Json:
    fields: Json = {
        "name": lane.name,
        "status": lane.status,
        "line": lane.line,
        "similarity": lane.similarity,
        "version": lane.version,
    }
    if lane.span:
        fields |= {"path": lane.span.source.name, "statement": lane.span.text, "stack": lane.stack}
    if lane.last_span:
        fields["end_line"] = lane.last_span.line
        fields["gates"] = [{"path": g.span.source.name, "line": g.span.line, "text": g.text} for g in lane.gates]
        fields["edit"] = lane.edit
        fields["also_at"] = [span.line for span in lane.also_at]
    if lane.status != "agree":
        fields |= {"kind": lane.divergence.kind if lane.divergence else lane.refusal, "message": lane.reason}
    if lane.divergence:
        fields |= {**_divergence_json(lane.divergence), "reproducer": reproducer}
    return fields


def _divergence_json(found: Divergence) -> Json:
    return {
        "qubits": list(found.qubits),
        "amplitudes": [
            {"bits": a.bits, "expected": _pair(a.expected), "actual": _pair(a.actual)} for a in found.amplitudes
        ],
        "operands": list(found.operands),
        "expected_matrix": _matrix(found.expected_matrix),
        "actual_matrix": _matrix(found.actual_matrix),
        "outcomes": [{"of": name, "value": value} for name, value in found.outcomes],
        "reproducer_source": found.reproducer,
        "input": found.input and asdict(found.input),
        "results": list(found.results),
        "probabilities": [asdict(each) for each in found.probabilities],
        "order": found.order,
    }


def _pair(number: complex) -> list[float]:
    return [number.real, number.imag]


def _matrix(rows: Rows | None) -> list[list[list[float]]] | None:
    return None if rows is None else [[_pair(entry) for entry in row] for row in rows]
