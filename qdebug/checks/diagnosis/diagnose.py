"""All three analyses, for the failures of one program."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from qdebug.checks.assertions.verdicts import Judgement
from qdebug.checks.diagnosis.cause import Cause
from qdebug.checks.diagnosis.cone import Cone, cone_of_influence
from qdebug.checks.diagnosis.controls import ControlRecord
from qdebug.runtime.history import History
from qdebug.runtime.options import Options


@dataclass(frozen=True, slots=True)
class Diagnosis:
    cone: Cone
    causes: list[Cause]


def diagnose(failures: Sequence[Judgement], options: Options) -> list[Diagnosis]:
    """A diagnosis for each failed judgement, in the same order. Failures on one path share one replay."""
    histories = [failure.history for failure in failures if failure.history]
    claims = [failure.claim for failure in failures]
    cones = [
        cone_of_influence(history, claim.involved, claim.sources, claim.letters)
        for history, claim in zip(histories, claims, strict=True)
    ]
    by_path: dict[int, list[int]] = {}
    for k, history in enumerate(histories):
        by_path.setdefault(id(history.path_outcomes), []).append(k)
    records = {
        path: ControlRecord.of(max((histories[k] for k in ks), key=_length), (cones[k] for k in ks), options)
        for path, ks in by_path.items()
    }
    found = []
    for history, claim, cone in zip(histories, claims, cones, strict=True):
        idle_gates = records[id(history.path_outcomes)].causes(history, cone)
        found.append(Diagnosis(cone, claim.causes(history, cone) + idle_gates))
    return found


def _length(history: History) -> tuple[int, int]:
    return -1 if history.last is None else history.last.number, history.decided
