"""The results of `check` and `lint` as JSON."""

from __future__ import annotations

from dataclasses import asdict

from qdebug.checks.diagnosis.cause import Cause
from qdebug.checks.results import CheckResult, Hit
from qdebug.report.formats.json_output import Json, diagnostics_json, place_json, tidy


def lint_json(result: CheckResult) -> Json:
    return {
        "path": result.path,
        "errors": diagnostics_json(result.errors),
        "warnings": diagnostics_json(result.warnings),
    }


def check_json(result: CheckResult) -> Json:
    hits = [hit_json(hit) for hit in result.assertions]
    device = {"device": asdict(result.device)} if result.device else {}
    return lint_json(result) | {"assertions": hits, "covered": result.covered, "seed": result.seed} | device


def hit_json(hit: Hit) -> Json:
    return {
        **place_json(hit.span),
        "column": hit.span.column,
        "kind": hit.kind,
        "verdict": hit.verdict,
        "stack": hit.stack,
        **({"circuit": hit.circuit} if hit.circuit else {}),
        "message": hit.message,
        "found": hit.found,
        "notes": hit.notes,
        "similarity": None if hit.similarity is None else tidy(hit.similarity),
        "value": hit.value,
        "counterexample": hit.counterexample,
        "failure_probability": tidy(hit.failure_probability),
        "estimated": hit.estimated,
        **({"shots_needed": hit.shots_needed} if hit.shots_needed else {}),
        **_noise_json(hit),
        "cone": hit.cone,
        "included_cone": hit.included_cone,
        "causes": [cause_json(cause) for cause in hit.causes],
        "suspects": [place_json(each) for each in hit.suspects],
        "lead": hit.lead and {"path": hit.lead.path, "line": hit.lead.line, "description": hit.lead.description},
        "outcomes": [
            {
                "line": o.line,
                "ordinal": o.ordinal,
                "qubit": o.qubit,
                "bit": o.bit,
                "reset": o.is_reset,
                "value": o.value,
            }
            for o in hit.outcomes
        ],
    }


def _noise_json(hit: Hit) -> Json:
    if (effect := hit.noise) is None:
        return {}
    return {
        "noise": {
            "measure": effect.measure,
            "value": tidy(effect.value),
            "ideal": None if effect.ideal is None else tidy(effect.ideal),
            "interval": effect.interval and list(effect.interval),
            "budget_estimated": effect.is_budget_estimated,
        },
        "noise_budget": [{"path": each.path, "line": each.line, "loss": each.loss} for each in hit.noise_budget],
    }


def cause_json(cause: Cause) -> Json:
    return {"kind": cause.kind, **place_json(cause.span), "qubits": cause.qubits, "message": cause.message}
