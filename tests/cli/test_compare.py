from pathlib import Path

import pytest

from tests.support.commands import qdebug

CU3 = "qreg q[2];\nh q[0];\ncu3(-0.7,1.1,2.3) q[0],q[1];\nh q[0];\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cu3.qasm").write_text(CU3)


def test_json():
    ran = qdebug("compare", "cu3.qasm", "--on", "cirq", "--on", "cirq:qasm", "--format", "json")
    native, importer = ran.json["lanes"]
    assert (ran.code, ran.json["schema"]) == (1, 1)
    assert (native["name"], native["status"], native["line"], native["similarity"]) == ("cirq", "agree", None, 1)
    assert (importer["status"], importer["line"], importer["similarity"]) == ("diverged", 3, 0)
    assert Path(importer["reproducer"]).read_text(encoding="utf-8") == importer["reproducer_source"]


def test_text():
    out = qdebug("compare", "cu3.qasm", "--on", "cirq,cirq:qasm", "--out", "found").out
    for part in ("cu3.qasm:3:1", "likely angle wrapping", "|01>  0.664", "matrix on q[1], q[0]", "diverged at line 3"):
        assert part in out
    assert [path.name for path in Path("found").iterdir()] == ["cu3_on_cirq_qasm.py"]


def test_a_folder_that_cannot_be_made_does_not_lose_the_result():
    ran = qdebug("compare", "cu3.qasm", "--on", "cirq:qasm", "--out", "cu3.qasm/inside")
    assert ran.code == 1 and "use --out DIR" in ran.out and "diverged at line 3" in ran.out


def test_a_refusal_is_a_finding_only_under_strict():
    Path("cu.qasm").write_text(CU3.replace("cu3(-0.7", "cu(1,2"))
    ran = qdebug("compare", "cu.qasm", "--on", "cirq:qasm")
    assert ran.code == 0 and "refused at line 3" in ran.out
    assert qdebug("compare", "cu.qasm", "--on", "cirq:qasm", "--strict").code == 1


def test_two_programs():
    Path("other.qasm").write_text(CU3.replace("-0.7", "0.7"))
    ran = qdebug("compare", "cu3.qasm", "other.qasm", "--format", "json")
    found = [(lane["name"], lane["status"], lane["line"], lane["end_line"]) for lane in ran.json["lanes"]]
    assert (ran.code, found) == (1, [("cu3.qasm", "diverged", 3, 3), ("other.qasm", "diverged", 3, 3)])
    assert "other.qasm:3:1" in qdebug("compare", "cu3.qasm", "other.qasm").out
    Path("other.qasm").write_text(CU3.replace("q[0]", "Q").replace("q[1]", "q[0]").replace("Q", "q[1]"))
    for flags, code in (([], 1), (["--any-layout"], 0)):
        ran = qdebug("compare", "cu3.qasm", "other.qasm", *flags)
        assert ran.code == code and "q[0] is q[1]" in ran.out


@pytest.mark.parametrize(
    ("arguments", "code"),
    [(["--on", "cirq@latest"], "invalid-version"), (["--on", "braket"], "unknown-lane"), (["--same-layout"], "usage")],
)
def test_bad_usage(arguments, code):
    ran = qdebug("compare", "cu3.qasm", *arguments, "--format", "json")
    assert (ran.code, ran.json["errors"][0]["code"]) == (2, code)


def test_two_programs_from_one_file_are_told_apart():
    Path("two.py").write_text("from qiskit import QuantumCircuit\na = QuantumCircuit(1)\nb = a.copy()\n")
    lanes = qdebug("compare", "two.py:a", "two.py:b", "--format", "json").json["lanes"]
    assert [lane["name"] for lane in lanes] == ["two.py:a", "two.py:b"]
    assert "cu3.qasm (second)" in qdebug("compare", "cu3.qasm", "cu3.qasm").out
