"""All the analyses, for the failures of one program."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.verdicts import Judgement
from qdebug.checks.diagnosis.angles import rounded_angles
from qdebug.checks.diagnosis.cause import Cause
from qdebug.checks.diagnosis.cone import Cone, cone_of_influence
from qdebug.checks.diagnosis.controls import ControlRecord
from qdebug.runtime.history import History
from qdebug.runtime.options import Options
from qdebug.runtime.trace import Collapse

_FEW_EVENTS = 50


@dataclass(frozen=True, slots=True)
class Diagnosis:
    cone: Cone
    causes: list[Cause]


def diagnose(failures: Sequence[Judgement], options: Options) -> list[Diagnosis]:
    """A diagnosis for each failed judgement, in the same order. Failures on one path share one replay."""
    histories = [failure.history for failure in failures if failure.history]
    claims = [failure.claim for failure in failures]
    cones = [
        claim.cone(history) or cone_of_influence(history, claim.involved, claim.sources, claim.letters)
        for history, claim in zip(histories, claims, strict=True)
    ]
    by_path: dict[Hashable, list[int]] = {}
    for k, history in enumerate(histories):
        if _may_have_idle_controls(failures[k], history):
            by_path.setdefault(history.run_key, []).append(k)
    records = {
        path: ControlRecord.of(max((histories[k] for k in ks), key=_length), (cones[k] for k in ks), options)
        for path, ks in by_path.items()
    }
    found = []
    traces = _traced([failure.traced or history for failure, history in zip(failures, histories, strict=True)], claims)
    replayed = {k for ks in by_path.values() for k in ks}
    for k, (history, claim, cone, traced) in enumerate(zip(histories, claims, cones, traces, strict=True)):
        idle_gates = records[history.run_key].causes(history, cone) if k in replayed else []
        found.append(Diagnosis(cone, claim.causes(history, cone) + traced + idle_gates + rounded_angles(history, cone)))
    return found


def _may_have_idle_controls(failure: Judgement, history: History) -> bool:
    """A code's first round is full of controls that rightly never hold, and its traced parity says more."""
    return history.is_worth_replaying and not (failure.traced and _length(history)[0] > _FEW_EVENTS)


def _traced(histories: Sequence[History], claims: Sequence[Claim]) -> list[list[Cause]]:
    """For each failure that one XOR of measurements made, where that XOR goes wrong."""
    found: list[list[Cause]] = [[] for _ in histories]
    by_path: dict[int, dict[int, frozenset[Collapse]]] = {}
    for k, history in enumerate(histories):
        if history.broken:
            by_path.setdefault(id(history.path_outcomes), {})[k] = history.broken
    for broken in by_path.values():
        from qdebug.checks.diagnosis.parities import ParityTracer

        tracer = ParityTracer(max((histories[k] for k in broken), key=_length), list(broken.values()))
        for k, records in broken.items():
            found[k] = tracer.causes(records, claims[k].assertion.span)
    return found


def _length(history: History) -> tuple[int, int]:
    return -1 if history.last is None else history.last.number, history.decided
