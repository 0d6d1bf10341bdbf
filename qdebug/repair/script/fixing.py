"""From a script to its verified repairs, or to the lead that `check` shows."""

from __future__ import annotations

import re

from qdebug.checks.check import require_a_verdict
from qdebug.checks.results import BAD_INPUT, CheckResult
from qdebug.language.source.diagnostics import InputError, LimitError, QdebugError
from qdebug.language.source.prose import listed
from qdebug.repair.budget import Budget
from qdebug.repair.results import RepairResult
from qdebug.repair.script.confirming import Baseline, checked
from qdebug.repair.script.search import ScriptSearch
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.reading.listing import Listing
from qdebug.sdks.scripts.results import ScriptRun
from qdebug.sdks.scripts.script import Script

_LEAD_WORK, _LEAD_SECONDS = 700_000, 8.0
_LEAD_QUBITS, _LEAD_OPERATIONS = 16, 3000


def find_script_repairs(script: Script, settings: RunSettings, seconds: float, most_repairs: int) -> RepairResult:
    """Repairs after which `check` passes, best first. The script must be one that `is_rerun`.

    Raises what `check` would report as bad input.
    """
    if not _is_editable(script):
        advice = "`qdebug check` judges a notebook; to have it mended, save its code as a .py file"
        raise InputError("not-editable", f"`qdebug fix` cannot edit the notebook `{script.source.name}`", help=advice)
    run = script.run(captures_output=True)
    verdicts = checked(run, settings)
    result = RepairResult(script.source.name, "fail", failures=len(verdicts.failures))
    if not verdicts.failures:
        return _without_failure(result, verdicts)
    try:
        baseline = Baseline(script, run, settings)
    except LimitError as error:
        result.notes = [f"no edit was tried, because {error.diagnostics[0].message}"]
        return result
    search = ScriptSearch(baseline, Budget(settings.options(), seconds), most_repairs)
    result.complete = search.run()
    found = search.repairs()
    result.repairs = [repair for repair, _ in found]
    if found[1:]:
        result.notes.append(
            "the assertions cannot tell these repairs apart, so they are ranked by how common the slip is"
        )
    elif not found:
        result.suspects = search.suspects()
        result.notes = _why_none(result, seconds)
    result.runs, result.caveats = baseline.stage.runs, baseline.caveats
    return result


def add_script_lead(result: CheckResult, script: Script, run: ScriptRun, settings: RunSettings) -> None:
    """Gives the first failure the best repair that a small, fixed amount of work finds, and its suspects."""
    if not result.failures or not _is_editable(script):
        return
    if not all(map(_is_small, filter(None, (circuit.own_listing for circuit in run.judged)))):
        return
    try:
        baseline = Baseline(script, run, settings, _LEAD_SECONDS)
        search = ScriptSearch(
            baseline, Budget(settings.options(), _LEAD_SECONDS, _LEAD_WORK), most_repairs=1, is_thorough=False
        )
        search.run()
        found, suspects = search.repairs(), search.suspects()
    except QdebugError:
        return
    first = result.failures[0]
    first.suspects = [
        run.source.line_span(each.line) if each.source is baseline.files[0] else each for each in suspects
    ]
    for repair, _ in found:
        first.lead = repair.lead


def _is_small(listing: Listing) -> bool:
    qubits = sum(int(size or 1) for size in re.findall(r"^qubit(?:\[(\d+)\])? ", listing.text, re.MULTILINE))
    return qubits <= _LEAD_QUBITS and listing.text.count("\n") <= _LEAD_OPERATIONS


def _is_editable(script: Script) -> bool:
    return script.parts == [script.source]


def _without_failure(result: RepairResult, verdicts: CheckResult) -> RepairResult:
    if verdicts.exit_code == BAD_INPUT:
        raise InputError.of(verdicts.errors)
    require_a_verdict([verdicts])
    reasons = [hit.message for hit in verdicts.hits if hit.verdict == "undecided"]
    reasons += [error.message for error in verdicts.errors]
    result.status = "pass" if verdicts.ok else "undecided"
    if verdicts.checked_nothing:
        result.notes = ["no assertion says what is right: add one, such as `qdebug.assert_eq(circuit, qubits, state)`"]
    elif not verdicts.ok:
        result.notes = [f"nothing fails, but not everything could be decided: {reasons[0]}"]
    return result


def _why_none(result: RepairResult, seconds: float) -> list[str]:
    if result.complete:
        notes = ["none of the edits that were tried makes everything pass; an assertion may itself be wrong"]
    else:
        notes = [f"the search stopped after {seconds:g} s; --time-limit gives it longer"]
    if result.suspects:
        names = (
            f"line {each.line}" + ("" if each.source.name == result.path else f" of {each.source.name}")
            for each in result.suspects
        )
        notes.append(f"the likeliest places, in order, are {listed(list(names))}")
    return [*notes, "an assertion along the way lets faults be mended one at a time"]
