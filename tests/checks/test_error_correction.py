"""Codes with more random outcomes than paths could follow, in the ways that people and exporters write them."""

import math

import pytest

import qdebug
from qdebug.language.source.limits import Limits
from qdebug.sdks.loading.loader import load
from qdebug.session.session import Session

HEADER = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'


def relay(correction, start="h q; s q;"):
    """Teleports a qubit there and back 10 times, which has 40 random outcomes."""
    return f"""{HEADER}qubit q; qubit[2] pair; qubit[30] idle; bit[2] c; bit m; bit n;
def differ(bit a, bit b) -> bit {{ return a ^ b; }}
{start}
for int k in [1:20] {{
  reset pair; h pair[0]; cx pair[0], pair[1]; cx q, pair[0]; h q;
  c[0] = measure q; c[1] = measure pair[0]; swap q, pair[1];
  {correction}
}}
assert-eq q {{ {start} }}
"""


@pytest.mark.parametrize(
    "correction",
    [
        "if (c[1]) x q; if (c[0] == 1) z q;",
        "if (c[0] ^ c[1]) x q; if (c[0] != 0) y q;",
        "m = c[0] ^ c[1]; if (!m) { x q; } x q; if (c[0] == true) { y q; }",
        "bool odd = c[0] != c[1]; if (odd) z q; if (bool(c[1])) y q;",
        "if (popcount(c) % 2 == 1) z q; if ((uint[2](c) & 2) != 0) y q;",
        "if (differ(c[0], c[1]) && k > 0) x q; switch (int(c[0])) { case 1 { y q; } default { } }",
        "int count = 0; for bit b in c { if (b) count += 1; } if (count % 2 == 1) x q; if (c[0]) { x q; z q; }",
        "array[bit[2], 1] kept; kept[0] = c; if (kept[0][1]) x q; if (kept[0][0]) rz(pi) q;",
        "bit[2] f; int j = 1; if (c[0]) { f[0] ^= 1; f[j] ^= 1; } if (c[j]) { x q; m ^= 1; } if (f[1]) z q;",
        "pow(int(c[1])) @ x q; rz(pi * int(c[0])) q;",
    ],
)
def test_corrections_make_no_paths(correction):
    result = qdebug.check(relay(correction))
    assert (result.ok, result.paths) == (True, 1)


def test_a_state_that_is_no_stabilizer_state_goes_through_too():
    result = qdebug.check(relay("if (c[1]) x q; if (c[0]) z q;", start="ry(0.3) q; t q;"))
    assert (result.ok, result.paths) == (True, 1)


def test_a_missing_correction_fails_with_its_exact_odds():
    (hit,) = qdebug.check(relay("if (c[1]) x q;")).failures
    assert (hit.failure_probability, hit.estimated, hit.similarity) == (0.5, False, 0)


def test_only_a_condition_that_does_more_than_correct_forks():
    text = relay("if (c[1]) x q; if (c[0]) z q; if (k == 7 && (c[0] ^ c[1])) h q;")
    result = qdebug.check(text)
    assert (result.paths, result.failures[0].failure_probability) == (2, 0.5)


def chain(fault="", size=30, rounds=3):
    """Rounds of XX checks on a line of qubits. In the first, each is random."""
    lines = [f"qubit[{size}] d; qubit[{size - 1}] a; bit[{size - 1}] now; bit[{size - 1}] before;"]
    for turn in range(rounds):
        lines += ["reset a; h a;", *(f"cx a[{k}], d[{k + side}];" for side in (0, 1) for k in range(size - 1))]
        lines += ["h a; before = now; now = measure a;", "assert-that now == before;" if turn else fault]
    return HEADER + "\n".join(lines)


def test_registers_are_compared_whole():
    result = qdebug.check(chain() + "\nassert-ent d; assert-sup d; assert-that expval(X(d[3]) * X(d[4])) ** 2 ~= 1;")
    assert [hit.verdict for hit in result.assertions] == ["pass"] * 5
    assert "on every measurement path" in str(result)


def test_a_stray_pauli_is_named():
    text = chain("z d[4];")
    (hit,) = qdebug.check(text).failures
    (cause,) = hit.causes
    assert (hit.failure_probability, cause.kind, cause.span.text) == (1, "broken-parity", "z d[4];")
    assert "X(d[4]) X(d[3])" in cause.message


def test_a_dropped_gate_is_found_from_the_other_rounds():
    before, _, after = chain(rounds=4).rpartition("cx a[9], d[10];")
    (hit,) = qdebug.check(before + after).failures
    assert hit.failure_probability == 0.5
    assert any("with `cx a[9], d[10]` after this" in cause.message for cause in hit.causes)


def test_a_reversed_gate_is_named():
    before, _, after = chain(rounds=4).rpartition("cx a[9], d[10];")
    (hit,) = qdebug.check(f"{before}cx d[10], a[9];{after}").failures
    assert any(c.span.text == "cx d[10], a[9];" and "`cx a[9], d[10]` in place" in c.message for c in hit.causes)


def test_many_t_gates_give_exact_odds():
    (hit,) = qdebug.check(chain("t d[0:13];", rounds=2)).failures
    assert hit.failure_probability == pytest.approx(1 - math.cos(math.pi / 8) ** 28, abs=1e-12)
    assert not hit.estimated
    assert hit.causes[0].span.text == "t d[0:13];"


def test_registers_that_agree_only_by_luck():
    (hit,) = qdebug.check(chain("reset d;", rounds=2)).failures
    assert (hit.failure_probability, hit.estimated) == (1 - 2**-29, False)


def test_a_claim_that_reads_too_many_parities_is_undecided():
    result = qdebug.check(chain(size=17, rounds=1) + "\nassert-that popcount(now) < 16;", limits=Limits(max_paths=16))
    assert [hit.verdict for hit in result.assertions] == ["undecided"]


@pytest.mark.parametrize(("index", "codes"), [("28", []), ("29", ["index-out-of-range"])])
def test_errors_are_settled_where_a_syndrome_picks_a_qubit(index, codes):
    result = qdebug.check(chain(rounds=2) + f"\nif (now[0] ^ now[1]) h d[{index} + int(now[2])];")
    assert [error.code for error in result.errors] == codes


def test_the_outcomes_of_a_failure_replay_in_the_debugger():
    program = load(chain("t d[7];", rounds=2))
    session = Session(program)
    assert session.replay_failure()
    stop = session.resume()
    assert [(cause.kind, cause.span.text) for cause in stop.hit.causes] == [("broken-parity", "t d[7];")]


def test_qiskits_conditions_and_stores():
    qiskit = pytest.importorskip("qiskit")
    from qiskit.circuit.classical import expr

    qubits, bits = qiskit.QuantumRegister(24), qiskit.ClassicalRegister(24, "c")
    circuit = qiskit.QuantumCircuit(qubits, bits)
    circuit.h(qubits)
    circuit.measure(qubits, bits)
    odd = circuit.add_var("odd", False)
    for k in range(1, 24):
        circuit.store(odd, expr.bit_xor(odd, bits[k]))
        circuit.cx(k, 0)
    with circuit.if_test(expr.equal(odd, expr.logic_not(bits[0]))):
        circuit.x(0)
    with circuit.if_test((bits[1], 1)):
        circuit.x(1)
    with circuit.if_test(expr.bit_xor(bits[2], bits[3])) as otherwise:
        circuit.z(2)
    with otherwise:
        circuit.z(3)
    qdebug.assert_eq(circuit, [0, 1], "|00>")
    result = qdebug.check(circuit)
    assert (result.ok, result.paths) == (True, 1)
