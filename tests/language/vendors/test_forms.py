"""What Braket, Quantinuum, IBM and the 2021 draft write."""

import math

import numpy as np
import pytest
from scipy.linalg import expm

import qdebug
from qdebug.sdks.translation import translate
from tests.support.programs import V3, first_error, probabilities, unitary_of, verdicts

BRAKET = "OPENQASM 3.0;\n"
QUANTINUUM = 'OPENQASM 2.0; include "hqslib1.inc"; '
ONE, X, Y, Z = np.eye(2), np.array([[0, 1], [1, 0]]), np.array([[0, -1j], [1j, 0]]), np.diag([1, -1])
FEED_FORWARD = (
    BRAKET + "bit[2] b;\n#pragma braket verbatim\nbox{\nprx(pi/2, 0.3) $5;\nmeasure_ff(2) $5;\n"
    "cc_prx(pi, 0.0, 2) $1;\n}\nb[0] = measure $5;\nb[1] = measure $1;\n"
)
UNITARY = (
    BRAKET + "qubit[2] q;\nx q[0];\n"
    "#pragma braket unitary([[1.0, 0, 0, 0], [0, 1.0, 0, 0], [0, 0, 0, -1.0im], [0, 0, 0.6 - 0.8im, 0]]) q[0], q[1]\n"
)


def axis(phi):
    return math.cos(phi) * X + math.sin(phi) * Y


def turn(generator, angle):
    return expm(-0.5j * angle * generator)


# The first qubit is the first factor, as the vendors print them.
@pytest.mark.parametrize(
    ("header", "call", "matrix"),
    [
        (BRAKET, "gpi(0.4)", axis(0.4)),
        (BRAKET, "gpi2(0.4)", turn(axis(0.4), math.pi / 2)),
        (BRAKET, "prx(1.1, 0.4)", turn(axis(0.4), 1.1)),
        (BRAKET, "v", turn(X - ONE, math.pi / 2)),
        (BRAKET, "ms(0.4, 1.3, 0.7)", turn(np.kron(axis(0.4), axis(1.3)), 0.7)),
        (BRAKET, "xy(0.7)", turn(np.kron(X, X) + np.kron(Y, Y), -0.35)),
        (BRAKET, "pswap(0.7)", np.diag(np.exp([0, 0.7j, 0.7j, 0]))[[0, 2, 1, 3]]),
        (BRAKET, "cphaseshift00(0.7)", np.diag(np.exp([0.7j, 0, 0, 0]))),
        (BRAKET, "cphaseshift01(0.7)", np.diag(np.exp([0, 0.7j, 0, 0]))),
        (BRAKET, "cphaseshift10(0.7)", np.diag(np.exp([0, 0, 0.7j, 0]))),
        (QUANTINUUM, "U1q(1.1, 0.4)", turn(axis(0.4), 1.1)),
        (QUANTINUUM, "ZZ()", turn(np.kron(Z, Z), math.pi / 2)),
        (QUANTINUUM, "Rxxyyzz(1, 2, 3)", turn(np.kron(X, X) + 2 * np.kron(Y, Y) + 3 * np.kron(Z, Z), 1)),
    ],
)
def test_gates_have_their_published_matrices(header, call, matrix):
    operands = "qreg q[1]; {} q[0];" if len(matrix) == 2 else "qreg q[2]; {} q[1], q[0];"
    assert np.allclose(unitary_of(header + operands.format(call)), matrix)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (FEED_FORWARD, {"00": 0.5, "11": 0.5}),
        (UNITARY + "#pragma braket result expectation x(q[0]) @ z(q[1])\n", {"11": 1}),
        (BRAKET + "gate ms a { x a; } qubit q; ms q;", {"1": 1}),
        (BRAKET + "gate measure_ff(k) a { x a; } qubit q; measure_ff(0) q;", {"1": 1}),
        (QUANTINUUM + "gate ZZ a { x a; } qreg q[1]; ZZ q[0];", {"1": 1}),
        ('include "hqslib1_dev.inc"; qreg q[2]; x q[0]; sleep(1) q[0]; order2 q[0], q[1];', {"01": 1}),
        (V3 + "qubit[2] q; bit[2] c; x q; c[0] = measure_2 q[0]; measure_3 q[1] -> c[1];", {"11": 1}),
        (V3 + "qubit q; h q; measure_2 q; h q; bit c = measure q;", {"0": 0.5, "1": 0.5}),
        (V3 + "qubit q; measure_2 q; gate measure_2 a { x a; }", {"1": 1}),
        ("opaque delay_77(param0) q0; gate g a { delay_77(8.0) a; x a; } qreg q[1]; delay_77(8.0) q; g q;", {"1": 1}),
        ('include "qelib1.inc"; qreg q[3]; x q[1]; id q[0],q[1],q[2];', {"010": 1}),
        (
            V3 + "def f() qubit:a, qubit:b { x a; cx a, b; bit m, n[2]; n[1] = measure a; }\nqubit l, r;\nf(l, r);",
            {"1 1": 1},
        ),
        (
            V3 + "def f(int[8]:k) qubit[2]:a -> bit { x a[k]; return measure a[1]; }\n"
            "def g qubit:a { x a; }\nqubit w, q[2];\nbit[2] c;\nc[0] = f(1) q;\ng w;\nc[1] = measure w;",
            {"11": 1},
        ),
    ],
)
def test_outcomes(text, expected):
    assert probabilities(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("statement", "result"),
    [
        ("d = a;", 0b00101),
        ("d = (a << 2);", 0b10100),
        ("d = (~a);", 0b11010),
        ("d = (b - a);", 0b11110),
        ("d = ((a * b) / 2);", 7),
        ("d = (a ^ b);", 6),
        ("d = (b ** 2);", 9),
        ("d = 31; a = d; d = a;", 7),
        ("d[1] = (~(a[0] ^ b[0]));", 2),
        ("d[1] = a[0] + b[0];", 0),
        ("d[1] = (a >= b);", 2),
        ("if(a<=5) d[4] = 1;", 16),
    ],
)
def test_pytket_s_classical_operations(statement, result):
    start = "qreg q[1]; creg a[3]; creg b[2]; creg d[5]; x q[0]; a = 4; measure q[0] -> a[0]; b = 3; "
    (key,) = probabilities(QUANTINUUM + start + statement)
    assert int(key.split()[0], 2) == result


def test_a_copy_of_quantinuum_s_library_is_read_and_its_opaque_gates_are_the_built_in_ones(tmp_path):
    (tmp_path / "hqslib1.inc").write_text("opaque U1q(t, p) q; opaque sleep(t) q; gate mine a { U1q(pi, 0) a; }")
    (tmp_path / "a.qasm").write_text(QUANTINUUM + "qreg q[1]; mine q[0]; sleep(2) q[0]; assert-eq q { 0, 1 }")
    assert verdicts(tmp_path / "a.qasm") == ["pass"]


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        (V3 + "qubit q; si q;", "undefined-gate", "did you mean `sdg`"),
        (V3 + "qubit q; measure_ff(0) q;", "undefined-gate", "no gate"),
        ('include "qelib1.inc"; qreg q[2]; ZZ q[0], q[1];', "undefined-gate", "no gate"),
        (QUANTINUUM + "qreg q[1]; gpi(0) q[0];", "undefined-gate", "no gate"),
        (QUANTINUUM + "creg c[32]; c = RNGnum();", "unsupported", "random numbers"),
        (QUANTINUUM + "creg c[32]; c = add_one(c);", "unsupported", "WebAssembly"),
        (QUANTINUUM + "qreg q[2]; Rxxyyzz_zphase(1, 1, 1, 1, 1) q[0], q[1];", "unsupported", "does not say"),
        (V3 + "qubit q; bit c; c = measure_x q;", "syntax-error", "expected"),
        ("opaque delay_line(t) a; qreg q[1]; delay_line(1) q[0];", "opaque-gate", "unknown"),
        (BRAKET + "cc_prx(1, 0, 3) $0;", "undefined-name", "key 3"),
        (BRAKET + "measure_ff(0.5) $0;", "type-mismatch", "whole number"),
        (BRAKET + "measure_ff $0;", "wrong-call-form", "measure_ff(key)"),
        (BRAKET + "#pragma braket unitary([[1, 1], [0, 1]]) $0", "invalid-matrix", "not unitary"),
        (BRAKET + "#pragma braket unitary([[0, 1], [1, 0]]) $0, $1", "invalid-matrix", "4 rows"),
        (BRAKET + "#pragma braket unitary([[0, 1], [1, 0\nx $0;", "unexpected-end", "pragma ends"),
        (BRAKET + "qubit q;\n#pragma braket unitary([[0, 1], [1, 0]]) w", "undefined-name", "`w`"),
        (BRAKET + "#pragma braket noise bit_flip(1.1) $0", "invalid-noise", "from 0 to 1"),
    ],
)
def test_refusals(text, code, words):
    error = first_error(text)
    assert error.code == code
    assert words in error.message


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        ("ms(0, 0, 1) a, b", None),
        ("ms a", None),
        ("sqiswap a, b", None),
        ("pswap(1) a, b", None),
        ("cphase00(1) a, b", None),
        ("rxz(1) a, b", None),
        ("sy a", None),
        ("zz a, b", None),
        ("measure_x a", None),
        ("zz(1) a, b", "rzz"),
        ("H a", "h"),
        ("hh a", "h"),
        ("swpa a, b", "swap"),
        ("ctrl @ tofoli a, b, c, d", "ccx"),
        ("oracel a", "oracle"),
        ("rest a", "reset"),
    ],
)
def test_a_hint_never_offers_a_gate_that_does_something_else(call, meant):
    error = first_error(f"{V3} gate oracle w {{ }} qubit a; qubit b; qubit c; qubit d; {call};")
    assert (error.code, error.replacement) == ("undefined-gate", meant)


@pytest.mark.parametrize("gate", ["U(pi, 0, pi)", "u3(0, 0.5, 0.5)", "u2(0.5, 0.5)"])
def test_a_disputed_phase_under_a_control_names_who_differs(gate):
    (warning,) = qdebug.load(f"{V3} qubit[2] q; {gate} q[0]; ctrl @ {gate} q[0], q[1];").warnings
    assert "Qiskit and Braket" in warning.message


@pytest.mark.parametrize("text", [FEED_FORWARD, UNITARY])
def test_braket_s_statements_survive_translation(text):
    """A feedback bit has to be declared there, and so comes first in each key."""
    translated = probabilities(translate(qdebug.load(text), "qasm3"))
    assert {key.split()[-1]: chance for key, chance in translated.items()} == pytest.approx(probabilities(text))


@pytest.mark.parametrize("pulse", ["play(drive, wave);", "shift_phase(drive, 0.5);", "b[0] = capture_v0(read);"])
def test_pulses_are_not_taken_for_nothing(pulse):
    setup = BRAKET + "cal { extern capture_v0(frame) -> bit; waveform wave = constant(1e-8, 0.1); /* play(x) */ }\n"
    assert verdicts(setup + "assert-eq $0 { |0> }") == ["pass"]
    result = qdebug.check(setup + f"cal {{ {pulse} }}\nassert-eq $0 {{ |0> }}")
    assert (result.exit_code, result.errors[0].code, result.errors[0].line) == (2, "opaque-gate", 3)
