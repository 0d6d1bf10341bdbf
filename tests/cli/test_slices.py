"""`qdebug slices`, and `qdebug check --counts` on what the SDKs save."""

import json
import re
from pathlib import Path

import cirq
import pytest
from cirq.contrib.qasm_import import circuit_from_qasm
from qiskit import QuantumCircuit, qasm3
from qiskit_aer import AerSimulator

from tests.support.commands import qdebug

PROGRAM = """\
OPENQASM 3.0;
include "stdgates.inc";
qubit[3] q;
bit m;
x q[0];
m = measure q[0];
if (m) x q[1];
h q[2];
assert-eq q { |011> + |111> }
assert-that prob(q == 7) ~= 0.5;
assert-that m == 1;
"""


@pytest.fixture(autouse=True)
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.qasm").write_text(PROGRAM)


def slices(*flags):
    assert qdebug("slices", "p.qasm", "-o", "out", *flags).code == 0
    return [path.read_text() for path in sorted(Path("out").glob("*.qasm"))]


def on_aer(texts, read=QuantumCircuit.from_qasm_str):
    return AerSimulator(seed_simulator=1).run([read(text) for text in texts], shots=1500, memory=True).result()


def check(saved, *flags):
    Path("counts.json").write_text(saved if isinstance(saved, str) else json.dumps(saved, default=str))
    return qdebug("check", "p.qasm", "--counts", "counts.json", *flags)


def by_bit(shot):
    own, m = shot.split()
    return {"m": int(m), **{f"check[{place}]": bit for place, bit in enumerate(reversed(own))}}


SAVED = {
    "list": lambda result: result.get_counts(),
    "by name": lambda result: {"slice_2.qasm": result.get_counts(1), "slice_1.qasm": result.get_counts(0)},
    "no spaces": lambda result: [{key.replace(" ", ""): n for key, n in each.items()} for each in result.get_counts()],
    "whole result": lambda result: result.to_dict(),
    "memory": lambda result: [result.get_memory(k) for k in range(2)],
    "mqt": lambda result: [list(map(by_bit, result.get_memory(k))) for k in range(2)],
}


@pytest.mark.parametrize("shape", SAVED)
def test_counts_are_read_as_they_are_saved(shape):
    outcome = check(SAVED[shape](on_aer(slices())))
    assert (outcome.code, "3 passed (3,000 shots in 2 circuits" in outcome.out) == (0, True), outcome


def test_cirq_reads_the_slices_and_its_results_are_read():
    circuits = [circuit_from_qasm(re.sub("barrier.*", "", text)) for text in slices()]
    results = [cirq.Simulator(seed=1).run(circuit, repetitions=40) for circuit in circuits]
    found = check(cirq.to_json(results), "--format", "json").json["files"][0]
    assert found["device"] == {"circuits": 2, "shots": 80, "alpha": 0.01, "has_noise_model": False}
    assert found["assertions"][0]["similarity"] == 1
    assert all(hit["verdict"] == "undecided" and hit["shots_needed"] > 40 for hit in found["assertions"])


def test_a_folder_of_counts_for_openqasm_3():
    for number, counts in enumerate(on_aer(slices("--to", "qasm3"), qasm3.loads).get_counts(), 1):
        Path(f"out/slice_{number}.json").write_text(json.dumps(counts))
    assert qdebug("check", "p.qasm", "--counts", "out").code == 0


def test_a_phase_fault_of_the_device_exits_with_1():
    outcome = check(on_aer(text.replace("h q[2];", "h q[2]; z q[2];", 1) for text in slices()).get_counts())
    assert outcome.code == 1
    assert "it passes in simulation" in outcome.out


def test_a_changed_program_is_noticed():
    counts = on_aer(slices()).get_counts()
    Path("p.qasm").write_text(PROGRAM + "// a remark\n")
    assert "its circuits have not" in check(counts).out
    Path("p.qasm").write_text(PROGRAM.replace("h q[2];", "h q[2]; z q[2];"))
    outcome = check(counts)
    assert (outcome.code, "stale-slices" in outcome.out) == (2, True)


@pytest.mark.parametrize(
    ("saved", "problem"),
    [
        ("{'0': 1}", "not JSON"),
        ({"000 1": 5}, "results of 2 slices"),
        ({"slice_1": {"000 1": 5}}, "no counts for slice_2.qasm"),
        ([{"00": 5}, {}], 'outcomes are like "000 0"'),
        ([{"1 000": 5}, {}], 'outcomes are like "000 0"'),
        ([{"000 1": 0.5}, {}], "whole number of shots"),
        ([{"000 1": 5}, {}], "no shots"),
        ([[{"m": 1}, {"m": 1}], {}], "no value for all of `check`"),
        ([{"cirq_type": "ResultDict", "records": 3}, {}], "damaged"),
    ],
)
def test_counts_that_do_not_fit_are_refused(saved, problem):
    slices()
    outcome = check(saved)
    assert (outcome.code, problem in outcome.out) == (2, True), outcome


def test_the_manifest_is_needed_and_has_a_version():
    assert "--slices DIR" in check([]).out
    slices()
    manifest = Path("out/manifest.json")
    manifest.write_text(manifest.read_text().replace('"version": 1', '"version": 2'))
    assert "format version 2" in check([], "--slices", "out").out


@pytest.mark.parametrize("name", ["slice_1.qasm", "manifest.json"])
def test_no_file_of_the_users_is_replaced(name):
    Path("out").mkdir()
    Path("out", name).write_text("{}")
    assert qdebug("slices", "p.qasm", "-o", "out").code == 2
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {name: "{}"}


def test_slices_are_replaced_unless_counts_belong_to_them():
    before = slices()
    Path("out/counts.json").write_text("[]")
    assert slices() == before
    Path("p.qasm").write_text("qubit q; h q; assert-sup q;")
    assert qdebug("slices", "p.qasm", "-o", "out").code == 2
    Path("out/counts.json").unlink()
    assert len(slices()) == 1
