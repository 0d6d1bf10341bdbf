import pytest
from qiskit import QuantumCircuit

import qdebug
from tests.support.programs import V3, only_hit, verdicts

THIRD = V3 + "qubit q; ry(2*arccos(1/sqrt(3))) q; "


@pytest.mark.parametrize(
    ("gates", "state", "verdict"),
    [
        ("", "0.577|0> + 0.816|1>", "pass"),
        ("z q;", "0.577|0> - 0.816|1>", "pass"),
        ("s q;", "0.577, 0.816i", "pass"),
        ("sdg q;", "0.577, -i * 0.816", "pass"),
        ("t q;", "0.577, 0.577 + 0.577i", "pass"),
        ("", "1, 1.414", "pass"),
        ("", "5.774e-1, 8.165e-1", "pass"),
        ("", "0.5770, 0.8160", "pass"),
        ("", "0.5760, 0.8160", "fail"),
        ("", "sqrt(0.333), sqrt(0.667)", "fail"),
        ("", "1.154 / 2, 1.633 / 2", "fail"),
        ("p(0.001) q;", "0.577, 0.816", "fail"),
        ("p(0.05) q;", "1, sqrt(2) * exp(16 * pi * i * 0.250)", "fail"),
        ("", "0.001, 0.002", "fail"),
    ],
)
def test_only_a_whole_amplitude_counts_as_rounded(gates, state, verdict):
    opposite = "fail" if verdict == "pass" else "pass"
    assert verdicts(f"{THIRD}{gates} assert-eq q {{ {state} }} assert-ineq q {{ {state} }}") == [verdict, opposite]


@pytest.mark.parametrize(("angle", "verdict"), [(0.0008, "pass"), (0.0014, "fail"), (0.01, "fail")])
def test_the_last_digits_of_many_amplitudes_are_not_pooled(angle, verdict):
    state = ", ".join(["1.000", *["0.000"] * 255])
    assert verdicts(V3 + f"qubit[8] q; ry({angle}) q[3]; assert-eq q {{ {state} }}") == [verdict]


def test_a_pass_says_when_it_needed_rounding():
    assert "rounded" in str(qdebug.check(V3 + "qubit q; ry(1) q; assert-eq q { 0.878, 0.479 }"))
    assert only_hit(V3 + "qubit q; h q; assert-eq q { 0.707, 0.707 }").notes == []


@pytest.mark.parametrize(("state", "verdict"), [([0.878, 0.479], "fail"), ("0.878|0> + 0.479|1>", "pass")])
def test_a_python_number_is_exact(state, verdict):
    circuit = QuantumCircuit(1)
    circuit.ry(1, 0)
    qdebug.assert_eq(circuit, 0, state)
    assert verdicts(circuit) == [verdict]
