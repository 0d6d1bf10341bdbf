"""The lockstep as a debugger drives it, and the kinds of fault."""

import math

import numpy as np
import pytest

import qdebug
from qdebug.comparison.lanes import simulator
from qdebug.comparison.lanes.divergence import likely_kind
from qdebug.comparison.lanes.lockstep import Lockstep
from qdebug.comparison.lanes.names import LaneName
from qdebug.language.gates.kernel import operator
from qdebug.language.gates.table import standard_gate
from qdebug.runtime.interpreter.execution import Execution
from tests.support.lanes import follow

PROGRAM = (
    "qreg q[3]; creg c[1];\nh q[2];\nmeasure q[2] -> c[0];\nh q[0];\nif (c == 1) cu3(-1, 0, 0) q[0], q[1];\nx q[0];"
)


def points(program, outcome):
    execution = Execution(program)
    execution.state.choose = lambda *_: outcome
    while execution.statement is not None:
        execution.step()
        yield execution.copy()


def test_lanes_follow_an_execution_forwards_backwards_and_onto_another_path():
    program = qdebug.load(PROGRAM)
    lockstep, ones = Lockstep(program, "pyquil,cirq:qasm"), list(points(program, 1))
    statuses = [follow(lockstep, point)[1].status for point in ones]
    assert statuses == ["agree"] * 6 + ["diverged"] * 2
    assert lockstep.results[1].line == 5
    assert follow(lockstep, ones[4])[1].status == "agree"
    assert lockstep.qubits == [0, 2]
    for lane in (None, "pyquil", "cirq:qasm"):
        assert dict(lockstep.amplitudes(lane)) == pytest.approx({2: 0.5**0.5, 3: 0.5**0.5})
    assert follow(lockstep, ones[-1])[1].status == "diverged"
    assert lockstep.rewind(0)[1].status == "agree" and lockstep.qubits == []
    assert follow(lockstep, list(points(program, 0))[-1])[1].status == "agree"


def test_an_environment_without_its_sdk_fails_the_probe(tmp_path, monkeypatch):
    import venv

    venv.create(tmp_path, symlinks=True)
    monkeypatch.setattr(simulator, "environment", lambda *_: next(tmp_path.glob("[bS]*/python*")))
    with pytest.raises(simulator.ProbeError, match="No module named 'numpy'"):
        simulator.LaneSimulator(LaneName("cirq", "", "0.1.0"))


def gate(name, *qubits, at=()):
    return standard_gate(name, *qubits, parameters=at)


@pytest.mark.parametrize(
    ("right", "wrong", "kind"),
    [
        (gate("rccx", 0, 1, 2), gate("rccx", 2, 1, 0), "operand-order"),
        (gate("cx", 0, 1), gate("cx", 1, 0), "operand-order"),
        (gate("crz", 0, 1, at=[1]), gate("cp", 0, 1, at=[1]), "phase-under-control"),
        (gate("crx", 0, 1, at=[-1]), gate("crx", 0, 1, at=[math.tau - 1]), "angle-wrapping"),
        (gate("rx", 0, at=[0.3]), gate("rx", 0, at=[0.3 * math.pi]), "angle-units"),
        (gate("rx", 0, at=[90]), gate("rx", 0, at=[math.pi / 2]), "angle-units"),
        (gate("u", 0, at=[1, 2, 3]), gate("u", 0, at=[1, 3, 2]), "parameter-order"),
        (gate("t", 0).inverse(), gate("t", 0), "dropped-modifier"),
        (gate("ch", 0, 1), gate("h", 1), "dropped-modifier"),
        (gate("h", 0), gate("id", 0), "dropped-gate"),
        (gate("h", 0), gate("sx", 0), "unknown"),
    ],
)
def test_likely_kinds(right, wrong, kind):
    width = len(right.qubits)
    assert likely_kind([right], np.exp(0.4j) * operator([wrong], range(width)), "abc"[:width])[0] == kind


def test_inside_a_gate_an_importer_gets_values_for_the_programs_own_names():
    program = qdebug.load("qreg q[1];\ngate g(pi) a { h a; rz(pi) a; rx(sqrt(2)) a; }\ng(1) q;")
    lockstep = Lockstep(program, "cirq:qasm")
    assert {follow(lockstep, point)[0].status for point in points(program, 0)} == {"agree"}
