"""Circuits with assertions that the first release saved. The files are never made again."""

from pathlib import Path

import pytest

import qdebug

SAVED = Path(__file__).parent / "circuits"
VERDICTS = [("ent", "pass"), ("sup", "fail"), ("eq", "pass"), ("eq", "pass"), ("ineq", "fail"), ("eq", "pass")]


@pytest.mark.parametrize(
    "name", ["qiskit.qpy", "cirq.json", "pyquil.quil", "qiskit_handover.json", "cirq_handover.json"]
)
def test_every_saved_assertion_is_judged(name):
    assert [(hit.kind, hit.verdict) for hit in qdebug.check(SAVED / name).assertions] == VERDICTS


@pytest.mark.parametrize("sdk", ["qiskit", "cirq"])
def test_a_handed_over_circuit_keeps_its_sdk_and_its_python_lines(sdk):
    program = qdebug.load(SAVED / f"{sdk}_handover.json")
    assert program.sdk == sdk
    assert qdebug.check(program).assertions[0].span.text == "qdebug.assert_ent(circuit, [b, c])"
