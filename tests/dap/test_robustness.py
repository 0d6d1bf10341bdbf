"""Bad requests, bad programs, long runs and clients that go away."""

import signal
import socket
import sys

import pytest

from qdebug_dap.server import HANDLERS
from tests.support.dap_client import TIMEOUT, Client, connected, frame, server_process

ENDLESS = "qubit q; int n;\nwhile (true) {\nn += 1;\nh q;\n}\n"


@pytest.fixture
def client():
    with connected() as client:
        yield client


@pytest.fixture
def endless(tmp_path):
    path = tmp_path / "endless.qasm"
    path.write_text(ENDLESS)
    return path


def set_running(client, path, **capabilities):
    client.start(path, stopOnEntry=True, client=capabilities)
    client.request("continue", threadId=1)


def test_pause_interrupts_an_endless_loop(client, endless):
    set_running(client, endless)
    assert client.request("threads")["threads"]
    assert client.move("pause")["reason"] == "pause"
    turns = int(client.evaluate("n"))
    client.set_breakpoints(endless, 3)
    client.move("reverseContinue")
    client.move("reverseContinue")
    assert 0 < turns - int(client.evaluate("n")) <= 2


def test_a_breakpoint_set_while_running_stops_the_run(client, endless):
    set_running(client, endless)
    client.set_breakpoints(endless, 4)
    assert (client.halt()["reason"], client.line) == ("breakpoint", 4)


def test_a_long_run_shows_progress_and_can_be_cancelled(client, endless):
    set_running(client, endless, supportsProgressReporting=True)
    progress = client.event("progressStart")["body"]["progressId"]
    assert client.refusal("stackTrace", threadId=1) == "notStopped"
    client.request("cancel", progressId=progress)
    assert client.halt()["reason"] == "pause"
    assert client.event("progressEnd")["body"]["progressId"] == progress


def test_a_cancelled_request_is_answered(client, tmp_path):
    path = tmp_path / "spin.qasm"
    path.write_text("def spin() { while (true) { } } qubit q;")
    client.start(path, stopOnEntry=True)
    slow = client.send("evaluate", {"expression": "spin()", "context": "repl"})
    queued = client.send("evaluate", {"expression": "1"})
    client.send("cancel", {"requestId": queued})
    client.send("cancel", {"requestId": slow})
    assert [client.response(each)["message"] for each in (slow, queued)] == ["cancelled"] * 2
    assert client.move("next")["reason"] == "step"


def test_a_program_with_errors_fails_the_launch(client, tmp_path):
    path = tmp_path / "bad.qasm"
    path.write_text("qreg q[1];\nh q[0]\nx q[0] {;")
    client.request("initialize", adapterID="qdebug")
    assert "bad.qasm:2" in client.refusal("launch", program=str(path))
    client.event("terminated")
    assert "h q[0]" in client.output
    client.request("disconnect")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"program": None}, "`program` is missing"),
        ({"program": "no such.qasm"}, "there is no file"),
        ({"seed": "7"}, "`seed` must be a whole number"),
        ({"engine": "dens"}, "did you mean `dense`"),
        ({"inputs": {"theta": 1}}, "no input `theta`"),
        ({"limits": {"maxMemmory": 1}}, "did you mean `maxMemory`"),
        ({"stopOnEntry": "yes"}, "true or false"),
    ],
)
def test_wrong_launch_arguments(client, endless, arguments, problem):
    assert problem in client.refusal("launch", **{"program": str(endless), **arguments})


def test_an_error_while_running_stops_and_then_ends(client, tmp_path):
    path = tmp_path / "index.qasm"
    path.write_text("qubit[2] q;\nfor int i in [0:1] {\nint k = i; k *= 2; x q[k];\n}")
    assert client.start(path)["reason"] == "exception"
    assert (client.line, client.evaluate("k")) == (3, "2")
    assert "x q[k]" in client.request("exceptionInfo", threadId=1)["description"]
    assert client.move("continue") is None
    assert client.event("exited")["body"] == {"exitCode": 2}


def test_malformed_and_unknown_requests_leave_the_session_alive(client, endless):
    client.start(endless, [4])
    for content in (b"{", b"[1]", b"\xff\xfe", b"", b"[" * 100_000, {"type": "request", "command": "next"}):
        client.write(frame(content))
    assert "did you mean `stepBack`" in client.refusal("stepback")
    assert "expired" in client.refusal("variables", variablesReference=12345)
    assert "no frame" in client.refusal("scopes", frameId=9)
    assert not client.response(client.send("next", [1], valid=False))["success"]
    assert client.output.count("is no request") == 6
    assert client.evaluate("n") == "1"


@pytest.mark.parametrize("launched", [False, True])
def test_no_arguments_of_any_request_reach_a_fault(client, tmp_path, launched):
    path = tmp_path / "small.qasm"
    path.write_text("qubit[2] q; int n; h q; x q; z q;")
    if launched:
        client.start(path, stopOnEntry=True)
    fields = "source line breakpoints name value expression text column frameId variablesReference memoryReference id"
    for command in sorted(HANDLERS.keys() - {"disconnect", "initialize"}):
        for value in (None, -1, 2**70, "", "q\0", [{}], {"path": 3}, 1.5):
            arguments = dict.fromkeys([*fields.split(), "outcome", "sourceReference", "program"], value)
            client.response(client.send(command, arguments, valid=False))
    assert "fault in qdebug" not in str(client.log)


def test_references_expire_on_resume(client, endless):
    client.start(endless, [4])
    stale = client.scopes()["Classical"]["variablesReference"]
    client.move("next")
    client.scopes()
    assert "expired" in client.refusal("variables", variablesReference=stale)


def test_helix_sends_seq_0_and_null_arguments(client, endless):
    client.write(frame({"seq": 0, "type": "request", "command": "initialize", "arguments": {"adapterID": "x"}}))
    assert client.response(0)["body"]["supportsStepBack"]
    client.request("launch", program=str(endless), stopOnEntry=True)
    client.write(frame({"seq": 77, "type": "request", "command": "configurationDone", "arguments": None}))
    assert client.halt()["reason"] == "entry"


def test_the_process_ends_when_its_client_vanishes_in_mid_run(endless):
    with server_process() as process:
        set_running(Client(process.stdout, process.stdin), endless)
        process.stdin.close()
        assert (process.wait(TIMEOUT), process.stderr.read()) == (0, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="there is no SIGINT to send")
def test_sigint_is_a_clean_end_as_neovim_expects():
    with server_process() as process:
        Client(process.stdout, process.stdin).request("initialize", adapterID="nvim-dap")
        process.send_signal(signal.SIGINT)
        assert (process.wait(TIMEOUT), process.stderr.read()) == (0, b"")


def test_the_process_ends_on_a_stream_that_is_not_dap():
    with server_process() as process:
        process.stdin.write(b"hello\r\n")
        process.stdin.flush()
        assert process.wait(TIMEOUT) == 2
        assert process.stderr.read().startswith(b"qdebug-dap: expected a Content-Length header")


def test_a_loopback_port_and_disconnecting_in_mid_run(endless):
    with server_process("--port", "0") as process:
        host, port = process.stderr.readline().decode().split()[-1].split(":")
        assert host == "127.0.0.1"
        with socket.create_connection((host, int(port))) as connection:
            client = Client(connection.makefile("rb"), connection.makefile("wb"))
            set_running(client, endless)
            client.request("disconnect")
            assert (process.wait(TIMEOUT), process.stderr.read()) == (0, b"")
