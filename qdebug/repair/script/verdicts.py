"""What one run of a script comes to, in a form that can be held against that of an edited one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256

from qdebug.checks.assertions.verdicts import Finding, Judgement
from qdebug.language.gates.kernel import Wires
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.python import places_behind
from qdebug.repair.budget import Budget, BudgetSpent
from qdebug.repair.outline import Outline
from qdebug.repair.recording import Recording
from qdebug.repair.screen.batch import BatchScreen
from qdebug.repair.verify.verifier import TallyingSurvey, loss_of
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.scripts.results import ScriptRun

_MOST_QUBITS, _WORK_OF_ACTIVITY = 14, 150_000
_ROUNDING_AND_COMMENTS = re.compile(r"(?<=\.\d{9})\d+| // \S+$", re.MULTILINE)


@dataclass(slots=True)
class ScriptVerdicts:
    """What one run of a script comes to.

    `claims` has how often each was made. `loss` falls as the failures get nearer to passing.
    `failure` tells the first one from others. `effect` is the same for runs whose circuits are, `size` counts their
    operations, and `builders` the lines that have a part in those. `idle` counts the calls none of whose gates ever
    changes the state, and is known only if all pass.
    """

    all_pass: bool = False
    has_error: bool = False
    claims: dict[Hashable, float] = field(default_factory=dict)
    failures: int = 0
    failure: Hashable = None
    loss: float = 0.0
    effect: bytes = b""
    size: int = 0
    builders: int = 0
    idle: int = 0


class _ScriptSurvey(TallyingSurvey):
    """Tells claims apart by what they say, since an edit may reorder a listing's assertions."""

    def key_of(self, finding: Finding, judgement: Judgement) -> Hashable:
        claim, assertion = judgement.claim, finding.assertion
        # In Python, counts are of whatever bits the circuit has, so their names are no part of the claim.
        counts_bits = any(part.lists_bits for part in assertion.parts)
        return assertion.kind, claim.values if counts_bits else (claim.names, claim.values)


def effect_of(run: ScriptRun) -> bytes:
    """A digest that is the same for runs with the same circuits and results."""
    results = [(each.exit_code, each.specified) for each in run.results]
    digest = sha256(repr([run.error is None, len(run.missed), results]).encode())
    for circuit in run.judged:
        if listing := circuit.own_listing:
            digest.update(_ROUNDING_AND_COMMENTS.sub("", listing.text).encode(errors="replace"))
            digest.update(repr(list(circuit.inputs.values())).encode())
            for matrix in listing.matrices.values():
                digest.update(matrix.tobytes())
    for hit in (hit for result in run.results for hit in result.hits):
        digest.update(hit.message.encode(errors="replace"))
    return digest.digest()


def verdicts_of(run: ScriptRun, settings: RunSettings) -> ScriptVerdicts:
    """Raises `QdebugError` for a circuit that cannot be read."""
    found = ScriptVerdicts(not run.error and not run.missed, run.error is not None, defaultdict(float))
    lines, surveys = set(), []
    for circuit in run.judged:
        program = run.program(circuit, as_written=circuit.is_as_written)
        surveys.append(_ScriptSurvey(program, settings.options(program)).completed())
        _add(found, surveys[-1])
        if listing := circuit.own_listing:
            found.size += listing.text.count("\n")
            places = {id(place): place for place in listing.places.values()}.values()
            lines |= {(span.source, span.line) for place in places for span in places_behind(place)}
    for result in run.results:
        found.all_pass &= result.ok
        found.failures += len(result.failures)
        found.loss += len(result.failures)
        for hit in result.hits:
            found.claims[hit.kind, result.specified] += 1
    if found.all_pass:
        found.idle = _idle_calls(surveys)
    found.claims, found.builders, found.effect = dict(found.claims), len(lines), effect_of(run)
    return found


def _idle_calls(surveys: list[_ScriptSurvey]) -> int:
    acts: dict[Hashable, bool] = defaultdict(bool)
    for survey in surveys:
        with suppress(BudgetSpent, QdebugError):
            outline, budget = Outline(survey.program), Budget(survey.options, work=_WORK_OF_ACTIVITY)
            recording = Recording(outline, budget, survey.findings)
            if recording.qubit_count() <= _MOST_QUBITS:
                screen = BatchScreen(recording, Wires(range(recording.qubit_count())), {}, survey.start.steps, budget)
                for slot, does in screen.activity().items():
                    acts[slot.statements[0].span] |= does
    return sum(not does for does in acts.values())


def _add(found: ScriptVerdicts, survey: _ScriptSurvey) -> None:
    found.all_pass &= survey.all_pass
    for claim, runs in survey.runs.items():
        found.claims[claim] += runs
    for finding in survey.findings:
        # A failure that has no measure of its own counts as a whole one.
        is_unmeasured = finding.verdict != "pass" and not finding.judgement.claim.goal
        found.loss += loss_of(finding) or float(is_unmeasured)
        if finding.verdict == "fail":
            found.failures += 1
            found.failure = found.failure or (finding.judgement.message, finding.time)
