"""`qdebug debug`, with commands from a pipe and at a terminal."""

import io
import os
import select
import subprocess
import sys
import time
from pathlib import Path

import pytest

from qdebug.cli.terminal.loop import COMMANDS
from tests.support.commands import qdebug

PROGRAM = """OPENQASM 3;
include "stdgates.inc";
gate bell a, b {
  h a;
  cx a, b;
}
qubit[3] q; bit c; int n = 0;
bell q[0], q[2];
c = measure q[0];
for int i in [1:3] { n += i; }
assert-ent q[0], q[2];
"""


@pytest.fixture
def debug(tmp_path, monkeypatch):
    """Gives what each command printed, and all of stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*commands, text=PROGRAM, flags=()):
        Path("p.qasm").write_text(text, "utf-8")
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(commands)))
        ran = qdebug("debug", "p.qasm", *flags)
        assert ran.code == 0, ran.err
        return [part.partition("\n")[2].rstrip("\n") for part in ran.out.split("(qdebug) ")[1:]], ran.err

    return run


def test_gdbs_habits(debug):
    said, errors = debug(
        "b bell", "r", "n", "bt", "up", "p q[0]", "fin", "down", "fin", "rs", "reverse-fin", "rc", "q", "n"
    )
    assert said == [
        "Breakpoint 1 on bell",
        "Breakpoint 1\n#0  bell q[0], q[2] at p.qasm:4\n => 4    h a;",
        " => 5    cx a, b;",
        "#0  bell q[0], q[2] at p.qasm:5\n#1  main at p.qasm:8",
        "#1  main at p.qasm:8\n => 8  bell q[0], q[2];",
        "q[0] = P(1) = 0.5, |+>\n  q[0]: Bloch vector (1, 0, 0)",
        "",
        "#0  bell q[0], q[2] at p.qasm:5\n => 5    cx a, b;",
        "#0  main at p.qasm:9\n => 9  c = measure q[0];",
        "#0  bell q[0], q[2] at p.qasm:5\n => 5    cx a, b;",
        "Breakpoint 1\n => 4    h a;",
        "At the start of the program.\n#0  main at p.qasm:7\n => 7  qubit[3] q; bit c; int n = 0;",
        "",
    ]
    assert "outermost frame" in errors


def test_the_circuit_and_the_bars(debug):
    said, _ = debug("until 9", "circuit", "qubits", "state")
    assert said[1].splitlines() == [
        "          ▼ here",
        "q[0] ─H─●─┊─M── ████···· P(1) = 0.5",
        "        │ ┊",
        "q[1] ───┼─┊──── ········ P(1) = 0",
        "        │ ┊",
        "q[2] ───⊕─┊──── ████···· P(1) = 0.5",
    ]
    assert "q[0]   0.5   █████·····  entangled (purity 0.5) with q[2]" in said[2]
    assert said[3].startswith("0.707|000> + 0.707|101>   (q[2] leftmost, q[0] rightmost)")


def test_why_explains_a_failure_and_going_back_mends_it(debug):
    said, _ = debug("why", "force 1", "c", "why", "rn 8", "p c", "until 11", "call h q[0]", "call cx q[0], q[2]", "c")
    assert said[0].startswith("Nothing has failed")
    assert "assert-ent fails: q[0] is not entangled with q[2]" in said[2]
    assert "on this run, c = 1 (line 9)" in said[3]
    assert said[-1].endswith("The program has ended; assertions: 1 passed.")


def test_breakpoints_with_rules_watches_and_displays(debug):
    said, errors = debug(
        *("watch n if n > 1", "display n * 2", "c", "delete 1", "dprintf 10:22 i is {i}", "tbreak 11", "c"),
        *("b p.qasm:10:22 hit 2", "condition 4 n > 0", "info b", "rc", "set var n = 40", "n"),
    )
    assert said[2].splitlines()[0] == "Breakpoint 1: n changes from 1 to 3"
    assert said[2].endswith("1: n * 2 = 6")
    assert said[6].startswith("i is 3\nBreakpoint 3")
    assert said[9] == "2  at p.qasm:10:22 says i is {i}\n4  at p.qasm:10:22 hit 2 if n > 0"
    assert "{ ▸n += i; }" in said[10]
    assert (said[-1].splitlines()[-1], errors) == ("1: n * 2 = 86", "")


def test_flags_choose_the_test_and_the_failing_path(debug):
    text = "def test_rare() {\nqubit q;\nry(0.01) q;\nbit c = measure q;\nassert-eq q { |0> }\n}\n"
    said, _ = debug("p c", text=text, flags=["--test", "test_rare", "--replay-failure", "-ex", "continue"])
    assert ("assert-eq fails" in said[1], said[2]) == (True, "c = 1")


def test_compare_stops_at_the_divergence(debug):
    pytest.importorskip("cirq")
    text = "qreg q[2];\nh q[0];\ncu3(-0.7, 1.1, 2.3) q[0], q[1];\n"
    said, _ = debug("c", "lanes", "why", text=text, flags=["--compare", "cirq:qasm"])
    assert ("=> 3" in said[0], "diverged at line 3" in said[1], "angle wrapping" in said[2]) == (True, True, True)


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("contineu", "did you mean `continue`"),
        ("re", "could be"),
        ("cx q[0], q[1]", "type `call cx q[0], q[1]`"),
        ("h q[0]", "type `call h q[0]`"),
        ("s q[0]", "type `call s q[0]`"),
        ("p n = 1", "type `call n = 1`"),
        ("break 99", "no line 99"),
        ("next x", "expected a number"),
        ("info", "breakpoints"),
    ],
)
def test_a_mistake_gets_a_hint(debug, command, hint):
    assert hint in debug(command)[1]


@pytest.mark.parametrize("before", ["", "until 5", "continue 9\ncontinue"])
def test_no_command_ends_the_debugger_whatever_its_argument(debug, before):
    names = sorted({command.names[0] for command in COMMANDS.values()} - {"quit"})
    arguments = ["", "0", "3", "99999999999", "q", "q[9]", "²", "bell", "if", "a:1:", "{", "\x1b[2J", "1 1"]
    commands = [line for name in names for argument in arguments for line in ("restart", before, f"{name} {argument}")]
    said, errors = debug(*commands, "p 6 * 7")
    assert said[-1] == "6 * 7 = 42"
    assert "\x1b" not in "".join(said) + errors


def test_help_and_the_manual_cover_every_command(debug):
    (listing,), _ = debug("help")
    manual = (Path(__file__).parents[2] / "docs/debugger.md").read_text("utf-8")
    for name in {command.names[0] for command in COMMANDS.values()}:
        assert f"  {name}" in listing and f"`{name}" in manual


def test_a_wide_program_is_shown_in_part(debug):
    text = "qubit[300] q; h q[0]; for int i in [0:298] { cx q[i], q[i + 1]; }"
    said, _ = debug("goto 300", "circuit", "qubits", text=text)
    assert "q[149]" in said[1] and "284 more qubits" in said[1]
    assert max(map(len, said[1].splitlines())) < 80
    assert "with q[1:149]" in said[2] and "268 more" in said[2]


def test_a_program_with_errors_exits_with_2(tmp_path):
    (tmp_path / "bad.qasm").write_text("qreg q[1]; h r;")
    ran = qdebug("debug", tmp_path / "bad.qasm")
    assert (ran.code, ran.out) == (2, "")
    assert "bad.qasm:1:14" in ran.err


def test_at_a_terminal_completion_history_and_ctrl_c_work(tmp_path):
    pty = pytest.importorskip("pty")
    import signal

    (tmp_path / "p.qasm").write_text("qubit q; int turns;\nwhile (true) { turns += 1; }\n")
    ours, theirs = pty.openpty()
    environment = {**os.environ, "XDG_STATE_HOME": str(tmp_path), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    command = [sys.executable, "-m", "qdebug", "debug", "p.qasm", "--max-iterations", "1G"]

    def wait_for(text):
        seen, deadline = b"", time.monotonic() + 60
        while text.encode() not in seen:
            assert select.select([ours], [], [], max(deadline - time.monotonic(), 0))[0], seen
            seen += os.read(ours, 4096)
        return seen

    def answer(keys, text):
        os.write(ours, keys.encode())
        # The prompt is ready once it has turned bracketed paste on again.
        if b"?2004h" not in wait_for(text).rpartition(text.encode())[2]:
            wait_for("?2004h")

    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        try:
            wait_for("?2004h")
            answer("next\r", "int turns")
            answer("\r", "while")
            os.write(ours, b"print tur\t")
            wait_for("ns")
            answer(" + 7\r", "turns + 7 = 7")
            os.write(ours, b"continue\r")
            wait_for("Ctrl-C pauses")
            process.send_signal(signal.SIGINT)
            answer("", "Paused.")
            os.write(ours, b"\x04")
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert "+print turns + 7" in (tmp_path / "qdebug/history").read_text()
