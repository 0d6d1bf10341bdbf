"""What one run of a script comes to, in a form that can be held against that of an edited one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from qdebug.checks.assertions.verdicts import Finding, Judgement
from qdebug.engines.interface import EngineContext
from qdebug.language.program.program import Program
from qdebug.language.source.limits import Limits
from qdebug.language.source.python import places_behind
from qdebug.repair.verify.verifier import CaseVerdicts, TallyingSurvey
from qdebug.runtime.explorer import NEGLIGIBLE
from qdebug.runtime.options import Options
from qdebug.sdks.loading.circuits import ScriptRun
from qdebug.sdks.loading.inputs import input_values

Claims = dict[Hashable, float]
_ROUNDING_AND_COMMENTS = re.compile(r"(?<=\.\d{9})\d+| // \S+$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class JudgingSettings:
    """The options for all of a script's circuits, in a form that pickles. Each takes those `inputs` that it has."""

    engine: str = "auto"
    seed: int = 0
    limits: Limits = field(default_factory=Limits)
    inputs: Mapping[Any, object] = field(default_factory=dict)

    def options(self, program: Program | None = None) -> Options:
        values = input_values(program, self.inputs, strict=False) if program else {}
        return Options(self.engine, values, self.seed, EngineContext(self.limits))


@dataclass(slots=True)
class ScriptVerdicts:
    """`claims` has how often each was made. `loss` falls as the failures get nearer to passing.

    `failure` tells the first one from others. `effect` is the same for runs whose circuits are, `size` counts their
    operations, and `builders` the lines that have a part in those.
    """

    all_pass: bool = False
    has_error: bool = False
    claims: Claims = field(default_factory=dict)
    failures: int = 0
    failure: Hashable = None
    loss: float = 0.0
    effect: bytes = b""
    size: int = 0
    builders: int = 0

    def keeps(self, required: Claims) -> bool:
        """Whether each of those claims is still made, as often, of the same qubits and with the same values."""
        return all(self.claims.get(claim, -1) >= runs - 2 * NEGLIGIBLE for claim, runs in required.items())


class _ScriptSurvey(TallyingSurvey):
    def key_of(self, finding: Finding, judgement: Judgement) -> Hashable:
        """An edit may reorder a listing's assertions. Counts are of whatever bits the circuit has, in Python."""
        claim = judgement.claim
        return finding.assertion.kind, claim.values if claim.spans_paths else (claim.names, claim.values)


def effect_of(run: ScriptRun) -> bytes:
    digest = sha256(repr([run.error is None, len(run.missed), *(each.exit_code for each in run.results)]).encode())
    for circuit in run.judged:
        if listing := circuit.own_listing:
            digest.update(_ROUNDING_AND_COMMENTS.sub("", listing.text).encode(errors="replace"))
            digest.update(repr(list(circuit.inputs.values())).encode())
            for matrix in listing.matrices.values():
                digest.update(matrix.tobytes())
    for hit in (hit for result in run.results for hit in result.hits):
        digest.update(hit.message.encode(errors="replace"))
    return digest.digest()


def verdicts_of(run: ScriptRun, settings: JudgingSettings) -> ScriptVerdicts:
    """Raises `QdebugError` for a circuit that cannot be read."""
    found = ScriptVerdicts(not run.error and not run.missed, run.error is not None, defaultdict(float))
    lines = set()
    for circuit in run.judged:
        program = run.program(circuit, as_written=circuit.is_as_written)
        _add(found, program, settings)
        if listing := circuit.own_listing:
            found.size += listing.text.count("\n")
            places = {id(place): place for place in listing.places.values()}.values()
            lines |= {(span.source, span.start) for place in places for span in places_behind(place)}
    for result in run.results:
        found.all_pass &= result.ok
        found.failures += len(result.failures)
        found.loss += len(result.failures)
        for hit in result.hits:
            found.claims[hit.kind] += 1
    found.claims, found.builders, found.effect = dict(found.claims), len(lines), effect_of(run)
    return found


def _add(found: ScriptVerdicts, program: Program, settings: JudgingSettings) -> None:
    survey = _ScriptSurvey(program, settings.options(program), stop_at_failure=False)
    survey.explore()
    found.all_pass &= CaseVerdicts("", survey).all_pass
    for claim, runs in survey.runs.items():
        found.claims[claim] += runs
    for finding in survey.findings:
        found.loss += _loss(finding)
        if finding.verdict == "fail":
            found.failures += 1
            found.failure = found.failure or (finding.judgement.message, finding.time)


def _loss(finding: Finding) -> float:
    if finding.judgement.claim.goal:
        return 1 - (finding.similarity or 0) ** 2
    return finding.judgement.loss or float(finding.verdict != "pass")
