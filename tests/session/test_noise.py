"""Errors in the debugger."""

import pytest
import stim

from qdebug import Session
from qdebug.language.source.diagnostics import InputError

CODE = """qubit[3] d; qubit[2] a; bit[2] s;
x d;
cx d[0], a[0]; cx d[1], a[0]; cx d[1], a[1]; cx d[2], a[1];
s = measure a;
if (s == 3) x d[1];
assert-eq d { |111> }
"""
RARE = {"error_rate_1q": 1e-9}


def test_a_forced_error_is_shown_decoded_and_replayed():
    said = []
    session = Session(CODE, noise=RARE, on_output=said.append)
    while session.stop.line == 1:
        session.step_over()
    session.force("X", "d[1]")
    assert (session.resume().reason, session.evaluate("s").value) == ("end", "11")
    assert [output.text for output in said] == ["noise at line 2: X on d[1]"]
    assert [each.label for each in session.circuit().instructions if each.name == "error"] == ["X error"]
    session.resume_back()
    assert session.errors == []
    session.resume()
    assert ([each.text for each in session.errors], session.evaluate("s").value) == (["X on d[1]"], "11")


def test_a_failure_names_the_errors_of_its_run():
    session = Session(CODE, noise={"error_rate_1q": 0.02})
    assert session.replay_failure().line == 6
    hit = session.resume().hit
    assert hit.notes[0].startswith("noise on this run: ")
    assert "(line 2)" in hit.notes[0]


def test_damping_can_be_forced_and_undone():
    session = Session("qubit q; h q;\n#pragma braket noise amplitude_damping(0.36) q\nid q;")
    session.step_over()
    session.force("K1", "q")
    session.resume()
    assert session.evaluate("prob(q)").value == pytest.approx(0)
    while session.stop.line != 2:
        session.step_back()
    session.force("K0", "q")
    session.resume()
    assert session.evaluate("prob(q)").value == pytest.approx(0.64 / 1.64)


def test_an_error_in_a_stim_memory_fires_its_detectors(tmp_path):
    circuit = stim.Circuit.generated(
        "repetition_code:memory", distance=3, rounds=2, before_round_data_depolarization=1e-9
    )
    circuit.to_file(path := tmp_path / "memory.stim")
    session = Session(path, noise="own")
    session.force("X", "q[2]")
    session.stop_on = ()
    session.resume()
    assert session.verdicts == ["fail", "fail", *["pass"] * 5]


def test_counts_are_judged_over_all_noisy_runs():
    text = 'qubit q; bit c = measure q; assert-counts c { "0": 0.9, "1": 0.1 }'
    assert Session(text, noise={"error_rate_measurement": 0.1}).resume().reason == "end"


def test_without_noise_there_is_no_error_to_force():
    session = Session("qubit q; h q;")
    session.step_over()
    with pytest.raises(InputError, match="no noise"):
        session.force("X", "q")
