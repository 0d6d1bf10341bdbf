"""What a stop shows."""

import math

import pytest

from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.language.source.limits import Limits
from qdebug.session.quantum import describe_qubit
from qdebug.session.session import Session
from tests.support.corpus import corpus_path


def ended(text, **options):
    session = Session(text, **options)
    assert session.resume().reason == "end"
    return session


def test_frames_have_their_own_parameters_and_names_for_qubits():
    session = Session(
        "gate inner(t) a {\nrz(t) a; }\ndef outer(qubit[2] r, int n) { float half = n / 2.0; inner(half) r[1]; }\n"
        "qubit[3] q; let last = q[2]; bit[2] c; outer(q[1:2], 3);"
    )
    session.add_breakpoint(2)
    session.resume()
    assert [frame.call for frame in session.stack()] == ["inner(1.5) q[2]", "outer(r=q[1], q[2], n=3)", "main"]
    assert [(each.name, each.value) for each in session.locals(1)] == [("r", None), ("n", 3), ("half", 1.5)]
    assert [each.local_names for each in session.qubits()] == [(), (), ("a", "last")]
    assert [each.local_names for each in session.qubits(frame=1)] == [(), ("r[0]",), ("r[1]", "last")]
    assert session.evaluate("t * 2").value == 3
    with pytest.raises(InputError, match="not declared"):
        session.evaluate("t", frame=1)


def test_one_qubit_of_an_entangled_state():
    session = ended("qubit[4] q; h q[0]; s q[0]; h q[1]; cx q[1], q[3];")
    first, second, idle, _ = session.qubits()
    assert (first.bloch, first.purity, idle.probability) == ((0, 1, 0), 1, 0)
    assert (second.bloch, second.purity, second.probability) == ((0, 0, 0), 0.5, pytest.approx(0.5))
    assert [session.entangled_with(qubit) for qubit in range(4)] == [[], [3], [], [1]]
    assert session.interactions() == {(1, 3): 1}


def test_the_reported_one_qubit_view():
    session = ended(corpus_path("cases/reports/one-qubit-view.qasm"))
    assert session.qubits("w")[0].bloch == (0, 1, 0)
    assert [qubit.purity for qubit in session.qubits("w[1:2]")] == pytest.approx([0.5, 0.5])


def test_amplitudes_come_largest_first_or_by_page_with_the_global_phase():
    session = ended("qubit[2] q; ry(2 * arccos(0.6)) q[1]; gphase(pi / 2);", engine="dense")
    assert session.ket() == "0.8i|10> + 0.6i|00>"
    assert [(each.bits, each.phase) for each in session.largest_amplitudes(1)] == [("10", pytest.approx(math.pi / 2))]
    assert [each.value for each in session.amplitudes(1, 99)] == pytest.approx([0, 0.8j, 0])


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("prob(q[0])", 0.5),
        ("prob(q)", 0),
        ('prob(q, "011")', 0.5),
        ("prob(q[0], q[1], 0) * 2", 1),
        ("prob(q[2]) == 0 && n > 1", True),
        ("{prob(q[0]), -prob(q[1])}", [0.5, -0.5]),
        ("sizeof({prob(q), 1})", 2),
        ("uint[2](n)[int(2 * prob(q[0]))]", 1),
        ("table[1]", [3, 4]),
        ("assert-ent q[0], q[1]", "pass"),
        ("assert-ent q", "fail"),
        ("assert-eq q { h q[0]; cx q[0], q[1]; }", "pass"),
        ("assert-ineq q[0:1] { |00> + |11> }", "fail"),
    ],
)
def test_expressions(expression, value):
    session = ended("qubit[3] q; int n = 2; array[int, 2, 2] table = {{1, 2}, {3, 4}}; h q[0]; cx q[0], q[1];")
    assert session.evaluate(expression).value == value
    assert session.ket() == "0.707|000> + 0.707|011>"


@pytest.mark.parametrize(
    "expression", ["", "measure q[0]", "f()", "prob()", "prob(1)", "prob(q, 4)", "prob(q, q)", "q[2]", "1 / 0", "q + 1"]
)
def test_a_wrong_expression_is_an_error(expression):
    with pytest.raises(InputError):
        ended("def f() -> int { return 1; } qubit[2] q;").evaluate(expression)


def test_the_circuit_looks_ahead_only_as_far_as_is_certain():
    session = Session("qubit[2] q; h q[0]; bit c = measure q[0]; if (c) x q[1]; else z q[1]; negctrl @ y q[1], q[0];")
    circuit = session.circuit()
    assert ([each.text for each in circuit.instructions], circuit.more_after) == (["h q[0]", "measure q[0] -> c"], True)
    session.force(1)
    session.resume()
    session.go_to(circuit.instructions[1].id)
    gates = session.circuit().instructions
    assert [(each.name, each.done) for each in gates] == [("h", True), ("measure", False), ("x", False), ("y", False)]
    assert (gates[-1].negated, session.circuit().more_after, session.circuit(0, 1).more_before) == ((1,), False, True)
    assert session.go_to(gates[2].id, after=True).span.text.startswith("negctrl")


def test_views_of_500_qubits():
    session = ended("qubit[500] q; h q[0]; for int i in [0:498] { cx q[i], q[i + 1]; } z q[7];")
    assert session.ket() == f"0.707|{'0' * 16}…{'0' * 16}> - 0.707|{'1' * 16}…{'1' * 16}>"
    assert [(each.probability, each.purity) for each in session.qubits(range(490, 500))] == [(0.5, 0.5)] * 10
    assert session.qubit_names(session.entangled_with(499)) == "q[0:498]"
    assert [abs(each.value) for each in session.amplitudes(2**500 - 2, 9)] == pytest.approx([0, 0.5**0.5])
    lines = [session.step_back().span.text for _ in range(2)]
    assert (lines[1], session.evaluate("prob(q[499])").value) == ("cx q[i], q[i + 1];", 0)


def test_a_state_beyond_the_engine_says_so_and_the_rest_still_works():
    text = "qubit[24] q; qubit other; x other; rx(0.4) q; for int i in [0:22] { cx q[i], q[i + 1]; }"
    session = ended(text + "bit c = measure q[23];", engine="dense", limits=Limits(max_memory=1 << 18))
    *_, last, other = session.qubits()
    assert (other.probability, last.probability) == (1, None)
    assert "qdebug.Limits(max_memory=…)" in last.unavailable
    register = session.evaluate("q")
    views = [register, session.globals(qubits=True)[0], session.elements(register)[-1]]
    views.append(session.evaluate("assert-ent q[22], q[23]"))
    assert all("qdebug.Limits(max_memory=…)" in each.text for each in views)
    assert session.globals()[0].text.startswith("unavailable")
    with pytest.raises(LimitError):
        session.ket()
    assert session.step_back().reason == "step"


def test_rounding_noise_is_not_listed_but_a_wide_flat_state_is():
    assert ended("qubit[8] q; x q[0]; ry(1e-10) q[1]; cx q[1], q[2];").ket() == "|00000001>"
    assert ended("qubit[8] q; ry(2e-5) q[0];").ket() == "|00000000> + 1e-05|00000001>"
    assert describe_qubit(ended("qubit q; x q; ry(1e-10) q;").qubits()[0]) == "P(1) = 1, |1>"
    assert ended("qubit[200] q; h q;").ket().count("7.89e-31|") == 8


def test_a_gate_is_drawn_under_the_name_that_the_program_uses():
    (gate,) = Session('OPENQASM 3; include "stdgates.inc"; qubit q; u3(1, 2, 3) q;').circuit().instructions
    assert (gate.name, gate.label) == ("u3", "u3(1, 2, 3)")
