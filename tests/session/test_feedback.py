"""Measurements that steer a run: how they are drawn, and what the user may do about them at a stop."""

import pytest

from qdebug.language.source.diagnostics import InputError
from qdebug.session.session import Session

MEASURED = "qubit a; qubit b; bit[2] c; x a; c[1] = measure a;"


def drawn(text):
    session = Session(MEASURED + text)
    session.resume()
    return session.circuit(skipped=True).instructions


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("if (c[1]) z b;", [("gate", "c[1]")]),
        ("if (!c[1]) z b;", [("branch", "!c[1]")]),
        ("if (c == 1) z b; else h b;", [("branch", "c == 1"), ("gate", "!(c == 1)")]),
        ("def f(qubit r) { z r; } int n = 0; if (c[1]) n = 2; if (n > 1) f(b);", [("gate", "n > 1")]),
        ("if (c[1] || c[0]) { if (c == 2) z b; }", [("gate", "(c[1] || c[0]) && c == 2")]),
        ("switch (int(c[1])) { case 0 { x b; } default { z b; } }", [("gate", "int(c[1]) != 0")]),
        ("rz(int(c[1])) b;", [("gate", "")]),
    ],
)
def test_a_gate_names_the_measurement_that_it_depends_on(text, expected):
    flip, measurement, *rest = drawn(text)
    assert (flip.condition, measurement.bit) == (None, "c[1]")
    assert [(each.kind, each.condition.text) for each in rest] == expected
    for each in rest:
        assert (each.targets, each.condition.measurements, each.condition.bits) == ((1,), (measurement.id,), ("c[1]",))


def test_a_condition_that_reads_no_measurement_is_not_drawn():
    _, _, gate = drawn("for int i in [0:1] { if (i == 1) z b; }")
    assert (gate.name, gate.condition) == ("z", None)


def test_a_forced_outcome_is_shown_until_it_is_used():
    session = Session("qubit[2] q; h q;\nmeasure q[0];\nmeasure q[1];")
    session.step_over()
    session.force(1, "q[1]")
    session.force(0)
    circuit = session.circuit()
    assert circuit.forced == {"q[1]": 1, None: 0}
    assert [each.forced for each in circuit.instructions] == [None, None, 0, 1]
    session.resume()
    assert session.circuit().forced == {}


def test_a_failed_assertion_is_judged_again_after_a_change():
    session = Session(MEASURED + "h b; z b; assert-eq b { |0> + |1> }")
    before = session.resume().hit.found
    session.execute("s b")
    assert session.stop.hit.found != before
    session.execute("if (c[0]) h b; else for int i in [1:3] s b;")
    assert session.stop.hit.found == before
    session.execute("if (c[1]) z b;")
    assert (session.stop.hit, session.stop.reason, session.verdicts) == (None, "step", ["pass"])
    assert (session.resume().reason, session.exit_code) == ("end", 0)


def test_the_console_runs_no_jump_inside_an_if():
    with pytest.raises(InputError, match="can be run here"):
        Session(MEASURED).execute("if (true) end;")
