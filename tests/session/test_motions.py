"""Stepping, assertions, errors, forced outcomes and the user's changes."""

import doctest
import threading
from pathlib import Path

import pytest

import qdebug
import qdebug.session.session
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.session.session import Session
from tests.support.corpus import corpus_path

CALLS = """OPENQASM 3;
include "stdgates.inc";
gate bell a, b {
  h a;
  cx a, b;
}
def read(qubit a) -> bit {
  bit r = measure a;
  return r;
}
qubit[2] q;
bell q[0], q[1];
bit c = read(q[0]);
if (c) x q[1];
z q[0];
"""
TELEPORT = """qubit[3] q; bit a; bit b;
ry(0.8) q[0]; h q[1]; cx q[1], q[2]; cx q[0], q[1]; h q[0];
a = measure q[0];
b = measure q[1];
if (b) x q[2];
assert-eq q[2] { ry(0.8) q[2]; }
"""


def lines(session, *motions):
    return [getattr(session, motion)().line for motion in motions]


def test_the_example_in_the_docstring():
    results = doctest.testmod(qdebug.session.session)
    assert results.attempted and not results.failed


def test_stepping_in_visits_every_statement_and_back_retraces_them():
    session = Session(CALLS)
    session.force(0)
    assert session.stop.line == 11
    assert lines(session, *["step_in"] * 10) == [12, 4, 5, 13, 8, 9, 13, 14, 15, None]
    assert lines(session, *["step_back_in"] * 10) == [15, 14, 13, 9, 8, 13, 5, 4, 12, 11]
    assert session.step_back().reason == "entry"


def test_stepping_over_skips_calls_in_both_directions():
    session = Session(CALLS)
    session.force(1)
    assert lines(session, *["step_over"] * 5) == [12, 13, 14, 14, 15]
    assert lines(session, *["step_back"] * 5) == [14, 14, 13, 12, 11]


def test_stepping_out_and_restarting_a_frame():
    session = Session(CALLS)
    assert lines(session, "step_in", "step_in", "step_in") == [12, 4, 5]
    assert [(frame.call, frame.span.line) for frame in session.stack()] == [("bell q[0], q[1]", 5), ("main", 12)]
    assert lines(session, "restart_frame", "step_back_out", "step_in", "step_out") == [4, 12, 4, 13]
    assert lines(session, "step_in", "step_in") == [8, 9]
    assert session.restart_frame(1).line == 11


def test_restarting_a_frame_of_a_broadcast_call_restarts_only_that_round():
    session = Session("gate g a { x a; z a; } qreg q[2]; g q;")
    lines(session, *["step_in"] * 5)
    session.restart_frame()
    assert (session.stack()[0].call, session.stop.span.text, session.ket()) == ("g q[1]", "x a;", "-|01>")


def test_going_back_over_a_measurement_restores_the_superposition_and_replays_its_outcome():
    outcomes = set()
    for seed in range(8):
        session = Session("qubit[2] q; h q[0]; cx q[0], q[1]; bit c = measure q[0];", seed=seed)
        session.resume()
        first = session.evaluate("c").value
        session.step_back()
        assert session.ket() == "0.707|00> + 0.707|11>"
        session.step_over()
        assert (session.evaluate("c").value, session.ket()) == (first, f"|{first}{first}>")
        outcomes.add(first)
    assert outcomes == {0, 1}


def test_forcing_changes_an_outcome_that_had_happened():
    session = Session("qubit[3] q; h q; bit[3] c = measure q;")
    for bits in ("101", "010"):
        session.resume()
        session.step_back()
        session.force(bits, "q")
        session.resume()
        assert session.evaluate("c").value == bits
    session.resume_back()
    session.resume()
    assert session.ket() == "|010>"


def test_an_impossible_outcome_is_not_forced_nor_kept_for_a_later_measurement():
    said = []
    for seed in range(6):
        session = Session("qubit q; bit a = measure q; h q; bit b = measure q;", seed=seed, on_output=said.append)
        session.force(1)
        session.resume()
        plain = Session(session.program, seed=seed)
        plain.resume()
        assert [each.value for each in session.globals()] == [0, plain.evaluate("b").value]
    assert said[0].text == "q cannot be forced to 1: it is certain to read 0"
    with pytest.raises(InputError, match="0 or 1"):
        session.force(2)


@pytest.mark.parametrize("seed", range(4))
def test_the_path_on_which_check_fails_is_replayed_whatever_the_seed(seed):
    session = Session(TELEPORT, seed=seed)
    assert session.replay_failure().line == 6
    stop = session.resume()
    expected = qdebug.check(TELEPORT).failures[0]
    assert (stop.reason, stop.hit.message, stop.hit.cone) == ("assertion", expected.message, expected.cone)
    assert [each.value for each in stop.hit.outcomes] == [each.value for each in expected.outcomes]
    assert session.replay_failure(line=2) is None


def test_a_failed_assertion_stops_once_in_each_direction():
    session = Session("qreg q[2];\nh q[0];\nassert-ent q;\ncx q[0], q[1];\nassert-ent q;\nx q;")
    stop = session.resume()
    assert (stop.reason, stop.line, stop.hit.causes[0].kind) == ("assertion", 3, "missing-interaction")
    assert [gate.in_cone for gate in session.circuit(5, 1).instructions] == [True, False]
    assert (session.resume().reason, session.verdicts, session.exit_code) == ("end", ["fail", "pass"], 1)
    assert session.resume_back().hit.message == stop.hit.message
    assert session.resume_back().reason == "entry"
    assert [session.step_over().reason for _ in range(4)] == ["step", "step", "assertion", "step"]


def test_failures_that_do_not_stop_are_said():
    said = []
    session = Session("qreg q[1]; assert-sup q;", on_output=said.append)
    session.stop_on = ()
    assert session.resume().reason == "end"
    assert [each.kind for each in said] == ["failure"]


def test_a_gate_from_the_console_mends_an_assertion_and_is_replayed():
    session = Session("qreg q[2];\nh q[0];\nassert-ent q;\nx q[0];")
    assert session.resume().reason == "assertion"
    session.execute("cx q[0], q[1]")
    session.resume_back()
    assert (session.resume().reason, session.ket(), session.exit_code) == ("end", "0.707|01> + 0.707|10>", 0)
    session.restart()
    assert session.resume().reason == "assertion"


def test_setting_a_value_changes_the_branch_and_discards_the_old_future():
    session = Session("qubit q; int n = 0; bit[3] c;\nif (n == 2) x q;\nc[0] = measure q;")
    session.add_breakpoint(2)
    lines(session, "resume", "resume", "resume_back")
    assert session.set("n", "1 + 1").value == 2
    assert [session.set("c", value).value for value in ("110", 3, '"100"', "010 (2)")] == ["110", "011", "100", "010"]
    session.resume()
    assert session.evaluate("c").value == "011"


@pytest.mark.parametrize(
    "statement", ["cx q[0], q[0]", "h q[7]", "nothing q[0]", "rx q[0]", "k = 2", "int m = 1", "quit()", "h n", "n = q"]
)
def test_a_wrong_change_changes_nothing(statement):
    session = Session("def quit() { end; } qubit[2] q; const int k = 1; int n; h q[0]; x q[1];")
    lines(session, *["step_in"] * 4)
    with pytest.raises(InputError):
        session.execute(statement)
    assert (session.resume().reason, session.ket()) == ("end", "0.707|10> + 0.707|11>")


def test_a_change_in_an_outer_frame_uses_its_names_and_no_modifiers():
    session = Session("gate g q { z q; } qubit[2] q; ctrl @ g q[0], q[1];")
    lines(session, "step_in", "step_in")
    session.execute("x q")
    session.execute("h q[0]", frame=1)
    assert session.stack()[0].call == "ctrl(q[0]) @ g q[1]"
    session.resume()
    assert session.ket() == "0.707|10> - 0.707|11>"


def test_an_error_stops_before_its_statement_which_can_be_mended():
    session = Session("qubit[2] q; int k = 0; k += 2;\nx q[k];")
    stop = session.resume()
    assert (stop.reason, stop.line, session.exit_code) == ("error", 2, 2)
    assert session.resume().reason == "error"
    session.set("k", 1)
    assert (session.resume().reason, session.ket()) == ("end", "|10>")


def test_another_thread_pauses_an_endless_loop():
    under_way = threading.Event()
    limits = Limits(max_iterations=10**9)
    session = Session("qubit q; int n; while (true) { n += 1; x q; }", limits=limits, on_progress=under_way.set)
    pauser = threading.Thread(target=lambda: under_way.wait(30) and session.pause())
    pauser.start()
    assert session.resume().reason == "pause"
    pauser.join()
    position = session.position
    session.step_back()
    assert session.position == position - 1 > 0


def test_a_pause_at_any_sign_of_life_loses_nothing(monkeypatch):
    monkeypatch.setattr("qdebug.session.interruption._INTERVAL", 0)
    text = "qubit[3] q; bit[3] c; for int i in [0:30] { h q; cx q[0], q[1]; c = measure q; } assert-sup q;"
    straight = Session(text)
    straight.resume()
    for period in (7, 23):
        beats = iter(range(10**9))
        session = Session(text)
        session.on_progress = lambda s=session, b=beats, n=period: next(b) % n or s.pause()
        stops = [session.resume().reason]
        while stops[-1] == "pause" and len(stops) < 300:
            stops.append(session.resume().reason)
        session.on_progress = None
        stops += [session.resume().reason] if stops[-1] == "pause" else []
        assert (stops[0], stops[-1], session.ket()) == ("pause", "assertion", straight.ket())


def test_step_in_enters_a_gate_behind_an_if():
    session = Session(corpus_path("cases/reports/if-custom-gate.qasm"))
    depths = []
    while session.step_in().reason != "end":
        depths.append(len(session.stack()))
    assert (max(depths), session.evaluate("out").value) == (2, "111")


def test_the_papers_failures_are_those_of_check():
    path = corpus_path("cases/paper/grover-buggy.qasm")
    session, hits = Session(path), []
    while (stop := session.resume()).reason != "end":
        hits.append(stop.hit)

    def summary(hit):
        return hit.line, hit.stack, hit.message, hit.cone, [cause.message for cause in hit.causes]

    assert list(map(summary, hits)) == list(map(summary, qdebug.check(path).failures))


def test_a_failure_carries_a_repair_unless_the_user_has_changed_the_run():
    session = Session("qreg q[2];\nh q[0];\ncx q[1], q[0];\nassert-eq q { |00> + |11> }")
    assert session.resume().hit.lead.line in (2, 3)
    session.step_back()
    session.execute("z q[0]")
    assert session.resume().hit.lead is None


def test_the_example_in_the_manual():
    manual = Path(__file__).parents[2] / "docs/debugger.md"
    results = doctest.testfile(str(manual), module_relative=False, encoding="utf-8")
    assert results.attempted and not results.failed
