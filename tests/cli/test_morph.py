import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from qdebug.campaigns.morph.campaign import STORE
from tests.support.commands import qdebug
from tests.support.jobs import local_cluster, wait_until

pytest.importorskip("pyquil")
HEAD = 'OPENQASM 3.0; include "stdgates.inc"; qubit[3] q; bit[3] c;\n'
CAMPAIGN = ("--on", "pyquil", "--relations", "quil,copy,qubit-order,backend", "--count", 14, "--seed", 5)
# Makes PyQuil's export of a Y gate end its process, or hang.
SABOTAGE = """
import os, time
from pyquil import Program
out = Program.out
Program.out = lambda self: {} if "Y " in out(self) else out(self)
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def morph(*arguments):
    return qdebug("morph", *arguments, "--format", "json")


def program(body, name="program.qasm"):
    Path(name).write_text(HEAD + body)
    return name


def stored():
    store = Path("qdebug-morph", STORE)
    return store.read_bytes().count(b"\n") - 1 if store.exists() else 0


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The result of `CAMPAIGN`, undisturbed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("whole"))
        result = morph(*CAMPAIGN, "-j", 0).json
    assert result["findings"] and result["statuses"]["agreed"]
    return result


def test_random_programs_find_the_cu3_fault_and_its_script_shows_it():
    pytest.importorskip("cirq")
    ran = morph("--on", "cirq", "--relations", "qasm2-import", "--count", 2, "--seed", 5, "-j", 0)
    (finding,) = ran.json["findings"]
    assert (ran.code, ran.json["schema"], ran.json["pairs"]) == (1, 1, 2)
    assert (finding["kind"], finding["lane"], finding["relations"]) == ("divergence", "cirq:qasm", ["qasm2-import"])
    assert len(finding["gates"]) <= 4 and finding["gates"][-1].startswith("cu3")
    shown = subprocess.run([sys.executable, finding["reproducer"]], capture_output=True, text=True, check=False)
    assert shown.returncode == 1 and "the states differ" in shown.stderr


def test_users_files_are_tested_and_named():
    good, bad = program("h q[0]; cx q[0], q[2]; c = measure q;", "good.qasm"), program("h q[1]; sdg q[1];", "bad.qasm")
    flags = ("--on", "pyquil:numpy", "--relations", "backend,quil", "--count", 4, "-j", 0)
    assert morph(good, *flags).code == 0
    ran = morph(good, bad, *flags)
    assert [(each["files"], each["pairs"]) for each in ran.json["findings"]] == [([bad], [1, 3])]
    text = qdebug("morph", good, bad, *flags, "-v").out
    assert "divergence[pyquil:numpy]" in text and "from bad.qasm" in text and "(4 from the store), 1 finding" in text


def test_what_follows_a_measurement_is_left_out_with_a_warning():
    file = program("h q[0]; c[0] = measure q[0];\nif (c[0]) x q[1];")
    ran = morph(file, "--on", "pyquil", "--relations", "quil", "--count", 1, "-j", 0)
    assert ran.code == 0 and [(each["code"], each["line"]) for each in ran.json["warnings"]] == [("partly-tested", 3)]


def test_refusals_are_counted_and_are_no_findings():
    pytest.importorskip("qiskit")
    file = program("cu(1, 2, 3, 4) q[0], q[1];")
    ran = morph(file, "--on", "qiskit", "--relations", "cirq-qiskit", "--count", 2, "-j", 0)
    assert (ran.code, ran.json["findings"], ran.json["refusals"][0]["count"]) == (0, [], 2)


@pytest.mark.parametrize(
    ("body", "flags", "code", "exit_code"),
    [
        ("h q;", ("--relations", "qasm4"), "unknown-relation", 2),
        ("h q;", ("--on", "cirq@1.1.0"), "unknown-lane", 2),
        ("h q;", ("--on", "pyquil", "--relations", "qpy"), "no-relation", 2),
        ("h q;", ("--on", "pyquil", "--relations", "injected-parameters"), "no-relation", 2),
        ("h q;", ("--count", 0), "usage", 2),
        ("h q;", ("--out", "program.qasm/inside"), "unwritable-file", 2),
        ("c = measure q;", (), "no-gates", 2),
        ("input float t; rx(t) q[0];", (), "missing-input", 2),
        ("qubit[3000] r; h r;", (), "too-large", 3),
    ],
)
def test_bad_input_is_named_before_anything_is_written(body, flags, code, exit_code):
    ran = morph(program(body), *flags)
    assert (ran.code, ran.json["errors"][0]["code"]) == (exit_code, code)
    assert not Path("qdebug-morph").exists()


def test_files_that_are_not_its_own_are_left_alone():
    flags = (program("h q[1]; sdg q[1];"), "--on", "pyquil:numpy", "--relations", "backend", "--count", 1, "-j", 0)
    first = Path(morph(*flags).json["findings"][0]["reproducer"])
    text = first.read_text()
    first.write_text("edited")
    second = Path(morph(*flags).json["findings"][0]["reproducer"])
    assert (first.read_text(), second.read_text()) == ("edited", text)
    for foreign in ("notes\n", '{"qdebug": "morph-store", "format": 2}\n'):
        (first.parent / STORE).write_text(foreign)
        assert morph(*flags).json["errors"][0]["code"] == "not-a-store"
        assert (first.parent / STORE).read_text() == foreign


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_an_interrupted_campaign_resumes_to_the_same_result(whole):
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); import qdebug.__main__"
    command = [sys.executable, "-c", start, "morph", *map(str, CAMPAIGN), "-j", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        try:
            wait_until(lambda: stored() > 2)
            first.send_signal(signal.SIGINT)
            assert first.communicate(timeout=30) == (b"", b"interrupted\n")
        finally:
            first.kill()
    store = Path("qdebug-morph", STORE)
    # As a kill would leave it.
    store.write_bytes(store.read_bytes()[:-20])
    kept = store.read_bytes()
    assert (first.returncode, morph(*CAMPAIGN, "-j", 2).json) == (130, whole)
    keys = [json.loads(line)["input"] for line in store.read_text().splitlines()[1:] if line.endswith("}}")]
    assert store.read_bytes().startswith(kept) and len(keys) == len(set(keys))


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_a_cluster_that_loses_a_worker_gives_the_same_result(whole):
    with local_cluster(2) as cluster:
        victim, killed = cluster.workers[0].pid, []

        def kill():
            wait_until(lambda: stored() > 0)
            os.kill(victim, signal.SIGKILL)
            killed.append(stored())

        killer = threading.Thread(target=kill)
        killer.start()
        result = morph(*CAMPAIGN, "--scheduler", cluster.scheduler_address).json
        killer.join()
    assert result == whole and killed[0] < stored()


@pytest.mark.parametrize(("kind", "deed", "timeout"), [("crash", "os._exit(9)", 60), ("hang", "time.sleep(600)", 1)])
def test_an_sdk_that_dies_or_hangs_is_a_finding_and_the_campaign_goes_on(kind, deed, timeout, tmp_path, monkeypatch):
    Path("sitecustomize.py").write_text(SABOTAGE.format(deed))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    files = [program("y q[0]; x q[0];", "bad.qasm"), program("x q[0];", "good.qasm")]
    ran = morph(*files, "--on", "pyquil", "--relations", "quil", "--count", 2, "-j", 1, "--timeout", timeout)
    assert [(each["kind"], each["gates"]) for each in ran.json["findings"]] == [(kind, ["y q[0]"])]
    assert (ran.code, ran.json["statuses"]["agreed"]) == (1, 1)
