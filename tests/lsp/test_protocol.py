"""The order of messages, and clients that declare few capabilities. These talk plain JSON to a real server."""

import json
import subprocess
import threading
from itertools import count

import pytest

from tests.support.dap_client import frame
from tests.support.editor import SERVER, SETTINGS

DOCUMENT = {"textDocument": {"uri": "untitled:a"}}
TEXT = """OPENQASM 3; const int n = 2;
def f(qubit a) { int k; }
qubit[n] q;
cx q[0], q[1];
rx(n) q[0];
assert-ent q;
"""


class Wire:
    def __init__(self, process):
        self.process, self._numbers = process, count(1)

    def send(self, **message):
        self.process.stdin.write(frame({"jsonrpc": "2.0", **message}))
        self.process.stdin.flush()

    def take(self, wanted):
        while True:
            length = 0
            while header := self.process.stdout.readline().strip():
                length = int(header.split()[1]) if header.startswith(b"Content-Length") else length
            if wanted(message := json.loads(self.process.stdout.read(length))):
                return message

    def ask(self, method, params=None):
        self.send(id=(number := next(self._numbers)), method=method, params=params)
        return self.take(lambda message: message.get("id") == number and "method" not in message)

    def start(self, text=TEXT, **capabilities):
        assert "result" in self.ask("initialize", {"capabilities": capabilities, "initializationOptions": SETTINGS})
        self.send(method="initialized", params={})
        document = {**DOCUMENT["textDocument"], "languageId": "openqasm", "version": 1, "text": text}
        self.send(method="textDocument/didOpen", params={"textDocument": document})

    def at(self, feature, line, character):
        position = {"line": line, "character": character}
        return self.ask(f"textDocument/{feature}", {**DOCUMENT, "position": position})["result"]


@pytest.fixture
def wire():
    with subprocess.Popen(SERVER, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        # An answer that never comes must fail the test, not hang it.
        alarm = threading.Timer(60, process.kill)
        alarm.start()
        yield Wire(process)
        alarm.cancel()
        process.kill()


def test_every_request_is_answered_whenever_it_comes(wire):
    symbols = "textDocument/documentSymbol"
    assert wire.ask(symbols, DOCUMENT)["error"]["code"] == -32002
    wire.start()
    assert wire.ask("initialize", {"capabilities": {}})["error"]["code"] == -32600
    assert wire.ask("textDocument/hover", DOCUMENT)["error"]["code"] == -32602
    assert wire.ask("$/unknown", {})["error"]["code"] == -32601
    assert wire.ask(symbols, DOCUMENT)["result"]
    assert wire.ask("shutdown")["result"] is None
    assert wire.ask(symbols, DOCUMENT)["error"]["code"] == -32600
    wire.send(method="exit")
    assert wire.process.wait() == 0


def test_a_plain_client_gets_only_the_forms_that_every_client_knows(wire):
    wire.start()
    symbols = wire.ask("textDocument/documentSymbol", DOCUMENT)["result"]
    assert [(each["name"], each.get("containerName"), each["location"]["uri"]) for each in symbols] == [
        (name, "f" if name == "k" else None, "untitled:a") for name in "nfkq"
    ]
    (signature,) = wire.at("signatureHelp", 4, 3)["signatures"]
    assert [each["label"] for each in signature["parameters"]] == ["theta", "qubit"]
    assert max(each["kind"] for each in wire.at("completion", 4, 3)["items"]) <= 18
    hover = wire.at("hover", 3, 0)["contents"]
    assert (hover["kind"], hover["value"][:3], set(hover["value"]) & set("`*\\")) == ("plaintext", "cx ", set())


def test_causes_are_in_the_message_where_related_information_is_not_shown(wire):
    wire.start()
    published = wire.take(lambda message: "assert-ent" in str(message.get("params", {}).get("diagnostics")))
    (failure,) = [each for each in published["params"]["diagnostics"] if each["code"] == "assert-ent"]
    assert "\nline 4: never acts" in failure["message"]


def test_a_client_that_takes_only_commands_gets_no_edits(wire):
    wire.start("qubit q; hh q;", textDocument={"codeAction": {}})
    extent = dict.fromkeys(("start", "end"), {"line": 0, "character": 10})  # noqa: RUF024
    asked = {**DOCUMENT, "range": extent, "context": {"diagnostics": []}}
    assert wire.ask("textDocument/codeAction", asked)["result"] == []


def test_a_setting_that_is_removed_returns_to_its_default(wire):
    def lenses_after(settings):
        question = wire.take(lambda message: message.get("method") == "workspace/configuration")
        wire.send(id=question["id"], result=[settings])
        wire.take(lambda message: message.get("method") == "workspace/codeLens/refresh")
        return wire.ask("textDocument/codeLens", DOCUMENT)["result"]

    wire.start(workspace={"configuration": True, "codeLens": {"refreshSupport": True}})
    assert not lenses_after({"codeLens": False})
    wire.send(method="workspace/didChangeConfiguration", params={"settings": None})
    assert lenses_after(None)
