"""What happens round a session: edits, restarts, the project's settings, and the choice of a run."""

import random
from pathlib import Path

import pytest

from qdebug.language.source.text import Source
from qdebug_dap import launching
from qdebug_dap.edits import Revision
from tests.support.dap_client import connected

TELEPORTATION = Path(__file__).parents[2] / "samples/broken/teleportation.qasm"
STEPS = "qubit[2] q;\nh q[0];\ncx q[0], q[1];\nz q[1]; x q[0];\n"


@pytest.fixture
def client():
    with connected() as client:
        yield client


@pytest.fixture
def write(tmp_path):
    def write(text, name="a.qasm"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    return write


def events(client, name):
    return [message for message in client.log if message.get("event") == name]


def test_vs_code_gets_frames_that_it_will_not_select(client, write):
    client.start(write(STEPS), [2], client={"clientID": "vscode"})
    assert (client.line, "endColumn" in client.frames()[0]) == (2, False)


def test_a_restart_that_fails_leaves_the_old_session(client, write):
    client.start(write(STEPS), [2])
    write(STEPS.replace("h q[0];", "h q[0]"))
    client.request("restart")
    assert (client.halt()["reason"], client.line) == ("breakpoint", 2)
    assert "Not restarted" in client.output
    assert (client.move("next")["reason"], client.line) == ("step", 3)
    assert not events(client, "terminated")
    write("\n" + STEPS)
    client.request("restart")
    assert (client.halt()["reason"], client.line) == ("breakpoint", 2)


def test_places_follow_a_saved_edit(client, write):
    path = write(STEPS)
    client.start(path, [2])
    write("// two\ny q;\n" + STEPS.replace("z q[1];", "  z q[1];"))
    added, kept = client.set_breakpoints(path, 2, {"line": 6, "column": 11})
    assert (added["verified"], "restart" in added["message"], kept["line"], kept["column"]) == (False, True, 6, 11)
    places = client.request("breakpointLocations", source={"path": str(path)}, line=6)["breakpoints"]
    assert places == [{"line": 6, "column": 3}, {"line": 6, "column": 11}]
    client.move("next")
    assert client.line == 5
    assert client.move("continue")["hitBreakpointIds"] == [kept["id"]]
    assert [gate["place"]["line"] for gate in client.request("qdebug/snapshot")["circuit"]["gates"]] == [4, 5, 6, 6]
    assert len(events(client, "qdebug/outdated")) == 1


def test_places_follow_unsaved_text_and_a_deleted_statement_is_shown_as_launched(client, write):
    source = {"path": str(write(STEPS))}
    client.start(source["path"], [2])
    client.request("qdebug/edited", source=source, text="\n\n" + STEPS.replace("cx q[0], q[1];\n", ""))
    assert client.line == 4
    client.move("next")
    frame = client.frames()[0]
    shown = client.request("source", sourceReference=frame["source"]["sourceReference"])["content"]
    assert shown.splitlines()[frame["line"] - 1] == "cx q[0], q[1];"
    client.request("qdebug/edited", source=source)
    assert (client.line, client.frames()[0]["source"]["path"]) == (3, source["path"])


@pytest.mark.parametrize("seed", range(20))
def test_each_line_that_is_left_is_found_again(seed):
    chance = random.Random(seed)
    old = [f"rx({k}) q;" for k in range(30)]
    new = [line for line in old if chance.random() < 0.8]
    for k in range(5):
        new.insert(chance.randrange(len(new)), f"// note {k}")
        new.insert(chance.randrange(len(new)), new.pop(chance.randrange(len(new))))
    revision = Revision(Source("a", "\n".join(old)), Source("a", "\r\n".join(new)))
    for line in set(old) & set(new):
        assert revision.line_now(old.index(line) + 1) == new.index(line) + 1
        assert revision.line_launched(new.index(line) + 1) == old.index(line) + 1


@pytest.mark.parametrize(
    ("launch", "chance"), [({}, "1"), ({"inputs": {"t": 0}}, "0"), ({"includeDirs": ["own"]}, "0")]
)
def test_the_project_gives_what_the_launch_leaves_out(client, write, tmp_path, launch, chance):
    write('[tool.qdebug]\ninclude-dir = ["lib"]\ninput = { t = "pi", other = 1 }', "pyproject.toml")
    write("gate turn(t) a { U(t, 0, 0) a; }", "lib/turn.inc")
    write("gate turn(t) a { }", "own/turn.inc")
    path = write('include "turn.inc"; input float t; qubit q; turn(t) q;', "tests/a.qasm")
    client.start(path, stopOnExit=True, cwd=str(tmp_path), **launch)
    assert float(client.evaluate("prob(q)")) == float(chance)


def test_a_failing_run_is_taken_and_announced(client):
    assert client.start(TELEPORTATION)["reason"] == "exception"
    assert "Replaying the outcomes with which the assertion at teleportation.qasm:24 fails" in client.output
    assert client.request("qdebug/snapshot")["replayed"]["line"] == 24


@pytest.mark.parametrize("launch", [{"seed": 0}, {"replayFailure": False}])
def test_a_seed_chooses_the_run(client, launch):
    assert client.start(TELEPORTATION, **launch) is None
    assert "Replaying" not in client.output


def test_a_search_that_nobody_asked_for_gives_up(client, write, monkeypatch):
    monkeypatch.setattr(launching, "_PATIENCE", 0)
    path = write("qubit q; bit b = measure q; for int i in [0:999999] h q; assert-sup q;")
    assert client.start(path, stopOnEntry=True)["reason"] == "entry"
    assert "found no failing run" in client.output


@pytest.mark.parametrize(("line", "stack"), [(1, ["need", "test_b"]), (3, ["test_a"]), (True, ["test_a"])])
def test_a_failure_is_found_in_the_test_that_has_it(client, write, line, stack):
    tests = "def test_a() { qubit q;\nassert-sup q; }\ndef test_b() { qubit r; need(r); }"
    path = write("def need(qubit a) { assert-sup a; }\n" + tests)
    assert client.start(path, replayFailure=line)["reason"] == "exception"
    assert [frame["name"] for frame in client.frames()][: len(stack)] == stack


def test_the_console_explains_a_failure_and_takes_its_repair(client):
    client.start(TELEPORTATION)
    assert "force 1" in client.evaluate("help", "repl")
    assert client.evaluate("why", "repl") == client.request("exceptionInfo", threadId=1)["description"]
    assert "the assertion fails" in client.evaluate("if (!phase_flip) z bob;", "repl")
    assert "no longer fails" in client.evaluate("if (phase_flip) z bob;", "repl")
    assert (client.halt()["reason"], client.line) == ("step", 24)
    snapshot = client.request("qdebug/snapshot")
    assert (snapshot["failure"], snapshot["replayed"]) == (None, None)
    assert events(client, "qdebug/cone")[-1]["body"] == {"files": []}
    assert client.evaluate(":why", "repl") == "Nothing has failed here."


def test_a_variable_named_help_keeps_its_meaning(client, write):
    client.start(write("int help = 7;"), stopOnExit=True)
    assert client.evaluate("help", "repl") == "7"


def test_advice_names_what_an_editor_has(client, write):
    stopped = client.start(write("input float theta;"))
    for text in (stopped["text"], client.output, client.request("exceptionInfo", threadId=1)["description"]):
        assert '{"theta": VALUE}' in text
        assert "--input" not in text
