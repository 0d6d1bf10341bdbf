import pytest

import qdebug
from tests.support.programs import V3, only_hit


def lines(*statements):
    return "\n".join(statements)


def causes(hit, kind):
    return [(cause.line, cause.qubits) for cause in hit.causes if cause.kind == kind]


def test_the_cone_follows_this_call_and_these_qubits():
    text = lines(
        "gate flip a {", "x a;", "}", "gate other a { z a; }", "qreg q[2];", "qreg spare[1];",
        "flip q[0];", "flip q[1];", "other spare;", "assert-sup q[0];", "h q[0];",
    )  # fmt: skip
    assert only_hit(text).cone == [1, 2, 5, 7]


def test_the_cone_goes_through_conditions_and_variables():
    text = lines(
        V3 + "qubit a;", "qubit b;", "qubit c;", "float turn = pi;", "int unused = 1;", "x a;", "x c;",
        "bit m = measure a;", "if (m) {", "rx(turn) b;", "}", "assert-sup b;",
    )  # fmt: skip
    assert only_hit(text).cone == [1, 2, 4, 6, 8, 9, 10]


def test_a_correction_that_did_not_run_is_in_the_cone():
    text = lines("qreg a[1]; creg c[1];", "qreg b[1];", "measure a -> c;", "if (c == 1) h b;", "assert-sup b;")
    assert only_hit(text).cone == [1, 2, 3, 4]


def test_a_correlated_measurement_is_in_the_cone_and_an_independent_one_is_not():
    text = lines(
        "qreg q[3]; creg c[3];", "h q[0];", "h q[2];", "cx q[0], q[1];", "z q[0];",
        "measure q[0] -> c[0];", "measure q[2] -> c[2];", "if (c == 7) z q[2];", "assert-sup q[1];",
    )  # fmt: skip
    assert only_hit(text).cone == [1, 2, 4, 5, 6]


def test_a_reset_ends_the_cone():
    assert only_hit(lines("qreg q[1];", "h q;", "reset q;", "x q;", "assert-sup q;")).cone == [1, 3, 4]


@pytest.mark.parametrize("engine", ["auto", "dd"])
def test_wide_deutsch_jozsa_has_a_small_cone(engine):
    statements = ["qreg q[130];", "x q[129];", *(f"h q[{k}];" for k in range(130))]
    statements += [f"cx q[{k}], q[129];" for k in range(129)] + [f"h q[{k}];" for k in range(129)]
    wrong, right = qdebug.check(
        lines(*statements, "assert-eq q[0:2] { |000> }", "assert-eq q[0:2] { |111> }"), engine=engine
    ).assertions
    assert (wrong.verdict, len(wrong.cone), right.verdict) == ("fail", 12, "pass")


def test_unconnected_groups_are_named():
    hit = only_hit("qreg q[5]; h q[0]; cx q[0], q[1]; cx q[1], q[2]; h q[3]; cx q[3], q[4]; assert-ent q;")
    assert causes(hit, "missing-interaction") == [(1, ["q[3]", "q[4]"])]


def test_a_measured_qubit_is_a_new_node():
    hit = only_hit(lines("qreg q[3]; creg c[1]; h q[0]; cx q[0], q[1:2];", "measure q[0] -> c;", "assert-ent q;"))
    assert causes(hit, "missing-interaction") == [(3, ["q[0]"])]
    assert "measured at line 2" in hit.causes[0].message


def test_entanglement_swapping_is_no_missing_interaction():
    pairs = "qreg q[4]; creg c[2]; h q[0]; cx q[0], q[1]; h q[3]; cx q[3], q[2]; cx q[1], q[2];"
    assert only_hit(pairs + "h q[1]; measure q[1:2] -> c; assert-ent q[0], q[3];").verdict == "pass"
    hit = only_hit(pairs + "measure q[1:2] -> c; assert-ent q[0], q[3];")
    assert (hit.verdict, hit.causes) == ("fail", [])


def test_only_the_control_at_fault_is_named():
    hit = only_hit(lines("qreg q[3]; h q[0];", "ccx q[0], q[1], q[2];", "assert-sup q[2];"))
    assert causes(hit, "control-always-zero") == [(2, ["q[1]"])]


def test_controls_that_exclude_each_other():
    hit = only_hit("qreg q[3]; h q[0]; cx q[0], q[1]; x q[1]; ccx q[0], q[1], q[2]; assert-sup q[2];")
    assert [cause.message for cause in hit.causes] == [
        "never acts: its controls q[0] and q[1] are never satisfied together"
    ]


def test_a_gate_that_acted_once_is_not_blamed_but_one_that_acts_later_is():
    text = lines(
        "gate copy a, b { cx a, b; }", "qreg q[4]; x q[2];", "copy q[0], q[1];", "assert-sup q[1];",
        "copy q[2], q[3];", "assert-sup q[1];",
    )  # fmt: skip
    first, second = qdebug.check(text).assertions
    assert (causes(first, "control-always-zero"), second.causes) == ([(1, ["q[0]"])], [])


def test_a_modifier_on_a_call_is_blamed_at_the_call():
    text = lines(V3 + "gate g a { h a; }", "qubit[2] q; x q[0];", "negctrl @ g q[0], q[1];", "assert-sup q[1];")
    assert [(cause.line, cause.message) for cause in only_hit(text).causes] == [
        (3, "never acts: its control q[0] is always |1>")
    ]


def test_control_values_at_any_width():
    chain = [f"cx q[{k}], q[{k + 1}];" if k != 100 else "cx q[101], q[100];" for k in range(102)]
    hit = only_hit(lines("qreg q[103]; h q[0];", *chain, "assert-ent q[0], q[102];"))
    assert causes(hit, "control-always-zero") == [(102, ["q[101]"]), (103, ["q[101]"])]
