import cirq
import pytest

import qdebug
from tests.support.programs import V3, only_hit


@pytest.mark.parametrize("state", ["i|00> + i|11>", "h q[0]; cx q[0], q[1];"])
def test_the_expected_state_is_shown_as_the_found_one_is(state):
    hit = only_hit(V3 + f"qubit[2] q; h q[0]; assert-eq q {{ {state} }}")
    assert (hit.found, hit.notes[0]) == ("the state is 0.707|00> + 0.707|01>", "expected 0.707|00> + 0.707|11>")


def test_a_difference_that_the_shown_terms_hide_is_named():
    hit = only_hit(V3 + "qubit[3] q; h q; ctrl(2) @ z q[0], q[1], q[2]; assert-eq q { h q; }")
    assert hit.notes[1] == "they differ most at |111>: expected 0.35355, found -0.35355"


def test_only_the_dirty_ancilla_is_named():
    hit = only_hit(V3 + "qubit d; qubit[3] anc; h d; cx d, anc[1]; assert-eq anc { |000> }")
    assert hit.found == "anc[1] is entangled with other qubits"
    assert "only anc[1] is wrong: it reads 1 with probability 0.5" in hit.notes


def test_a_control_that_is_zero_by_chance_is_not_said_to_be_always_zero():
    text = V3 + "qubit m; qubit t; {} bit c = measure m; cx m, t; assert-eq t {{ |1> }}"
    assert only_hit(text.format("h m;")).causes[0].message == "does not act on this path, where its control m is |0>"
    assert only_hit(text.format("z m;")).causes[0].message == "never acts: its control m is always |0>"


@pytest.mark.parametrize("as_circuit", [False, True])
def test_a_cirq_failure_is_told_in_cirqs_order(as_circuit):
    a, b = cirq.NamedQubit("a"), cirq.NamedQubit("b")
    circuit = cirq.Circuit(cirq.X(a), cirq.I(b))
    qdebug.assert_eq(circuit, [a, b], cirq.Circuit(cirq.X(b)) if as_circuit else "01")
    hit = only_hit(circuit)
    assert ("of a, b is" in hit.message, hit.found, hit.notes[0]) == (True, "the state is |10>", "expected |01>")
    assert hit.notes[1].endswith("the first target is the leftmost bit")


def test_a_reset_names_only_the_dirty_ancilla():
    result = qdebug.check(V3 + "qubit d; qubit[3] anc; h d; x anc[0]; cx d, anc[1]; reset anc; assert-eq anc { |000> }")
    assert result.warnings[0].message.startswith("this resets anc[1], which is entangled")


def test_rounding_that_does_not_excuse_a_state_does_not_excuse_its_reverse():
    hit = only_hit(V3 + f"qubit[4] q; ry(0.003) q[0]; assert-eq q {{ 1.000{', 0.000' * 15} }}")
    assert (hit.verdict, any("reversed" in note for note in hit.notes)) == ("fail", False)


def test_a_failure_that_needs_a_rounded_angle_names_that_angle():
    def causes(angle):
        result = qdebug.check(V3 + f"qubit q; rx({angle}) q; bit m = measure q; assert-that m == 1;")
        return [(cause.kind, cause.span.text, cause.message) for cause in result.failures[0].causes]

    message = "its angle is 4.6e-08 from pi, and is taken as exact: write `pi` if you mean that"
    assert causes("3.1415927") == [("rounded-angle", "rx(3.1415927) q;", message)]
    assert causes("1.5708") == []
