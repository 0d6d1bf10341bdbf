import json
import os
from pathlib import Path

import pytest

from qdebug.campaigns.triage.campaign import triage
from qdebug.campaigns.triage.discovery import find_records
from qdebug.campaigns.workers import Workers
from tests.support.corpus import corpus_path
from tests.support.triage_records import (
    GATES,
    SHOTS,
    cirq_program,
    edited,
    line_of,
    moved,
    pyquil_program,
    qiskit_program,
    reordered,
    sampled,
    write_pair,
    write_record,
    write_reversed_rccx,
)

ORDER = [2, 0, 3, 1]
REORDERED = {"relations": ["ChangeQubitOrder"], "qubit_order": dict(enumerate(ORDER))}


def triaged(folder):
    return triage(find_records([folder]), Workers(jobs=0))


def judged(folder):
    (record,) = triaged(folder).records
    return record


def run_of(record, name):
    return next(run for run in record.runs if run.name == name)


def faults(record):
    assert record.verdict == "harness"
    assert {run.status for run in record.runs} == {"consistent"}
    return [(fault.run, fault.cause) for fault in record.harness_faults]


def test_sound_runs_are_clean_or_if_flagged_a_false_alarm(tmp_path):
    assert judged(write_record(tmp_path, "a")).verdict == "clean"
    assert judged(write_record(tmp_path, "b", flag=0.01)).verdict == "false-alarm"


def test_a_crash_is_a_status_even_without_a_message_or_a_working_program(tmp_path):
    broken = {"exception": "name 'x' is not defined", "program": qiskit_program(after="x.y()")}
    record = judged(write_record(tmp_path, cirq_followup={"exception": ""}, qiskit_followup=broken))
    assert record.verdict == "clean"
    assert [run.name for run in record.runs if run.status == "crash"] == ["qiskit_followup", "cirq_followup"]


@pytest.mark.parametrize(
    ("kind", "edit", "change"),
    [
        ("RCCX", lambda p, q: (p, q[::-1]), "operands-reversed"),
        ("CRX", lambda p, q: (p, q[::-1]), "operands-reversed"),
        ("CU", lambda p, q: ((0,) * 4, q), "parameters-zeroed"),
        ("CU", lambda p, q: (p[::-1], q), "parameters-reversed"),
        ("H", lambda p, q: None, "dropped"),
        ("CU", lambda p, q: ((-p[0], -p[2], -p[1], -p[3]), q), "inverted"),
    ],
)
def test_a_contradiction_is_traced_to_its_gate_and_line(tmp_path, kind, edit, change):
    folder = write_record(tmp_path, cirq_source={"result": sampled(edited(kind, edit))})
    record = judged(folder)
    assert record.verdict == "platform"
    assert [run.name for run in record.runs if run.status != "consistent"] == ["cirq_source"]
    best = run_of(record, "cirq_source").explanations[0]
    assert (best.change, best.gates) == (change, [kind])
    assert [place.line for place in best.places] == [line_of(folder / "cirq/cirq_source.py", f".{kind}Gate")]


def test_one_gate_of_several_of_its_kind_is_singled_out(tmp_path):
    folder = write_record(tmp_path, cirq_source={"result": sampled(GATES[:1] + GATES[2:])})
    best = run_of(judged(folder), "cirq_source").explanations[0]
    assert [place.line for place in best.places] == [line_of(folder / "cirq/cirq_source.py", "RYGate(2.3)")]


def test_two_kinds_with_one_fault_are_both_named(tmp_path):
    wrong = edited("CRX", lambda p, q: (p, q[::-1]), edited("RCCX", lambda p, q: (p, q[::-1])))
    result = triaged(write_record(tmp_path, pyquil_source={"result": sampled(wrong)}))
    assert sorted(finding.gate for finding in result.findings) == ["CRX", "RCCX"]


def test_a_parameter_that_was_not_bound_is_told_from_the_others(tmp_path):
    symbolic = edited("CU", lambda p, q: (("t", *p[1:]), q))
    program = qiskit_program(symbolic, before="t = Parameter('t')", after="qc = qc.bind_parameters({t: 1.9})")
    counts = sampled(edited("CU", lambda p, q: ((0, *p[1:]), q)))
    record = judged(write_record(tmp_path, qiskit_followup={"program": program, "result": counts}))
    assert run_of(record, "qiskit_followup").explanations[0].description == "CU with its bound parameters at 0"


@pytest.mark.parametrize("order", [[3, 2, 1, 0], ORDER])
def test_permuted_bits_are_recognised(tmp_path, order):
    record = judged(write_record(tmp_path, pyquil_source={"result": reordered(sampled(), order)}))
    assert run_of(record, "pyquil_source").explanations[0].order == order


def test_counts_that_nothing_explains_are_said_to_be_so(tmp_path):
    result = triaged(write_record(tmp_path, pyquil_source={"result": {"0110": 3000, "1001": 1000}}))
    run = run_of(result.records[0], "pyquil_source")
    assert (run.status, run.explanations) == ("inconsistent", [])
    assert "none of the" in run.evidence
    assert [(finding.verdict, finding.gate) for finding in result.findings] == [("platform", None)]


def test_records_with_one_cause_are_one_finding_and_settle_an_ambiguous_record(tmp_path):
    write_reversed_rccx(tmp_path, "a")
    write_reversed_rccx(tmp_path, "b", GATES[:6])
    # Here a reversed CX would explain the counts as well, and comes first in the program.
    write_reversed_rccx(
        tmp_path,
        "c",
        (("X", (), (0,)), ("CX", (), (0, 1)), ("RCCX", (), (0, 1, 2)), ("CX", (), (0, 1)), ("X", (), (3,))),
    )
    assert [finding.gate for finding in triaged(tmp_path / "c").findings] == ["CX"]
    (finding,) = triaged(tmp_path).findings
    assert (finding.gate, finding.sdk, sorted(finding.records), finding.unflagged) == ("RCCX", "pyquil", [0, 1, 2], 3)


def reordered_followups(**changes):
    raw = sampled(moved(ORDER))
    return {
        "config": REORDERED,
        "qiskit_followup": {
            "program": qiskit_program(moved(ORDER)),
            "result_original": raw,
            "result": reordered(raw, ORDER),
        },
        "cirq_followup": {"program": cirq_program(moved(ORDER), reads=ORDER)},
        "pyquil_followup": {"program": pyquil_program(moved(ORDER)), "exception": "timed out"},
    } | changes


def test_a_changed_qubit_order_that_is_undone_is_clean_with_or_without_the_raw_counts(tmp_path):
    assert judged(write_record(tmp_path, "a", **reordered_followups())).verdict == "clean"
    only_result = {"program": qiskit_program(moved(ORDER)), "result": sampled()}
    assert judged(write_record(tmp_path, "b", **reordered_followups(qiskit_followup=only_result))).verdict == "clean"


def test_an_order_that_is_never_undone_is_the_harness(tmp_path):
    raw = {"program": qiskit_program(moved(ORDER)), "result": sampled(moved(ORDER))}
    record = judged(write_record(tmp_path, flag=0, config=REORDERED, qiskit_followup=raw))
    assert faults(record) == [("qiskit_followup", "order-not-undone")]


@pytest.mark.parametrize("order", [ORDER, [1, 0, 2, 3]])
def test_an_order_undone_on_an_unpermuted_followup_is_the_harness(tmp_path, order):
    counts = reordered(sampled(), order)
    folder = write_record(
        tmp_path,
        config=REORDERED | {"qubit_order": dict(enumerate(order))},
        qiskit_followup={"result": counts},
        cirq_followup={"program": cirq_program(reads=order), "result": counts},
    )
    assert faults(judged(folder)) == [(run, "order-on-unpermuted") for run in ("qiskit_followup", "cirq_followup")]


def test_an_empty_readout_is_the_harness(tmp_path):
    run = {"program": pyquil_program(region="elsewhere"), "result": {"": SHOTS}}
    assert faults(judged(write_record(tmp_path, pyquil_followup=run))) == [("pyquil_followup", "empty-readout")]


@pytest.mark.parametrize("gates", [edited("CRX", lambda p, q: (p, q[::-1])), (*GATES, ("S", (), (0,)))])
def test_a_translation_that_means_something_else_is_the_harness_even_if_only_in_phase(tmp_path, gates):
    folder = write_record(tmp_path, cirq_source={"program": cirq_program(gates), "result": sampled(gates)})
    record = judged(folder)
    assert faults(record) == [("cirq_source", "gates-differ")]
    assert record.harness_faults[0].place.gate == ("S" if len(gates) > len(GATES) else "CRX")


def test_a_followup_with_other_gates_and_the_same_meaning_is_clean(tmp_path):
    gates = (*GATES, ("S", (), (1,)), ("S", (), (1,)), ("Z", (), (1,)))
    assert judged(write_record(tmp_path, qiskit_followup={"program": qiskit_program(gates)})).verdict == "clean"


def test_counts_that_the_harness_altered_are_not_the_platform(tmp_path):
    run = {"result_original": sampled(), "result": {"0000": SHOTS}}
    assert faults(judged(write_record(tmp_path, qiskit_followup=run))) == [("qiskit_followup", "counts-altered")]


LOW, HIGH = (("RY", (0.8,), (0,)),), (("RY", (2.0,), (0,)), ("CRY", (1.2,), (0, 1)), ("RY", (0.3,), (2,)))
SEPARABLE = (*moved([2], LOW), *moved([0, 1, 3], HIGH))


def partitioned(keeps_parts=True):
    parts = [sampled(LOW, 1), sampled(HIGH, 3)]
    product = {high + low: m * n for low, m in parts[0].items() for high, n in parts[1].items()}
    program = qiskit_program(LOW, 1) + "first = RESULT\n" + qiskit_program(HIGH, 3) + "RESULT = [first, RESULT]\n"
    run = {"program": program, "result": reordered(product, [1, 2, 0, 3])}
    return run | {"result_original": parts} if keeps_parts else run


@pytest.mark.parametrize("keeps_parts", [True, False])
def test_multiplied_partition_counts_are_a_false_alarm(tmp_path, keeps_parts):
    record = judged(write_record(tmp_path, gates=SEPARABLE, flag=1e-9, qiskit_followup=partitioned(keeps_parts)))
    assert record.verdict == "false-alarm"
    assert len(run_of(record, "qiskit_followup").histograms) == 2


def test_a_lost_partition_is_the_harness(tmp_path):
    lost = {"program": cirq_program(HIGH, 3), "result": sampled(HIGH, 3)}
    record = judged(write_record(tmp_path, gates=SEPARABLE, qiskit_followup=partitioned(), cirq_followup=lost))
    assert faults(record) == [("cirq_followup", "partition-lost")]


def test_a_crashed_translation_of_partitions_is_compared_part_by_part(tmp_path):
    first = pyquil_program(LOW, 1).replace("'ro', 'BIT', 1", "'ro', 'BIT', 2").replace("bits[0]", "bits[1]")
    program = first + "first = RESULT\n" + pyquil_program(HIGH, 2) + "RESULT = [first, RESULT]\n"
    crashed = {"program": program, "exception": "timed out"}
    folder = write_record(tmp_path, gates=SEPARABLE, qiskit_followup=partitioned(), pyquil_followup=crashed)
    assert judged(folder).verdict == "clean"


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("cirq/cirq_source.py", b"Too many requests, please try again later.", "as from a web server"),
        ("cirq/cirq_source.py", b"<html><body>502 Bad Gateway</body></html>", "as from a web server"),
        ("cirq/cirq_source.py", b"\x00\x01\x02" * 99, "not text"),
        ("cirq/cirq_source.py", b"", "empty"),
        ("cirq/cirq_source.py", b"#" * (2 << 20), "too large"),
        ("cirq/cirq_source.py", None, "missing"),
        ("exec-metadata.json", None, "missing"),
        ("exec-metadata.json", b'{"cirq": {', "not JSON"),
        ("exec-metadata.json", b"[" * 200_000, "nested too deeply"),
        ("exec-metadata.json", b"[]", "not a JSON object"),
        ("exec-metadata.json", b'{"cirq": 3, "qiskit": {"qiskit_source": [], "x_divergence": 1}}', "no counts"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_file_is_named_and_costs_only_its_record(tmp_path, file, content, reason):
    path = write_record(tmp_path, "a", flag=0.01) / file
    path.unlink() if content is None else path.write_bytes(content)
    write_record(tmp_path, "b")
    damaged, sound = triaged(tmp_path).records
    assert (damaged.verdict, sound.verdict) == ("unreadable", "clean")
    assert {damage.path for damage in damaged.damage} == {str(path)}
    assert reason in damaged.damage[0].reason


@pytest.mark.parametrize(
    "result",
    [{}, [], 7, {"0x1": 3}, {"00": 1, "000": 1}, {"0000": -1}, {"0000": "3"}, {"0000": float("nan")}, {"00": 5}],
    ids=str,
)
def test_counts_that_make_no_sense_blame_nobody(tmp_path, result):
    record = judged(write_record(tmp_path, cirq_source={"result": result}))
    assert (record.verdict, run_of(record, "cirq_source").status) == ("unreadable", "unreadable")


def test_a_contradiction_outranks_a_damaged_file(tmp_path):
    folder = write_reversed_rccx(tmp_path)
    (folder / "qiskit/qiskit_source.py").unlink()
    assert judged(folder).verdict == "platform"


def test_a_circuit_too_wide_to_simulate_is_undecided(tmp_path):
    wide = {"program": cirq_program([("H", (), (k,)) for k in range(40)], 40), "result": {"0" * 40: 1}}
    record = judged(write_record(tmp_path, cirq_followup=wide))
    assert record.verdict == "unreadable"
    assert "too large to simulate" in run_of(record, "cirq_followup").evidence


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_and_a_loop_of_links_do_not_hang(tmp_path):
    path = write_record(tmp_path) / "cirq/cirq_source.py"
    path.unlink()
    os.mkfifo(path)
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to(tmp_path / "self")
    assert [damage.reason for damage in judged(tmp_path).damage] == ["it is not a regular file"]


@pytest.mark.parametrize("nested", [False, True])
def test_morphq_pairs_get_the_same_verdicts(tmp_path, nested):
    permuted = {"followup": qiskit_program(moved(ORDER)), "counts": sampled(moved(ORDER))}
    write_pair(tmp_path, "aaaaaa", **permuted, mapping=dict(enumerate(ORDER)), p_value=0.01, nested=nested)
    write_pair(tmp_path, "bbbbbb", exception="no such gate", p_value=0.0, nested=nested)
    write_pair(tmp_path, "cccccc", counts=sampled(edited("H", lambda p, q: None)), nested=nested)
    write_pair(tmp_path, "dddddd", mapping=dict(enumerate(ORDER)), nested=nested)
    result = triaged(tmp_path)
    assert [record.verdict for record in result.records] == ["false-alarm", "clean", "platform", "harness"]
    assert [(each.message, each.relations) for each in result.crash_clusters] == [
        ("no such gate", {"ChangeOptLevel": 1})
    ]


def test_a_morphq_pair_whose_mapping_is_lost_is_not_blamed(tmp_path):
    write_pair(tmp_path, followup=qiskit_program(moved(ORDER)), counts=sampled(moved(ORDER)))
    (tmp_path / "metadata_abc123.json").write_text("Too many requests, please try again later.")
    record = judged(tmp_path)
    assert (record.verdict, [run.status for run in record.runs]) == ("unreadable", ["consistent", "consistent"])


def test_the_public_records_get_their_labels():
    """Takes a minute, so it runs only where QDEBUG_QCROSS names a checkout of QCross."""
    if "QDEBUG_QCROSS" not in os.environ:
        pytest.skip("QDEBUG_QCROSS does not name a checkout of ArfatSalman/qcross")
    labels = json.loads(corpus_path("corpus/qcross-labels.json").read_text())
    result = triage(find_records([Path(os.environ["QDEBUG_QCROSS"], "qcross-data")]), Workers())
    found = {record.id: record.verdict for record in result.records}
    assert {name: found[name] for name in labels} == {name: label["verdict"] for name, label in labels.items()}
    assert {finding.gate for finding in result.findings} == {"RCCX", "RC3X", "CU", None}
