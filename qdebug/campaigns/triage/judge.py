"""The verdict on one record."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from qdebug.campaigns.triage import hypotheses
from qdebug.campaigns.triage.discovery import Bundle
from qdebug.campaigns.triage.harness_checks import check_meaning, qubit_order
from qdebug.campaigns.triage.outcomes import BitWeights, CachedSimulator, Keys, find_order, fit, joint
from qdebug.campaigns.triage.records import Record, RecordedRun, read_record
from qdebug.campaigns.triage.results import (
    Bar,
    Damage,
    HarnessFault,
    Histogram,
    RecordResult,
    RunVerdict,
    Status,
    Verdict,
)
from qdebug.checks.statistics import Fit
from qdebug.language.source.diagnostics import LimitError
from qdebug.language.source.prose import counted, listed

_BARS = {"consistent": 12, "inconsistent": 24}


def judge(bundle: Bundle) -> RecordResult:
    record, simulator = read_record(bundle), CachedSimulator()
    runs: list[RunVerdict] = []
    faults: list[HarnessFault] = []
    for run in record.runs.values():
        result = _untested(run)
        try:
            if run.circuits and run.counts:
                result = _test(record, run, simulator)
            if run.circuits and result.status != "unreadable" and (fault := check_meaning(record, run, simulator)):
                faults.append(fault)
        except LimitError as error:
            record.damage.append(Damage(run.path, f"undecided, because {error}"))
            if result.status == "unreadable":
                result.evidence = f"undecided, because {error}"
        if _moves_qubits(record, run) and not any(fault.run == run.name for fault in faults):
            result.original = None
        runs.append(result)
    verdict, summary = _verdict(record, runs, faults)
    relations = list(dict.fromkeys(record.relations or ()))
    entry = bundle.entry
    return RecordResult(
        entry.id, str(entry.folder), verdict, summary, relations, record.flags, runs, faults, record.damage
    )


def _moves_qubits(record: Record, run: RecordedRun) -> bool:
    return run.is_followup and run.sdk == "qiskit" and (bool(record.order) or len(run.circuits) > 1)


def _verdict(record: Record, runs: list[RunVerdict], faults: list[HarnessFault]) -> tuple[Verdict, str]:
    if wrong := [run.name for run in runs if run.status == "inconsistent"]:
        return "platform", f"The recorded counts contradict the program in {listed(wrong)}."
    if faults:
        return "harness", f"In {faults[0].run}, {faults[0].description}."
    if record.damage or any(run.status == "unreadable" for run in runs):
        count = len({damage.path for damage in record.damage})
        return "unreadable", f"{counted(count, 'file')} could not be used, so the record is undecided."
    if record.flags:
        split = any(len(run.circuits) > 1 for run in record.runs.values())
        reason = "chance, made to look larger by multiplying the partitions' counts" if split else "chance"
        return "false-alarm", f"Every run fits its program and the programs agree, so the flag is {reason}."
    if any(run.status == "crash" for run in runs):
        return "clean", "No run that finished contradicts its program."
    return "clean", "Every run fits its program."


def _result(run: RecordedRun, status: Status, evidence: str) -> RunVerdict:
    return RunVerdict(
        run.name,
        run.sdk,
        run.path,
        status,
        evidence,
        run.is_followup,
        exception=run.exception,
        original=run.original,
        exportable=bool(run.circuits),
    )


def _untested(run: RecordedRun) -> RunVerdict:
    if run.exception is not None:
        return _result(run, "crash", "it raised an exception" + (" with no message" if not run.exception else ""))
    return _result(run, "unreadable", run.problem or "it was not tested")


def _test(record: Record, run: RecordedRun, simulator: CachedSimulator) -> RunVerdict:
    expected = [simulator.distribution(circuit) for circuit in run.circuits]
    _recover_raw_counts(record, run, expected)
    if not any(circuit.measured for circuit in run.circuits) and not any(part.keys.any() for part in run.counts):
        return _result(run, "consistent", "it reads no qubit, and its counts hold nothing")
    if [part.width for part in expected] != [part.width for part in run.counts]:
        widths = [" + ".join(str(part.width) for part in parts) for parts in (run.counts, expected)]
        reason = f"its counts have {widths[0]} bits and its program reads {widths[1]}, so they do not belong together"
        record.damage.append(Damage(run.path, reason))
        return _result(run, "unreadable", reason)
    # More shots than the program asks for are no more evidence.
    counts = [part.scaled_to(min(part.total, each.shots)) for part, each in zip(run.counts, run.circuits, strict=True)]
    fits = list(map(fit, expected, counts))
    worst = min(range(len(fits)), key=lambda part: fits[part].p_value)
    status: Status = "consistent" if fits[worst].holds else "inconsistent"
    result = _result(run, status, _evidence(fits[worst], counts[worst].total))
    result.p_value = fits[worst].p_value
    shown = [_shown(*pair, _BARS[status]) for pair in zip(expected, counts, strict=True)]
    result.histograms = list(map(_histogram, expected, counts, shown))
    if status == "inconsistent":
        _explain(run, result, expected, counts, shown)
    return result


def _recover_raw_counts(record: Record, run: RecordedRun, expected: list[BitWeights]) -> None:
    """Undoes the reordering or merging of Qiskit's counts, in QCross versions that do not keep the originals."""
    if run.sdk != "qiskit" or not run.is_followup or run.reported or record.undoes_order or len(run.counts) != 1:
        return
    stored, own = run.counts[0], joint(expected)
    if stored.width != own.width:
        return
    if len(expected) > 1:
        shots = min(stored.total, *(circuit.shots for circuit in run.circuits))
        order = find_order(stored.scaled_to(shots), own, lambda counts, exact: fit(exact, counts).holds)
        if order:
            ends = np.cumsum([part.width for part in expected])
            parts = (order[end - part.width : end] for part, end in zip(expected, ends, strict=True))
            run.counts, run.reported = tuple(stored.select(bits).scaled_to(shots) for bits in parts), stored
    elif (order := qubit_order(record, own.width)) and not fit(own, stored).holds:
        raw = stored.select([order.index(bit) for bit in range(own.width)])
        if fit(own, raw).holds:
            run.counts, run.reported = (raw,), stored


def _evidence(found: Fit, shots: float) -> str:
    odds = f"p = {found.p_value:.2g}" if found.p_value > 1e-300 else "p < 1e-300"
    if found.holds:
        return f"its {shots:,.0f} shots fit the exact distribution ({odds})"
    if found.impossible:
        return f"{found.impossible:,.0f} of its {shots:,.0f} shots are outcomes that the program cannot give"
    return f"its {shots:,.0f} shots do not fit the exact distribution ({odds})"


def _shown(expected: BitWeights, counts: BitWeights, limit: int) -> Keys:
    """The outcomes with the most shots, expected or recorded; the one that strays most is always among them."""
    keys = np.union1d(expected.keys, counts.keys)
    wanted, seen = expected.at(keys) * counts.total, counts.at(keys)
    size = np.maximum(wanted, seen).round(6)
    size[(np.abs(seen - wanted) / np.sqrt(wanted + 1)).round(6).argmax()] = np.inf
    return np.sort(keys[np.argsort(-size, kind="stable")[:limit]])


def _shots(expected: BitWeights, counts: BitWeights, keys: Keys) -> list[float]:
    return [round(shots, 1) for shots in (expected.at(keys) * counts.total).tolist()]


def _histogram(expected: BitWeights, counts: BitWeights, keys: Keys) -> Histogram:
    names = map(expected.bits, keys.tolist())
    bars = list(map(Bar, names, _shots(expected, counts, keys), counts.at(keys).round(1).tolist()))
    return Histogram(bars, len(np.union1d(expected.keys, counts.keys)) - len(bars))


def _explain(
    run: RecordedRun,
    result: RunVerdict,
    expected: Sequence[BitWeights],
    counts: Sequence[BitWeights],
    shown: Sequence[Keys],
) -> None:
    search = hypotheses.search(run.circuits, expected, counts)
    for explanation, changed in search.found:
        steps = hypotheses.changed_steps(explanation, run.circuits)
        explanation.places = [run.place(step.line, step.kind) for step in steps] or [run.place(run.circuits[0].line)]
        explanation.explained = list(map(_shots, changed, counts, shown))
        explanation.inputs = hypotheses.doubted_inputs(explanation, run.circuits)
        result.explanations.append(explanation)
    if not search.found:
        extent = "" if search.complete else " (the circuit is too large to try all)"
        result.evidence += f"; none of the {search.tried:,} changes tried explains them{extent}"
