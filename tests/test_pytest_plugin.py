"""One run of the real pytest, on a project of its own, in which the installed plugin is found as for any user."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

BLOCKS = """\
import qdebug
from qiskit import QuantumCircuit

def needs_a_superposition():
    block = QuantumCircuit(1)
    qdebug.assert_sup(block, 0)
    return block

def pair(control, target):
    qc = QuantumCircuit(2)
    qc.h(0)
    qc.cx(control, target)
    return qc
"""
TESTS = """\
import unittest
import pytest
import qdebug
from qiskit import QuantumCircuit, qasm2
from qiskit.circuit import Parameter
from blocks import needs_a_superposition, pair

def test_failed_check():
    qc = pair(1, 0)
    qdebug.assert_ent(qc, [0, 1])
    assert qdebug.check(qc)

def test_failed_verify():
    assert qdebug.verify("qreg a[2]; qreg b[2]; cx a, b;", lambda a, b: {"b": a + b})

@pytest.mark.parametrize("control", [0, 1])
def test_never_checked(control):
    qdebug.assert_ent(pair(control, 1 - control), [0, 1])

def test_one_of_two_checked():
    circuits = [pair(0, 1), pair(1, 0)]
    for qc in circuits:
        qdebug.assert_ent(qc, [0, 1])
    assert qdebug.check(circuits[0])

def test_added_after_the_check():
    qc = pair(0, 1)
    qdebug.assert_ent(qc, [0, 1])
    assert qdebug.check(qc)
    qdebug.assert_eq(qc, [0, 1], "00")

def test_unbound():
    qc = QuantumCircuit(1)
    qc.ry(Parameter("t"), 0)
    qdebug.assert_sup(qc, 0)

@pytest.mark.parametrize("form", [QuantumCircuit.copy, qdebug.load, qasm2.dumps])
def test_expected_failure(form):
    qc = pair(1, 0)
    qdebug.assert_ent(qc, [0, 1])
    assert not qdebug.check(form(qc))

def test_block_alone():
    assert needs_a_superposition().num_qubits == 1

@pytest.mark.qdebug_unchecked
def test_opted_out():
    qdebug.assert_ent(pair(1, 0), [0, 1])

class Old(unittest.TestCase):
    def test_unittest(self):
        qdebug.assert_ent(pair(1, 0), [0, 1])
"""


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    """The text of each test's failure, or None."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "blocks.py").write_text(BLOCKS)
    (folder / "test_it.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "--strict-markers", "--junitxml=report.xml"]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert ran.returncode == 1, ran.stdout + ran.stderr
    cases = ElementTree.parse(folder / "report.xml").iter("testcase")
    return {case.get("name").removeprefix("test_"): case.findtext("failure") for case in cases}


def test_a_failed_check_shows_its_diagnosis_at_the_python_lines(failures):
    parts = ["<CheckResult: 1 fail>", "q[0] is not entangled with q[1]", "qc.cx(control, target)", "blocks.py"]
    assert [part for part in parts if part not in failures["failed_check"]] == []


def test_a_failed_contract_shows_its_counterexample(failures):
    assert "a = 1" in failures["failed_verify"]


@pytest.mark.parametrize("name", ["never_checked[1]", "one_of_two_checked", "added_after_the_check", "unittest"])
def test_an_assertion_that_was_never_checked_is_judged(failures, name):
    assert "an assertion that this test made fails" in failures[name]


def test_one_that_cannot_be_judged_is_no_pass(failures):
    assert "undecided" in failures["unbound"]


def test_the_others_pass(failures):
    passed = {name for name, failure in failures.items() if failure is None}
    expected_failures = {f"expected_failure[{form}]" for form in ("copy", "load", "dumps")}
    assert passed == {"never_checked[0]", "block_alone", "opted_out", *expected_failures}
