"""Every built-in gate, alone and under each modifier, as a whole program against Qiskit's matrices."""

import numpy as np
import pytest
import scipy.linalg
from qiskit.circuit import library
from qiskit.quantum_info import Operator

from qdebug.language.gates.table import STANDARD_GATES
from tests.support.programs import V3, first_error, unitary_of

QISKIT = library.get_standard_gate_name_mapping()
QISKIT_NAMES = {"i": "id", "phase": "p", "CX": "cx", "cnot": "cx", "cphase": "cp", "c3sqrtx": "c3sx", "rc3x": "rcccx"}
BY_HAND = {
    "gphase": library.GlobalPhaseGate,
    "u0": lambda _: library.IGate(),
    "c3x": library.C3XGate,
    "c4x": library.C4XGate,
    "mcx_gray": lambda: library.MCXGate(3),
    "mcphase": lambda angle: library.MCPhaseGate(angle, 3),
}


def qiskit_matrix(name, parameters):
    if name == "U":
        return np.exp(0.5j * parameters[0]) * qiskit_matrix("u", parameters)
    if name in ("u2", "u3"):
        return np.exp(-0.5j * sum(parameters[-2:])) * Operator(QISKIT[name].base_class(*parameters)).data
    if name in BY_HAND:
        return Operator(BY_HAND[name](*parameters)).data
    if name.startswith("mc"):
        return controlled(qiskit_matrix(name[2:], parameters), "111")
    return Operator(QISKIT[QISKIT_NAMES.get(name, name)].base_class(*parameters)).data


def controlled(matrix, values):
    for value in reversed(values):
        on = np.diag([0, 1] if value == "1" else [1, 0])
        matrix = np.kron(matrix, on) + np.kron(np.eye(len(matrix)), np.eye(2) - on)
    return matrix


def root(matrix, exponent):
    triangle, vectors = scipy.linalg.schur(matrix, output="complex")
    angles = np.angle(np.diag(triangle))
    return vectors * np.exp(1j * exponent * np.where(angles < -np.pi + 1e-9, np.pi, angles)) @ vectors.conj().T


MODIFIERS = {
    "": lambda m: m,
    "inv @": lambda m: m.conj().T,
    "ctrl @": lambda m: controlled(m, "1"),
    "negctrl @ ctrl @": lambda m: controlled(m, "01"),
    "pow(3) @": lambda m: m @ m @ m,
    "pow(-2) @": lambda m: (m @ m).conj().T,
    "pow(0) @": lambda m: np.eye(len(m)),
    "pow(5001) @": lambda m: np.linalg.matrix_power(m, 5001),
    "pow(0.3) @": lambda m: root(m, 0.3),
    "inv @ pow(0.5) @": lambda m: root(m, 0.5).conj().T,
    "pow(0.5) @ inv @": lambda m: root(m.conj().T, 0.5),
    "ctrl(2) @ inv @ pow(2) @": lambda m: controlled((m @ m).conj().T, "11"),
}


def call(name, parameters, width, register="q[{}]"):
    arguments = f"({', '.join(map(repr, parameters))})" if parameters else ""
    return f"{name}{arguments} {', '.join(register.format(k) for k in range(width))};"


@pytest.mark.parametrize("name", STANDARD_GATES)
def test_gate_under_every_modifier_directly_and_through_a_definition(name):
    parameters = np.random.default_rng(len(name)).uniform(-9, 9, len(STANDARD_GATES[name].parameters)).tolist()
    plain = qiskit_matrix(name, parameters)
    inner = len(plain).bit_length() - 1
    wrapper = f"gate wrapped {', '.join(f'a{k}' for k in range(inner))} {{ {call(name, parameters, inner, 'a{}')} }}"
    for modifier, modify in MODIFIERS.items():
        expected = modify(plain)
        width = len(expected).bit_length() - 1
        start = V3 + (f"qubit[{width}] q;" if width else "")
        assert np.allclose(unitary_of(f"{start} {modifier} {call(name, parameters, width)}"), expected), modifier
        if inner:
            program = f"{start} {wrapper} {modifier} {call('wrapped', [], width)}"
            assert np.allclose(unitary_of(program), expected), f"{modifier} wrapped"


def test_every_standard_gate_of_qiskit_is_built_in():
    assert set(QISKIT) - set(STANDARD_GATES) <= {"delay", "measure", "reset", "global_phase"}


@pytest.mark.parametrize(("name", "base", "controls"), [("cccz", "z", 3), ("ccswap", "swap", 2), ("cct", "t", 2)])
def test_any_number_of_c_adds_controls(name, base, controls):
    expected = controlled(qiskit_matrix(base, []), "1" * controls)
    width = len(expected).bit_length() - 1
    assert np.allclose(unitary_of(f"qreg q[{width}]; {call(name, [], width)}"), expected)


def test_capital_u_has_no_extra_phase_in_version_2():
    assert np.allclose(unitary_of("OPENQASM 2.0; qreg q[1]; U(1,2,3) q[0];"), qiskit_matrix("u", [1, 2, 3]))


def test_inverse_of_a_body_with_constants_loops_and_broadcasts():
    body = "gate g(t) a, b { const float w = 0.3; h a; for int k in [1:3] { rx(k * t + w) a; cx a, b; t b; } }"
    body = body.replace("g(t)", "g(x)").replace("k * t", "k * x")
    assert np.allclose(unitary_of(V3 + f"{body} qubit[2] q; g(0.7) q[0], q[1]; inv @ g(0.7) q[0], q[1];"), np.eye(4))


def test_qubits_after_a_global_phase_are_no_controls():
    program = V3 + "gate g a, b { inv @ gphase(0.5) a, b; } qubit[3] q; gphase(0.2) q; ctrl @ g q[0], q[1], q[2];"
    assert np.allclose(unitary_of(program), np.exp(0.2j) * controlled(np.exp(-0.5j) * np.eye(4), "1"))


@pytest.mark.parametrize(("modifier", "body"), [("pow(0.5)", "x r;"), ("inv", "qubit fresh; cx a, fresh;")])
def test_a_gate_that_reaches_other_qubits_has_no_power(modifier, body):
    text = f"qubit r; qubit q; def f(qubit a) {{ {body} }} gate g a {{ f(a); }} {modifier} @ g q;"
    assert first_error(V3 + text).code == "not-in-scope"


def test_a_huge_power_of_t_stays_exact():
    assert np.allclose(unitary_of(V3 + "qubit q; pow(2**60 + 1) @ t q;"), qiskit_matrix("t", []), atol=1e-14)


@pytest.mark.parametrize(
    "body",
    [
        "float w = 0.3; rx(w) a; w *= 2; cry(w) a, b;",
        "for int k in [1:5] { rx(k) a; if (k == 3) break; cx a, b; }",
        "rx(double(0.2)) a; cry(double(0.5)) a, b;",
        "rx(turn) a; const float turn = 0.9; cry(turn) a, b;",
    ],
)
def test_inverse_of_a_body_that_computes_as_it_goes(body):
    start = (
        V3 + f"const float turn = 0.1; def double(float x) -> float {{ x *= 2; return x; }} gate g a, b {{ {body} }}"
    )
    forward = unitary_of(start + "qubit[2] q; g q[0], q[1];")
    assert np.allclose(
        unitary_of(start + "qubit[3] q; ctrl @ inv @ g q[0], q[1], q[2];"), controlled(forward.conj().T, "1")
    )
