"""Every kind of breakpoint, in both directions."""

import pytest

from qdebug.language.source.diagnostics import InputError
from qdebug.session.breakpoints import CallBreakpoint, DataBreakpoint, LineBreakpoint
from qdebug.session.session import Session

LOOP = """OPENQASM 3;
gate turn(angle_) q {
  rx(angle_) q;
}
qubit[2] q; int total = 0; bit c;
for int i in [1:40] {
  // a comment
  total += i; z q[1];
  turn(pi / 40)
    q[0];
}
c = measure q[0];
"""


def visits(session, expression, motion="resume"):
    found = []
    while getattr(session, motion)().reason == "breakpoint":
        found.append(session.evaluate(expression, len(session.stack()) - 1).value)
    return found


def both_ways(request, expression="i", text=LOOP):
    session = Session(text)
    session.add_breakpoint(request)
    return visits(session, expression), visits(session, expression, "resume_back")[::-1]


@pytest.mark.parametrize(
    ("request_", "turns"),
    [
        (LineBreakpoint(8), list(range(1, 41))),
        (LineBreakpoint(8, condition="i % 15 == 0"), [15, 30]),
        (LineBreakpoint(8, condition="prob(q[0]) > 0.99"), [39, 40]),
        (LineBreakpoint(8, condition="assert-eq q[0] { |0> }"), [1]),
        (LineBreakpoint(8, hit_count=33), [33]),
        (LineBreakpoint(8, hit_count="> 38"), [39, 40]),
        (LineBreakpoint(8, hit_count="% 3", condition="i % 5 == 0"), [15, 30]),
        (CallBreakpoint("turn", hit_count="<= 2"), [1, 2]),
        (CallBreakpoint("z", condition="total == 6"), [3]),
        (DataBreakpoint("total", hit_count="% 20"), [20, 40]),
    ],
)
def test_a_breakpoint_fires_at_the_same_places_in_both_directions(request_, turns):
    assert both_ways(request_) == (turns, turns)


def test_hits_before_a_breakpoint_was_set_count():
    session = Session(LOOP)
    session.go_to(60)
    session.add_breakpoint(LineBreakpoint(8, hit_count=30))
    assert visits(session, "i") == [30]


@pytest.mark.parametrize(
    ("line", "column", "text"),
    [
        (8, None, "total += i;"),
        (8, 1, "total += i;"),
        (8, 15, "z q[1];"),
        (8, 18, "z q[1];"),
        (7, None, "total += i;"),
        (2, None, "rx(angle_) q;"),
        (10, None, "turn(pi / 40)\n    q[0];"),
    ],
)
def test_a_breakpoint_lies_on_the_nearest_statement(line, column, text):
    session = Session(LOOP)
    assert session.add_breakpoint(LineBreakpoint(line, column)).span.text == text
    assert session.resume().span.text == text


def test_run_stops_on_the_first_statement_and_resume_leaves_it():
    session = Session(LOOP)
    session.add_breakpoint(5)
    assert (session.run().reason, session.position, session.resume().reason) == ("breakpoint", 0, "end")
    assert session.resume_back().reason == "breakpoint"


def test_a_statement_with_a_call_fires_once():
    text = "def one() -> int { return 1; }\nint n;\nn = one() + one();\n"
    assert both_ways(LineBreakpoint(3), "n", text) == ([0], [0])
    assert both_ways(CallBreakpoint("one"), "n", text) == ([0, 0], [0, 0])


def test_a_breakpoint_inside_a_call_stops_a_step_over_it():
    session = Session("gate g a {\nx a;\nz a; }\nqreg q[1]; g q;\nh q;")
    session.add_breakpoint(3)
    assert [session.step_over().line for _ in range(3)] == [4, 3, 5]
    assert session.step_back().line == 3


def test_log_points_speak_in_the_order_of_travel():
    said = []
    session = Session(LOOP, on_output=lambda output: said.append(output.text))
    session.add_breakpoint(LineBreakpoint(8, hit_count="% 20", log="turn {i}: {total * 2} {nothing}"))
    assert (session.resume().reason, session.resume_back().reason) == ("end", "entry")
    assert [text.partition(" <")[0] for text in said] == [
        "turn 20: 380",
        "turn 40: 1560",
        "turn 40: 1560",
        "turn 20: 380",
    ]
    assert "`nothing` is not declared" in said[0]


def test_a_condition_that_cannot_be_tested_stops_and_says_why():
    session = Session(LOOP)
    session.add_breakpoint(LineBreakpoint(8, condition="totl > 1"))
    assert "did you mean `total`" in session.resume().message
    session.set_condition(1, "total > 1")
    assert (session.resume().breakpoints, session.evaluate("i").value) == ((1,), 3)


def test_a_data_breakpoint_stops_after_a_change_and_backwards_before_it():
    session = Session(LOOP)
    session.add_breakpoint(DataBreakpoint("c"))
    stop = session.resume()
    assert (stop.reason, stop.message, stop.span) == ("breakpoint", "c changes from 0 to 1", None)
    assert (session.resume_back().line, session.evaluate("c").value) == (12, 0)


def test_a_qubit_changes_when_its_own_state_does():
    text = "qubit[2] q;\nz q[1];\nh q[0];\ncx q[0], q[1];\nbarrier q;\nmeasure q[0];\nbarrier q;"
    for on_touch, changing in ((False, [4, 6]), (True, [2, 4])):
        session = Session(text)
        session.add_breakpoint(DataBreakpoint("q[1]", on_touch=on_touch))
        assert [session.resume().line for _ in range(3)] == [*(line + 1 for line in changing), None]
        assert [session.resume_back().line for _ in range(3)] == [*changing[::-1], 1]


def test_watching_goes_by_what_a_name_means_where_it_is_set():
    session = Session(LOOP)
    session.add_breakpoint(3)
    session.resume()
    assert session.data_breakpoint("q") == DataBreakpoint("q[0]")
    assert session.data_breakpoint("angle_") == DataBreakpoint("angle_", "turn")
    assert session.data_breakpoint("i", frame=1) == DataBreakpoint("i", "main")


def test_breakpoints_in_an_included_file(tmp_path):
    (tmp_path / "lib.inc").write_text("gate flip a {\n  x a;\n}\n")
    (tmp_path / "main.qasm").write_text('include "lib.inc";\nqreg q[1];\nflip q;\n')
    for file in (tmp_path / "lib.inc", "lib.inc"):
        session = Session(tmp_path / "main.qasm")
        session.add_breakpoint(LineBreakpoint(2, file=file))
        assert session.resume().span.source.path.name == "lib.inc"
        session.resume()
        assert session.resume_back().span.text == "x a;"


@pytest.mark.parametrize(
    ("request_", "problem"),
    [
        (LineBreakpoint(99), "no line 99"),
        (LineBreakpoint(13), "no statement runs"),
        (LineBreakpoint(1, file="other.qasm"), "not one of this program's files"),
        (LineBreakpoint(8, hit_count="% 0"), "no hit count"),
        (LineBreakpoint(8, condition="i +"), "expected"),
        (CallBreakpoint("turm"), "did you mean `turn`"),
        (CallBreakpoint("reset"), "never uses"),
        (DataBreakpoint("totl"), "did you mean `total`"),
    ],
)
def test_a_breakpoint_that_could_never_fire_is_refused(request_, problem):
    session = Session(LOOP)
    with pytest.raises(InputError, match=problem):
        session.add_breakpoint(request_)
    assert not session.breakpoints
