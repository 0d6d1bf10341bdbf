import json
import os
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest

from qdebug.campaigns.triage import campaign
from qdebug.campaigns.triage.discovery import find_records
from qdebug.campaigns.workers import Workers
from tests.support.commands import qdebug
from tests.support.jobs import local_cluster
from tests.support.triage_records import (
    GATES,
    edited,
    exact,
    line_of,
    qiskit_program,
    sampled,
    write_pair,
    write_record,
    write_reversed_rccx,
)


def triage(*arguments):
    return qdebug("triage", "--jobs", 0, *arguments)


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    top = tmp_path_factory.mktemp("records")
    write_reversed_rccx(top, "aa")
    write_record(top, "bb", flag=0.01)
    write_record(top, "cc", cirq_followup={"exception": "No gate 'a' at line 3"})
    write_record(top, "dd", qiskit_followup={"exception": "No gate 'b' at line 14"})
    (write_record(top, "ee") / "cirq/cirq_source.py").write_text("Service unavailable, try later")
    return top


def test_json_has_the_promised_fields(records):
    ran = triage(records, "--format", "json")
    assert (ran.code, ran.err, ran.json["schema"]) == (1, "", 1)
    found = ran.json["records"]
    verdicts = {"aa": "platform", "bb": "false-alarm", "cc": "clean", "dd": "clean", "ee": "unreadable"}
    assert {record["id"]: record["verdict"] for record in found} == verdicts
    assert found[0]["runs"]["pyquil_source"]["status"] == "inconsistent"
    line = line_of(records / "aa/pyquil/pyquil_source.py", "RCCXGate")
    suspects = [(each["run"], each["gate"], each["line"]) for each in found[0]["suspects"]]
    assert suspects == [("pyquil_source", "RCCX", line), ("pyquil_followup", "RCCX", line)]
    assert "operands reversed" in found[0]["suspects"][0]["description"]
    (cluster,) = ran.json["crash_clusters"]
    assert (cluster["message"], cluster["count"]) == ("No gate '…' at line N", 2)
    assert (cluster["relations"], cluster["records"]) == ({"ChangeBackend": 2}, ["cc", "dd"])


def test_the_summary_names_the_cause_the_line_and_the_damaged_file(records):
    out = triage(records).out
    assert "PyQuil's counts fit RCCX with its operands reversed; bloqs defines that gate, not PyQuil" in out
    assert "| p.inst(Gates.RCCXGate(0, 1, 2))" in out
    assert f"{records}/ee/cirq/cirq_source.py:1: it holds other text" in out
    assert "5 records, 30 runs (25 consistent, 2 inconsistent, 2 crash, 1 unreadable)" in out
    assert "false-alarm: bb" not in out and "false-alarm: bb" in triage(records, "-v").out


@pytest.mark.parametrize(("record", "code"), [("aa", 1), ("b", 0), ("cc", 0), ("ee", 3), ("zz", 2)])
def test_exit_codes(records, record, code):
    assert triage(records, "--record", record).code == code


def test_bad_arguments_are_errors_also_in_json(records, tmp_path):
    for folder, code in ((tmp_path / "none", "folder-not-found"), (tmp_path, "no-records")):
        ran = triage(records, folder, "--format", "json")
        assert (ran.code, ran.json["errors"][0]["code"]) == (2, code)
    (tmp_path / "file").touch()
    for flag in ("--html", "--store"):
        assert triage(records, flag, tmp_path / flag / "new").code == 1
        ran = triage(records, flag, tmp_path / "file/inside")
        assert (ran.code, "cannot write" in ran.err) == (2, True)


def test_a_record_named_twice_is_judged_once(records):
    assert len(triage(records / "aa", records, "--format", "json").json["records"]) == 5


def test_nothing_is_executed_and_no_sdk_is_imported(tmp_path):
    marker = tmp_path / "marker"
    attempts = [f"open({str(marker)!r}, 'w')", f"import pathlib\npathlib.Path({str(marker)!r}).touch()"]
    for k, code in enumerate(attempts):
        write_record(tmp_path / "in", f"r{k}", qiskit_source={"program": qiskit_program(before=code)})
    # Importing this would leave the marker too.
    (tmp_path / "planted.py").write_text(attempts[0])
    write_record(tmp_path / "in", "r2", qiskit_source={"program": qiskit_program(before="import planted")})
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['qiskit', 'cirq', 'pyquil', 'bloqs']))\n"
        "from qdebug.cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, "triage", "in", "--jobs", "0", "--format", "json"]
    found = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120).stdout)["records"]
    assert [record["verdict"] for record in found] == ["unreadable", "unreadable", "clean"]
    assert found[0]["damaged"][0]["path"] == "in/r0/qiskit/qiskit_source.py"
    assert not marker.exists()


def test_text_from_a_record_cannot_command_the_terminal(tmp_path):
    out = triage(write_record(tmp_path, cirq_source={"exception": "\x1b]0;title\x07 \ud800"})).out
    assert "title" in out and "\x1b" not in out and out.encode()


def probabilities(path):
    found = qdebug("run", path, "--format", "json").json["probabilities"]
    return np.array([found.get(format(key, "04b"), 0) for key in range(16)])


def test_exported_programs_mean_the_same_and_point_back_to_their_lines(records, tmp_path):
    triage(records / "aa", "--export", tmp_path)
    for run in ("qiskit_source", "cirq_followup", "pyquil_source"):
        assert probabilities(tmp_path / f"aa/{run}.qasm") == pytest.approx(exact(GATES))
    wrong = edited("RCCX", lambda parameters, qubits: (parameters, qubits[::-1]))
    assert probabilities(tmp_path / "aa/pyquil_source.suspect.qasm") == pytest.approx(exact(wrong))
    line = line_of(records / "aa/pyquil/pyquil_source.py", "RCCXGate")
    assert f"rccx q[0], q[1], q[2];  // pyquil_source.py:{line}: " in (tmp_path / "aa/pyquil_source.qasm").read_text()


def test_a_fault_in_binding_is_tried_with_its_parameters_unbound(tmp_path):
    symbolic = edited("CU", lambda p, q: (("t", *p[1:]), q))
    program = qiskit_program(symbolic, before="t = Parameter('t')", after="qc = qc.bind_parameters({t: 1.9})")
    counts = sampled(edited("CU", lambda p, q: ((0, *p[1:]), q)))
    write_record(tmp_path / "in", qiskit_followup={"program": program, "result": counts})
    printed = triage(tmp_path / "in", "--export", tmp_path).out
    _, _, file, _, lanes, value = shlex.split(next(line for line in printed.splitlines() if "qiskit:aer" in line))
    assert "has no value" in qdebug("run", file).err
    assert qdebug("run", file, value).out == qdebug("run", tmp_path / "a1/qiskit_followup.qasm").out
    assert qdebug("compare", file, "--on", lanes, value).code == 0


def test_inverses_and_gates_without_a_name_in_openqasm_are_exported(tmp_path):
    extra = "qc.append(SXGate().inverse(), [0])\nqc.append(RVGate(1, 2, 3), [1])\n"
    extra += "qc.append(C3XGate(0.39269908169872414), wires)"
    write_pair(tmp_path / "in", followup=qiskit_program(after=extra))
    triage(tmp_path / "in", "--export", tmp_path)
    gates = (*GATES, ("SXdg", (), (0,)), ("RV", (1, 2, 3), (1,)), ("C3SX", (), (0, 1, 2, 3)))
    assert probabilities(tmp_path / "abc123/followup.qasm") == pytest.approx(exact(gates))


def test_the_printed_commands_lead_to_files_whatever_the_folder_is_called(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_reversed_rccx(tmp_path / "-it's $here")
    write_pair(tmp_path / "-it's $here")
    lines = [
        line.strip() for line in triage("--", "-it's $here").out.splitlines() if line.strip().startswith("qdebug ")
    ]
    commands = [shlex.split(line)[1:] for line in lines]
    assert [words[0] for words in commands] == ["triage", "compare", "debug", "triage", "compare", "compare", "debug"]
    for words in commands:
        if words[0] == "triage":
            assert triage(*words[1:]).code in (0, 1)
        assert all(qdebug("lint", word).code == 0 for word in words if word.endswith(".qasm"))


def test_each_finding_offers_a_reproducer_that_reaches_the_release_of_the_records(tmp_path):
    write_reversed_rccx(tmp_path)
    write_record(tmp_path, "lost", qiskit_source={"result": sampled(edited("CU", lambda *_: None))})
    findings = {each["sdk"]: each for each in triage(tmp_path, "--format", "json").json["findings"]}
    assert (findings["pyquil"]["library"], findings["qiskit"]["library"]) == ("bloqs", None)
    export, installed, recorded = findings["qiskit"]["reproducer"]
    assert "--export" in export and installed.endswith("--on qiskit,qiskit:aer")
    assert recorded.endswith("--on qiskit,qiskit:aer@0.12.0")
    assert findings["pyquil"]["reproducer"][1].endswith("--on qiskit,pyquil:bloqs")


def test_a_store_resumes_after_a_kill_and_notices_a_changed_record(tmp_path, monkeypatch):
    store, top = tmp_path / "store", tmp_path / "in"
    for name in "abc":
        write_reversed_rccx(top, name)
    whole = triage(top, "--store", store, "--format", "json").out
    store.write_bytes(store.read_bytes()[:-100])
    judged, judge = [], campaign.judge
    monkeypatch.setattr(campaign, "judge", lambda bundle: judged.append(bundle.entry.id) or judge(bundle))
    assert triage(top, "--store", store, "--format", "json").out == whole
    write_record(top, "a")
    assert triage(top, "--store", store, "--format", "json").json["verdicts"]["clean"] == 1
    assert judged == ["c", "a"]


def test_a_file_that_is_no_store_is_left_alone(records, tmp_path):
    (tmp_path / "notes").write_text("precious")
    assert triage(records, "--store", tmp_path / "notes").code == 2
    assert (tmp_path / "notes").read_text() == "precious"


def test_a_record_whose_job_fails_is_undecided_and_is_tried_again_on_resuming(records, tmp_path, monkeypatch):
    judge = campaign.judge
    with monkeypatch.context() as patched:
        patched.setattr(campaign, "judge", lambda bundle: 1 / 0 if bundle.entry.id == "aa" else judge(bundle))
        found = triage(records, "--store", tmp_path / "store", "--format", "json").json["records"]
    assert [record["verdict"] for record in found[:2]] == ["unreadable", "false-alarm"]
    assert triage(records, "--store", tmp_path / "store").code == 1


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_a_pool_and_a_cluster_that_loses_a_worker_give_the_same_results(records):
    alone = triage(records, "--format", "json").out
    assert qdebug("triage", records, "--jobs", 2, "--format", "json").out == alone
    entries = find_records([records]) * 6
    with local_cluster(2) as cluster:
        assert qdebug("triage", records, "--scheduler", cluster.scheduler_address, "--format", "json").out == alone
        victims = [cluster.workers[0].pid]
        result = campaign.triage(
            entries,
            Workers(scheduler=cluster.scheduler_address),
            advance=lambda: victims and os.kill(victims.pop(), signal.SIGKILL),
        )
    assert not victims
    assert result == campaign.triage(entries, Workers(jobs=0))
