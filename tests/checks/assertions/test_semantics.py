import numpy as np
import pytest
from qiskit import qasm2
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Statevector

import qdebug
from tests.support.programs import V3, first_error, only_hit, verdicts

BELL = "qreg q[2]; h q[0]; cx q[0], q[1];"
W = "qreg q[3]; ry(2*arccos(1/sqrt(3))) q[0]; ch q[0], q[1]; cx q[1], q[2]; cx q[0], q[1]; x q[0];"


def ghz(width, spare=0):
    return f"qreg q[{width + spare}]; h q[0];" + "".join(f"cx q[{k}], q[{k + 1}];" for k in range(width - 1))


def graph_state(width, edges):
    return f"qreg q[{width}]; h q;" + "".join(f"cz q[{a}], q[{b % width}];" for a, b in edges)


@pytest.mark.parametrize("engine", ["auto", "dense", "dd", "mps"])
@pytest.mark.parametrize(
    ("state", "verdict"),
    [
        (BELL, "pass"),
        (ghz(5), "pass"),
        (W, "pass"),
        (graph_state(4, [(k, k + 1) for k in range(3)]), "pass"),
        (graph_state(5, [(k, k + 1) for k in range(5)]), "pass"),
        ("qreg q[2]; ry(1e-6) q[0]; cx q[0], q[1];", "pass"),
        ("qreg q[2]; h q; cx q[0], q[1];", "fail"),
        ("qreg q[4]; h q[0]; cx q[0], q[2]; h q[1]; cx q[1], q[3];", "fail"),
        (BELL + "creg c[2]; measure q -> c;", "fail"),
        (BELL + "creg c[1]; measure q[0] -> c;", "fail"),
    ],
    ids=["bell", "ghz", "w", "line", "ring", "faint", "product", "two-pairs", "measured", "half-measured"],
)
def test_entanglement(state, verdict, engine):
    assert verdicts(state + "assert-ent q;", engine=engine) == [verdict]


def test_two_qubits_of_a_ghz_state_pass_with_a_note():
    hit = only_hit(ghz(3) + "assert-ent q[0], q[2];")
    assert (hit.verdict, "through" in hit.notes[0]) == ("pass", True)


def test_no_random_product_state_is_entangled():
    random = np.random.default_rng(0)
    for _ in range(200):
        width = random.integers(2, 6)
        turns = "".join("u3({}, {}, {}) q[{}];".format(*random.uniform(-7, 7, 3), k) for k in range(width))
        scramble = "cx q[0], q[1]; rzz(0.4) q[0], q[1]; rzz(-0.4) q[0], q[1]; cx q[0], q[1];"
        assert verdicts(f"qreg q[{width}]; {turns} {scramble} assert-ent q;") == ["fail"]


def test_every_random_circuit_equals_itself():
    for seed in range(200):
        circuit = random_circuit(1 + seed % 4, 4, seed=seed)
        text, state = qasm2.dumps(circuit), Statevector(circuit).data
        calls = " ".join(line for line in text.splitlines() if "q[" in line and not line.startswith("qreg"))
        exact = ", ".join(f"{z.real!r}{z.imag:+}i" for z in state.tolist())
        short = ", ".join(f"{z.real:.3f}{z.imag:+.3f}i" for z in state.tolist())
        claims = "".join(f"\nassert-eq q {{ {expected} }}" for expected in (calls, exact, short))
        assert verdicts(text + claims) == ["pass"] * 3, text


@pytest.mark.parametrize("engine", ["auto", "dd"])
def test_a_wide_ghz_state(engine):
    claims = "assert-ent q[0:129]; assert-sup q[0:129]; assert-ent q[0], q[130]; assert-sup q[130];"
    claims += f"assert-eq q[0:129] {{ |{'0' * 130}> + |{'1' * 130}> }} assert-ent q;"
    assert verdicts(ghz(130, spare=1) + claims, engine=engine) == ["pass", "pass", "fail", "fail", "pass", "fail"]


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("qreg q[2]; x q[0]; assert-sup q;", "fail"),
        ("qreg q[2]; h q[1]; assert-sup q;", "pass"),
        ("qreg q[1]; rx(pi) q; h q; t q; tdg q; h q; assert-sup q;", "fail"),
        ("qreg q[1]; ry(1e-5) q; assert-sup q;", "pass"),
        ("qreg q[1]; ry(pi - 1e-7) q; assert-sup q;", "fail"),
        ("qreg q[2]; x q[0]; assert-eq q[0], q[1] { 0, 1, 0, 0 }", "pass"),
        ("qreg q[2]; x q[0]; assert-eq q[1], q[0] { 0, 1, 0, 0 }", "fail"),
        ("qreg q[2]; x q[0]; assert-eq q { |01> }", "pass"),
        ("qreg q[1]; y q; assert-eq q { 0, -1 }", "pass"),
        ("qreg q[1]; h q; s q; assert-eq q { 1/sqrt(2), i/sqrt(2) }", "pass"),
        ("qreg q[1]; h q; s q; assert-eq q { 0.5-0.5i, 0.5+0.5j }", "pass"),
        ("qreg q[1]; h q; s q; assert-eq q { 1, -1j }", "fail"),
        ("qreg q[1]; assert-eq q { 1, 1e-9 }", "pass"),
        (V3 + "qubit[2] q; h q; assert-eq q { 1/2, 1/2, 1/2, 1/2 }", "pass"),
        (
            "qreg q[2]; ry(2*arcsin(0.8)) q[1]; cx q[1], q[0]; x q[0]; sdg q[1]; assert-eq q {0.6|01> - 0.8i|10>}",
            "pass",
        ),
        ("qreg q[1]; h q; assert-eq q { 0.707, 0.707 }", "pass"),
        ("qreg q[1]; ry(2*arccos(1/sqrt(3))) q; assert-eq q { 0.577, 0.816 }", "pass"),
        ("qreg q[1]; ry(2*arccos(1/sqrt(3))) q; assert-eq q { 0.58, 0.82 }", "fail"),
        ("qreg q[1]; ry(pi/2 + 0.004) q; assert-eq q { 0.707, 0.707 }", "fail"),
        ("qreg q[1]; ry(0.001) q; assert-eq q { 1, 0 }", "fail"),
        ("qreg q[2]; h q; assert-eq 0.5, q { 1, 0, 0, 0 }", "pass"),
        ("qreg q[2]; h q; assert-eq 0.51, q { 1, 0, 0, 0 }", "fail"),
        ("qreg q[1]; x q; assert-eq 0, q { 1, 0 }", "pass"),
        ("qreg q[1]; x q; assert-ineq q { 1, 0 }", "pass"),
        ("qreg q[1]; h q; assert-ineq 0.7, q { 1, 0 }", "fail"),
        (BELL + "assert-eq q { qreg r[2]; h r[1]; cx r[1], r[0]; }", "pass"),
        ("qreg q[2]; x q[1]; assert-eq q[1], q[0] { qreg q[2]; x q[0]; }", "pass"),
        ("gate g a { assert-eq a { h a; } } qreg q[2]; h q[1]; g q[1];", "pass"),
        (BELL + "\n//% assert-ent q[0], q[1];", "pass"),
        (BELL + "\nassert-ent q\n", "pass"),
    ],
)
def test_verdict(text, verdict):
    assert verdicts(text) == [verdict]


def test_targets_that_are_entangled_with_others_say_so():
    hit = only_hit(BELL + "assert-eq q[0] { 1, 1 }")
    assert (hit.similarity, hit.found) == (pytest.approx(0.5**0.5), "it is entangled with other qubits")


@pytest.mark.parametrize(("state", "warned"), [("1, 1", True), ("0.7, 0.7", False), ("|0> + |1>", False)])
def test_a_norm_far_from_one_is_warned_of(state, warned):
    result = qdebug.check(f"qreg q[1]; h q; assert-eq q {{ {state} }}")
    assert (result.ok, bool(result.warnings)) == (True, warned)


@pytest.mark.parametrize(
    "claim",
    [
        "assert-eq q { 1, 0 }",
        "assert-eq q { |000> }",
        "assert-eq q { qreg r[3]; }",
        "assert-eq q { 0, 0, 0, 0 }",
        "assert-eq q[0] { h q[1]; }",
        "assert-ent q[0];",
        "assert-ent q[0], q[0];",
        "assert-eq 1.5, q { |00> }",
    ],
)
def test_a_malformed_assertion_is_an_error(claim):
    assert first_error(f"{BELL}\n{claim}").line == 2


def test_an_assertion_that_never_runs_is_warned_of():
    result = qdebug.check("qreg q[1]; creg c[1]; if (c == 1) { assert-sup q; }")
    assert [warning.code for warning in result.warnings] == ["unreached-assertion"]


@pytest.mark.parametrize("width", [2, 8])
def test_a_failure_shows_the_state_without_rounding_noise(width):
    hit = only_hit(f"qreg q[{width}]; x q[0]; ry(1e-10) q[1]; assert-eq q {{ |{'0' * width}> }}")
    assert hit.found == f"the state is |{1:0{width}b}>"
