import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

import qdebug
from qdebug.session.session import Session
from tests.support.programs import V3, only_hit, verdicts
from tests.support.suites import run_body

FLIP = V3 + "gate g a { x a; assert-eq a { |1> } } qubit[2] c; qubit t; "
# This gate computes as it goes, so its inverse cannot run a statement at a time.
COUNTING = V3 + "gate g a { int n = 1; n += 1; rz(n) a; assert-sup a; } qubit t; h t; "


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ("h c; ctrl @ g c[0], t;", ["pass"]),
        ("h c; cx c[0], t; ctrl @ g c[0], t;", ["fail"]),
        ("h c; cx c[0], t; negctrl @ g c[0], t;", ["pass"]),
        ("h c; ccx c[0], c[1], t; ctrl @ negctrl @ g c[0], c[1], t;", ["pass"]),
        ("h c; ccx c[0], c[1], t; ctrl(2) @ g c[0], c[1], t;", ["fail"]),
        ("gate f k, a { ctrl @ g k, a; } h c; ccx c[0], c[1], t; negctrl @ f c[1], c[0], t;", ["pass"]),
        ("h c; bit m = measure c[0]; ctrl @ g c[0], t;", ["pass"]),
        ("pow(3) @ g t;", ["pass", "fail", "pass"]),
        ("inv @ inv @ g t;", ["pass"]),
        ("h c; ctrl @ pow(2) @ g c[0], t;", ["pass", "fail"]),
        ("inv @ g t;", ["undecided"]),
        ("pow(-2) @ g t;", ["undecided"]),
        ("pow(0.5) @ g t;", ["undecided"]),
        ("gate f a { g a; } pow(0.5) @ f t;", ["undecided"]),
        ("g t; inv @ g t;", ["pass"]),
        ("g t; pow(1000000) @ g t;", ["pass", "undecided"]),
    ],
)
def test_an_assertion_under_a_modifier(calls, expected):
    assert verdicts(FLIP + calls) == expected


def test_a_high_power_of_a_gate_with_assertions_runs_round_by_round():
    assert (
        verdicts(V3 + "gate g a { z a; z a; z a; z a; assert-sup a; } qubit t; h t; pow(1100) @ g t;")
        == ["pass"] * 1100
    )


def test_an_inverse_that_runs_as_a_whole_is_undecided_too():
    assert "backwards" in only_hit(COUNTING + "inv @ g t;").message


def test_an_assertion_that_is_judged_elsewhere_is_only_warned_of():
    result = qdebug.check(FLIP + "g t; pow(0.5) @ g t;")
    assert (result.ok, [warning.code for warning in result.warnings]) == (True, ["unchecked-assertion"])


def test_controls_that_never_hold_check_nothing():
    result = qdebug.check(FLIP + "ctrl @ g c[0], t;")
    assert (result.exit_code, result.assertions, "controls" in result.warnings[0].help) == (3, [], True)


@pytest.mark.parametrize("engine", ["auto", "dd", "mps"])
def test_the_similarity_under_a_control_is_that_of_the_projected_state(engine):
    random = np.random.default_rng(0)
    for _ in range(10):
        circuit, text = QuantumCircuit(3), ""
        for qubit in (0, 1, 2, 0, 1):
            angles = random.uniform(-3, 3, 3).tolist()
            circuit.u(*angles, qubit)
            circuit.cx(qubit, (qubit + 1) % 3)
            text += "U({}, {}, {}) q[{}]; cx q[{}], q[{}];".format(*angles, qubit, qubit, (qubit + 1) % 3)
        part = Statevector(circuit).data.reshape(2, 2, 2)[:, :, 1]
        expected = np.linalg.norm(part.sum(axis=1)) / np.linalg.norm(part) / np.sqrt(2)
        program = V3 + f"gate g a {{ assert-eq a {{ h a; }} }} qubit[3] q; {text} ctrl @ g q[0], q[1];"
        assert only_hit(program, engine=engine).similarity == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "status"), [("ctrl @ g c, t;", "pass"), ("x t; ctrl @ g c, t;", "fail"), ("inv @ g t;", "error")]
)
def test_a_test_judges_them_alike(call, status):
    before = "gate g a { x a; assert-eq a { |1> } }"
    assert run_body(f"qubit c; qubit t; h c; {call}", before=before).status == status


@pytest.mark.parametrize(
    ("calls", "reason", "said"),
    [
        ("h c; ctrl @ g c[0], t;", "end", 0),
        ("h c; x t; ctrl @ g c[0], t;", "assertion", 0),
        ("g t; inv @ g t;", "end", 0),
        ("inv @ g t;", "end", 1),
        ("pow(0.5) @ g t;", "end", 1),
    ],
)
def test_the_debugger_judges_them_alike(calls, reason, said):
    outputs = []
    session = Session(FLIP + calls, on_output=outputs.append)
    assert session.run().reason == reason
    assert sum("is undecided" in output.text for output in outputs) == said


@pytest.mark.parametrize(
    ("claim", "control", "expected"),
    [
        ("assert-eq a { |1> }", "ry(1e-7) c[0];", ["fail"]),
        ("assert-eq a { |0> }", "ry(1e-7) c[0];", ["pass"]),
        ("assert-that prob(a) == 1;", "ry(1e-7) c[0];", ["fail"]),
        ("assert-that expval(X(a)) ~= 0;", "ry(1e-7) c[0];", ["undecided"]),
        ("assert-eq a { |1> }", "rx(pi) c[0]; x c[0];", []),
        ("assert-eq a { |1> }", "h c[0]; t c[0]; pow(7) @ t c[0]; h c[0];", []),
    ],
)
def test_controls_that_rarely_hold_are_told_from_those_that_cannot(claim, control, expected):
    text = V3 + f"gate g a {{ {claim} }} qubit[2] c; qubit t; x c[1]; {control} ctrl(2) @ g c[0], c[1], t;"
    assert verdicts(text + "assert-eq t { |0> }") == [*expected, "pass"]


@pytest.mark.parametrize(("state", "expected"), [("|0>", "pass"), ("|1>", "fail")])
def test_an_assertion_under_fifty_superposed_controls_is_judged(state, expected):
    controls = ", ".join(f"c[{k}]" for k in range(50))
    text = V3 + f"gate g a {{ assert-eq a {{ {state} }} }} qubit[50] c; qubit t; h c; ctrl(50) @ g {controls}, t;"
    assert verdicts(text) == [expected]
