"""Debugging as an editor does it. The client validates every message against the protocol's schema."""

import pytest

from tests.support.dap_client import connected

PROGRAM = """OPENQASM 3;
include "stdgates.inc";
gate bell(t) a, b {
  ry(t) a;
  cx a, b;
}
qubit[3] q; bit[2] c; int n = 0;
bell(pi / 2) q[0], q[1];
c[0] = measure q[0];
x q[2]; n += 1;
assert-ent q[0], q[1];
h q[2];
"""


@pytest.fixture
def program(tmp_path):
    path = tmp_path / "bell π.qasm"
    path.write_text(PROGRAM, "utf-8")
    return path


@pytest.fixture
def client():
    with connected() as client:
        yield client


def test_a_whole_session(client, program):
    assert client.start(program, [8])["reason"] == "breakpoint"
    assert client.move("stepIn")["reason"] == "step"
    assert [(each["name"], each["line"]) for each in client.frames()] == [("bell", 4), ("main", 8)]
    assert float(client.scope("Locals")["t"]["value"]) == pytest.approx(1.5707963)
    client.move("stepOut")
    details = {name: each["value"] for name, each in client.children(client.scope("Qubits")["q[0]"]).items()}
    assert details == {"P(1)": "0.5", "Bloch vector": "(0, 0, 0)", "purity": "0.5", "entangled with": "q[1]"}
    client.move("next")
    outcome = client.evaluate("c[0]")
    client.move("stepBack")
    assert (client.line, client.scope("State")["ket"]["value"]) == (9, "0.707|000> + 0.707|011>")
    assert client.move("continue")["reason"] == "exception"
    assert (client.line, client.evaluate("c[0]")) == (11, outcome)
    info = client.request("exceptionInfo", threadId=1)
    assert info["exceptionId"] == "assert-ent"
    assert "after it is measured at line 9" in info["description"]
    assert "fails with probability" not in info["description"]
    assert "assert-ent" not in info["description"], "the editor shows the line already"
    assert (client.move("reverseContinue")["reason"], client.line) == ("breakpoint", 8)
    client.move("continue")
    assert client.move("continue") is None
    assert client.event("exited")["body"] == {"exitCode": 1}


def test_the_order_of_messages(client, program):
    client.start(program, stopOnEntry=True)
    client.move("next")
    names = [message.get("event") or message["command"] for message in client.log]
    assert names == ["initialize", "initialized", "launch", "configurationDone", "thread", "stopped", "next", "stopped"]


def test_breakpoints_and_configuration_may_come_before_launch(client, program):
    client.request("initialize", adapterID="qdebug")
    (pending,) = client.set_breakpoints(program, 3)
    client.request("configurationDone")
    client.request("launch", program=str(program))
    bound = client.event("breakpoint")["body"]["breakpoint"]
    assert (pending["verified"], bound["verified"], bound["line"]) == (False, True, 4)
    assert client.halt()["hitBreakpointIds"] == [pending["id"]]


def test_lines_from_0_uris_and_utf16_columns(client, tmp_path):
    path = tmp_path / "a b.qasm"
    path.write_text("qreg q[1];\n/* 😀😀😀😀😀😀 */ h q; x q; z q;\n", "utf-8")
    client.request("initialize", adapterID="x", linesStartAt1=False, columnsStartAt1=False, pathFormat="uri")
    client.request("launch", program=path.as_uri())
    places = client.request("breakpointLocations", source={"path": path.as_uri()}, line=1)["breakpoints"]
    assert [each["column"] for each in places] == [19, 24, 29]
    client.set_breakpoints(path.as_uri(), {"line": 1, "column": 24})
    client.request("configurationDone")
    client.halt()
    top = client.frames()[0]
    assert (top["source"]["path"], top["line"], top["column"], top["endColumn"]) == (path.as_uri(), 1, 24, 28)


def test_conditions_hit_counts_and_log_points(client, tmp_path):
    path = tmp_path / "loop.qasm"
    path.write_text("qubit q;\nfor int i in [1:9] {\nx q;\nz q;\nh q;\n}")
    wanted = [{"line": 3, "condition": "i == 4"}, {"line": 4, "hitCondition": "6"}, {"line": 5, "logMessage": "i={i}"}]
    client.start(path, wanted)
    assert (client.evaluate("i"), client.output) == ("4", "i=1\ni=2\ni=3\n")
    client.move("continue")
    assert (client.evaluate("i"), client.line) == ("6", 4)
    (refused,) = client.set_breakpoints(path, {"line": 3, "condition": "i =="})
    assert not refused["verified"] and refused["message"]
    assert client.move("continue") is None


def test_function_and_data_breakpoints(client, program):
    client.start(program, stopOnEntry=True)
    found = client.request("setFunctionBreakpoints", breakpoints=[{"name": "bell"}, {"name": "bel"}])["breakpoints"]
    assert [each["verified"] for each in found] == [True, False]
    assert client.move("continue")["reason"] == "function breakpoint"
    scopes = client.scopes()
    ids = [
        client.request("dataBreakpointInfo", variablesReference=scopes[scope]["variablesReference"], name=name)[
            "dataId"
        ]
        for scope, name in (("Qubits", "q[2]"), ("Classical", "n"), ("State", "ket"))
    ]
    assert ids[2] is None
    client.request("setDataBreakpoints", breakpoints=[{"dataId": each} for each in ids[:2]])
    stops = [client.move(command) for command in ("continue", "continue", "reverseContinue")]
    assert {stop["reason"] for stop in stops} == {"data breakpoint"}
    assert ["q[2]" in stop["text"] for stop in stops] == [True, False, False]
    assert client.evaluate("n") == "0"


def test_the_assertion_filter_can_be_turned_off(client, program):
    client.start(program, stopOnEntry=True)
    client.request("setExceptionBreakpoints", filters=[])
    assert client.move("continue") is None
    assert "assert-ent fails" in client.output


def test_without_debugging_nothing_stops(client, program):
    assert client.start(program, [8], noDebug=True, stopOnEntry=True) is None


def test_the_end_can_be_looked_at_and_left_backwards(client, program):
    client.start(program, stopOnExit=True)
    assert client.move("continue")["description"] == "End of the program"
    assert client.evaluate("prob(q[2])") == "0.5"
    client.move("stepBack")
    assert client.line == 12
    assert client.move("next")["reason"] == "step"
    assert client.move("next") is None


def test_a_launch_takes_noise_and_the_console_forces_an_error(client, tmp_path):
    (path := tmp_path / "idle.qasm").write_text("qubit q;\nid q;\nid q;\n")
    client.start(path, [2], noise={"error_rate_1q": 1e-9})
    assert "can give X" in client.evaluate("force X q", "repl")
    client.move("next")
    assert client.evaluate("q", "hover") == "P(1) = 1, |1>"


def test_the_console_changes_the_run_and_watches_do_not(client, program):
    client.start(program, [9], client={"supportsInvalidatedEvent": True})
    assert "debug console" in client.refusal("evaluate", expression="x q[2]", context="hover")
    client.evaluate("x q[2]", "repl")
    client.event("invalidated")
    assert client.evaluate("q[2]", "hover") == "P(1) = 1, |1>"
    assert client.evaluate("assert-ent q[0], q[1]") == "pass"
    client.evaluate("force 1", "repl")
    client.move("next")
    assert client.scope("Classical")["c"]["value"] == "01 (1)"
    client.evaluate(":back", "repl")
    client.halt()
    client.request("qdebug/force", outcome=0)
    client.move("next")
    assert client.evaluate("c[0]") == "0"


def test_setting_values(client, program):
    client.start(program, [4])
    bits = client.scope("Classical")["c"]["variablesReference"]
    assert client.request("setVariable", variablesReference=bits, name="c[1]", value="1")["value"] == "1"
    assert client.request("setExpression", expression="n", value="int(t) + 6", frameId=1)["value"] == "7"
    assert [each["value"] for each in client.scope("Classical").values()] == ["10 (2)", "7"]
    assert "cannot be changed" in client.refusal("setExpression", expression="t", value="1")


def test_a_reference_shows_what_was_changed_at_this_stop(client, program):
    client.start(program, [9])
    bits, qubit = client.scope("Classical")["c"], client.scope("Qubits")["q[2]"]
    client.request("setVariable", variablesReference=bits["variablesReference"], name="c[1]", value="1")
    client.evaluate("x q[2]", "repl")
    assert (client.children(bits)["c[1]"]["value"], client.children(qubit)["P(1)"]["value"]) == ("1", "1")


def test_without_a_frame_a_name_is_the_global_one(client, tmp_path):
    path = tmp_path / "shadow.qasm"
    path.write_text("OPENQASM 3; int n = 1; qubit q;\ndef f(int n, int k) {\nn += k;\n}\nf(20, 300);")
    client.start(path, [3])
    assert [client.evaluate("n"), client.evaluate("n", frameId=1), client.evaluate("k")] == ["1", "20", "300"]
    assert client.request("dataBreakpointInfo", name="n")["description"] == "n"
    client.request("setExpression", expression="n", value="2")
    assert [client.evaluate("n", frameId=frame) for frame in (1, 2)] == ["20", "2"]


@pytest.mark.parametrize(("command", "lines"), [("next", [8, 9, 10, 11]), ("stepIn", [8, 4, 5, 9])])
def test_steps_by_whole_lines(client, program, command, lines):
    client.start(program, stopOnEntry=True)
    assert [client.move(command, granularity="line") and client.line for _ in lines] == lines


@pytest.mark.parametrize("asked", [True, False])
def test_types_are_for_clients_that_ask_for_them(client, program, asked):
    client.start(program, [9], client={"supportsVariableType": asked})
    assert client.scope("Classical")["c"].get("type") == ("bit[2]" if asked else None)


def test_completions_follow_the_frame(client, program):
    client.start(program, [4])

    def labels(text, frame):
        found = client.request("completions", text=text, column=len(text) + 1, frameId=frame)["targets"]
        return {each["label"] for each in found}

    assert labels("cx a, b", 1) - labels("cx a, b", 2) == {"b"}
    assert labels("assert-e", 1) == {"assert-ent", "assert-eq"}


def test_restarting_a_frame_and_the_program(client, program):
    client.start(program, [5])
    assert (client.move("restartFrame", frameId=1)["reason"], client.line) == ("restart", 4)
    program.write_text(PROGRAM.replace("pi / 2", "pi"), "utf-8")
    client.request("restart")
    client.halt()
    assert (client.line, client.evaluate("prob(a)")) == (5, "1.0")


def test_disassembly_is_the_flattened_gates(client, program):
    client.start(program, [5])
    here = client.frames()[0]["instructionPointerReference"]
    found = client.request("disassemble", memoryReference=here, instructionOffset=-6, instructionCount=30)[
        "instructions"
    ]
    assert len(found) == 30
    assert [each["instruction"].strip() for each in found[4:8]] == [
        "call bell",
        "ry(1.5708) q[0]",
        "ctrl @ x q[0], q[1]",
        "measure q[0] -> c[0]",
    ]
    assert (found[6]["address"], found[6]["line"]) == (here, 5)
    assert found[0]["presentationHint"] == found[-1]["presentationHint"] == "invalid"


def test_the_snapshot_the_cone_and_going_to_a_gate(client, program):
    client.start(program)
    assert client.event("qdebug/cone")["body"]["files"][0]["lines"] == [3, 4, 5, 7, 8, 9]
    snapshot = client.request("qdebug/snapshot")
    gates = snapshot["circuit"]["gates"]
    assert [(each["name"], each["done"], each["inCone"]) for each in gates] == [
        *[(name, True, True) for name in ("ry", "x", "measure")],
        ("x", True, False),
        ("h", False, False),
    ]
    assert snapshot["state"]["amplitudes"][0]["bits"] == f"1{gates[2]['outcome']}{gates[2]['outcome']}"
    assert client.move("qdebug/goTo", id=gates[1]["id"], after=True)["reason"] == "goto"
    assert client.event("qdebug/cone")["body"] == {"files": []}
    snapshot = client.request("qdebug/snapshot", qubitStart=1, qubitCount=1)
    assert snapshot["interactions"]["edges"] == [{"a": 0, "b": 1, "gates": 1}]
    assert [(each["name"], each["purity"]) for each in snapshot["qubits"]["items"]] == [("q[1]", 0.5)]
    client.move("qdebug/stepBackIn")
    assert client.line == 5
    client.move("qdebug/stepBackOut")
    assert client.line == 8


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_launch_replays_the_path_on_which_check_fails(client, tmp_path, seed):
    path = tmp_path / "rare.qasm"
    path.write_text("input float t; qubit q; ry(t) q; bit c = measure q;\nassert-eq q { |0> }")
    assert client.start(path, replayFailure=True, seed=seed, inputs={"t": "pi / 100"})["reason"] == "exception"


def test_text_that_is_not_on_disk_is_served_by_reference(client):
    text = "qreg q[1];\nh q;\nx q;"
    client.start("circuit.qasm", source=text, stopOnEntry=True)
    source = client.frames()[0]["source"]
    assert client.request("source", sourceReference=source["sourceReference"])["content"] == text
    client.request("setBreakpoints", source=source, breakpoints=[{"line": 3}])
    client.move("continue")
    assert (client.line, client.request("loadedSources")["sources"]) == (3, [source])


def test_500_qubits_come_in_bounded_pieces(client, tmp_path):
    path = tmp_path / "ghz.qasm"
    path.write_text("qubit[500] q; h q[0]; for int i in [0:498] { cx q[i], q[i + 1]; }")
    client.start(path, stopOnExit=True)
    qubits = client.scopes()["Qubits"]
    assert list(client.children(qubits))[-1] == "q[384] … q[499]"
    assert list(client.children(qubits, filter="indexed", start=498, count=100)) == ["q[498]", "q[499]"]
    node = client.scope("State")["amplitudes"]
    assert "indexedVariables" not in node
    for _ in range(3):
        listed = list(client.children(node).values())
        assert 1 < len(listed) <= 128
        node = listed[-1]
    snapshot = client.request("qdebug/snapshot")
    assert len(str(snapshot)) < 100_000
    assert [each["bits"] for each in snapshot["state"]["amplitudes"]] == ["0" * 500, "1" * 500]


def test_a_view_beyond_the_engine_says_so(client, tmp_path):
    path = tmp_path / "wide.qasm"
    path.write_text("qubit[24] q; rx(0.4) q; for int i in [0:22] { cx q[i], q[i + 1]; }")
    client.start(path, stopOnExit=True, engine="dense", limits={"maxMemory": 1 << 18})
    state = client.scope("State")
    assert state["ket"]["value"].startswith("unavailable")
    assert list(client.children(state["amplitudes"], start=0, count=4)) == ["unavailable"]
    snapshot = client.request("qdebug/snapshot")
    assert snapshot["state"]["unavailable"] and snapshot["qubits"]["items"][0]["probability"] > 0
    assert "`maxMemory` in the launch configuration" in snapshot["qubits"]["items"][-1]["unavailable"]
    assert "`maxMemory` in the launch configuration" in client.request("evaluate", expression="q")["result"]


def test_a_launch_debugs_one_test(client, tmp_path):
    path = tmp_path / "suite.qasm"
    path.write_text("qubit g; x g;\ndef test_a() {\nqubit q;\nassert-sup q;\n}\ndef test_b() {\nqubit r;\nh r;\n}")
    assert "did you mean `test_a`" in client.refusal("launch", program=str(path), test="test_aa")
    client.event("terminated")
    client.start(path, test="test_b", stopOnEntry=True)
    assert (client.frames()[0]["name"], client.line) == ("test_b", 7)
    client.move("next")
    client.move("next")
    assert client.scope("State")["ket"]["value"] == "0.707|00> + 0.707|10>"
    assert client.move("continue") is None
    assert client.event("exited")["body"] == {"exitCode": 0}


def test_lanes_have_scopes_and_stop_at_a_divergence(client, tmp_path):
    pytest.importorskip("cirq")
    path = tmp_path / "wrapped.qasm"
    path.write_text("qreg q[2];\nh q[0];\ncu3(-0.7, 1.1, 2.3) q[0], q[1];\nx q[1];\n")
    assert client.start(path, compare=["cirq", "cirq:qasm"])["reason"] == "exception"
    assert (client.line, client.request("exceptionInfo", threadId=1)["exceptionId"]) == (3, "divergence")
    assert [client.scope(lane)["status"]["value"] for lane in ("cirq", "cirq:qasm")] == ["agree", "diverged at line 3"]
    own, native, imported = client.request("qdebug/snapshot")["lanes"]["items"]
    assert own["ket"] == native["ket"] != imported["ket"]
    client.move("stepBack")
    assert client.scope("cirq:qasm")["status"]["value"] == "agree"


def test_a_python_script_is_stepped_by_its_own_lines(client, tmp_path):
    pytest.importorskip("qiskit")
    path = tmp_path / "make.py"
    path.write_text("from qiskit import QuantumCircuit\nqc = QuantumCircuit(2)\nqc.h(0)\nqc.cx(0, 1)\n")
    client.start(path, [4])
    assert (client.frames()[0]["source"]["path"], client.line, client.evaluate("prob(q[0])")) == (str(path), 4, "0.5")


def test_the_user_chooses_among_a_script_s_circuits_and_sees_its_frames_and_output(client, tmp_path):
    pytest.importorskip("qiskit")
    path = tmp_path / "make.py"
    path.write_text(
        "from qiskit import QuantumCircuit\n"
        "def main():\n"
        "    for n in (1, 2):\n"
        "        qc = QuantumCircuit(n)\n"
        "        qc.h(n - 1)\n"
        "    print('built')\n"
        "main()\n"
    )
    client.request("initialize", adapterID="qdebug")
    client.request("launch", program=str(path), offersChoice=True)
    client.set_breakpoints(path, 5)
    client.request("configurationDone")
    assert client.event("output")["body"] == {"category": "stdout", "output": "built\n"}
    assert client.event("qdebug/choice")["body"]["circuits"][1] == {
        "name": "2",
        "description": "made at line 4 with n = 2",
    }
    client.request("qdebug/choose", name="2")
    client.halt()
    assert [(frame["name"], frame["line"]) for frame in client.frames()] == [("main", 5), ("<module>", 7)]
    assert client.scope("Locals")["n"]["value"] == "2"
