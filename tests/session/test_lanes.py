"""SDKs beside a session. Cirq's importer wraps the angles of `cu3`, which makes a real divergence to find."""

import pytest

from qdebug.api.comparing import compare
from qdebug.language.source.limits import Limits
from qdebug.session.breakpoints import LineBreakpoint
from qdebug.session.session import Session

pytest.importorskip("cirq")

# The control is |0> until the last turn, so only then does the fault show.
LATE = """OPENQASM 3; include "stdgates.inc";
gate twist a, b {
  h b;
  cu3(-0.7, 1.1, 2.3) a, b;
}
qubit[3] q; bit c;
for int i in [0:5] {
  h q[2]; c = measure q[2];
  if (i == 3) h q[0];
  twist q[0], q[1];
}
"""


def test_the_session_stops_where_compare_finds_the_fault_in_both_directions():
    said = []
    session = Session(LATE, compare="cirq,cirq:qasm", on_output=lambda output: said.append(output.text))
    session.add_breakpoint(LineBreakpoint(8, log="{i}"))
    expected = compare(LATE, on="cirq:qasm").lanes[0]
    stop = session.resume()
    assert (stop.reason, stop.line, [lane.name for lane in stop.lanes]) == ("divergence", expected.line, ["cirq:qasm"])
    assert (session.evaluate("i", len(session.stack()) - 1).value, said) == (3, ["0", "1", "2", "3"])
    own, native, imported = session.lanes()
    assert own.ket == native.ket != imported.ket
    position = session.position
    assert (session.resume().reason, session.exit_code) == ("end", 1)
    assert (session.resume_back().reason, session.position) == ("divergence", position)
    session.step_back()
    assert [lane.result.status for lane in session.lanes()[1:]] == ["agree", "agree"]


def test_single_steps_meet_the_divergence_once():
    session = Session(LATE, compare="cirq:qasm")
    reasons = [session.step_in().reason]
    while reasons[-1] != "end":
        reasons.append(session.step_in().reason)
    assert reasons.count("divergence") == 1


def test_lanes_follow_forced_outcomes_and_the_users_gates():
    session = Session("qubit[2] q; h q[0]; bit c = measure q[0]; z q[1];", compare="cirq")
    for outcome in (0, 1):
        session.resume_back()
        session.force(outcome)
        session.resume()
        assert [lane.ket for lane in session.lanes()] == [f"|0{outcome}>"] * 2
    session.execute("x q[1]")
    assert [lane.ket for lane in session.lanes()] == ["|11>"] * 2


def test_a_program_too_wide_for_lanes_runs_on_with_a_warning():
    said = []
    session = Session("qubit[30] q; h q;", compare="cirq", limits=Limits(max_memory=1 << 24), on_output=said.append)
    assert session.resume().reason == "end"
    assert "not compared from here on" in said[0].text
