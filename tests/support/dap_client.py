"""A DAP client for tests. It talks to a real server, and checks every message against the protocol's schema."""

import contextlib
import functools
import json
import os
import queue
import socket
import subprocess
import sys
import threading
from pathlib import Path

from qdebug_dap.server import serve

TIMEOUT = 60
COMMAND = [sys.executable, "-m", "qdebug_dap"]


@functools.cache
def _definitions():
    root = os.environ.get("QDEBUG_CORPUS")
    return (
        json.loads((Path(root) / "corpus/debugAdapterProtocol.json").read_text("utf-8"))["definitions"] if root else {}
    )


@functools.cache
def _validator(name):
    import jsonschema

    assert name in _definitions(), f"the protocol has no {name}"
    return jsonschema.Draft4Validator({"$ref": f"#/definitions/{name}", "definitions": _definitions()})


def validate(message):
    """Against the message's own definition, since the schema's root accepts anything. Custom ones have only a base."""
    if not _definitions():
        return
    name, kind = message.get("event") or message["command"], message["type"].title()
    if kind == "Response" and not message["success"]:
        definition = "ErrorResponse"
    else:
        definition = kind if name.startswith("qdebug/") else name[0].upper() + name[1:] + kind
    _validator(definition).validate(message)


def frame(content):
    data = content if isinstance(content, bytes) else json.dumps(content, ensure_ascii=False).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(data), data)


class Client:
    """`log` has every message received, in order; `event` takes each event once."""

    def __init__(self, incoming, outgoing):
        self.log, self._unread, self._seq = [], [], 0
        self._outgoing, self._arrived = outgoing, queue.SimpleQueue()
        threading.Thread(target=self._read, args=(incoming,), daemon=True).start()

    def _read(self, incoming):
        with contextlib.suppress(OSError, ValueError):
            while header := incoming.readline():
                incoming.readline()
                self._arrived.put(incoming.read(int(header.removeprefix(b"Content-Length: "))))
        self._arrived.put(None)

    def write(self, data):
        self._outgoing.write(data)
        self._outgoing.flush()

    def send(self, command, arguments=None, valid=True):
        self._seq += 1
        message = {"seq": self._seq, "type": "request", "command": command}
        message |= {} if arguments is None else {"arguments": arguments}
        if valid:
            validate(message)
        self.write(frame(message))
        return self._seq

    def take(self, wanted):
        while (found := next(filter(wanted, self._unread), None)) is None:
            content = self._arrived.get(timeout=TIMEOUT)
            assert content is not None, f"the server has gone; its last messages were {self.log[-3:]}"
            message = json.loads(content)
            assert message["seq"] == len(self.log) + 1
            # Helix numbers its requests from 0, which the schema forbids; the answer has to repeat the number.
            validate(message | {"request_seq": 1} if message.get("request_seq") == 0 else message)
            self.log.append(message)
            self._unread.append(message)
        self._unread.remove(found)
        return found

    def response(self, seq):
        return self.take(lambda message: message.get("request_seq") == seq)

    def event(self, *names):
        return self.take(lambda message: message.get("event") in names)

    def request(self, command, **arguments):
        response = self.response(self.send(command, arguments))
        assert response["success"], response["message"]
        return response.get("body")

    def refusal(self, command, **arguments):
        response = self.response(self.send(command, arguments, valid=False))
        assert not response["success"], response
        assert "fault in qdebug" not in response["message"]
        return response["message"]

    def start(self, program, lines=(), client=None, **launch):
        """As an editor does it. Gives the body of the first `stopped`, or None if the program ends."""
        self.request("initialize", adapterID="qdebug", **client or {})
        self.event("initialized")
        self.request("launch", program=str(program), **launch)
        if lines:
            self.set_breakpoints(program, *lines)
        self.request("configurationDone")
        return self.halt()

    def set_breakpoints(self, path, *wanted):
        breakpoints = [{"line": each} if isinstance(each, int) else each for each in wanted]
        return self.request("setBreakpoints", source={"path": str(path)}, breakpoints=breakpoints)["breakpoints"]

    def halt(self):
        return self.event("stopped", "terminated").get("body")

    def move(self, command, **arguments):
        self.request(command, threadId=1, **arguments)
        return self.halt()

    def frames(self):
        return self.request("stackTrace", threadId=1)["stackFrames"]

    @property
    def line(self):
        return self.frames()[0]["line"]

    def children(self, parent, **paging):
        found = self.request("variables", variablesReference=parent["variablesReference"], **paging)["variables"]
        return {variable["name"]: variable for variable in found}

    def scopes(self, frame=0):
        return {each["name"]: each for each in self.request("scopes", frameId=self.frames()[frame]["id"])["scopes"]}

    def scope(self, name, frame=0):
        return self.children(self.scopes(frame)[name])

    def evaluate(self, expression, context="watch", **more):
        return self.request("evaluate", expression=expression, context=context, **more)["result"]

    @property
    def output(self):
        return "".join(message["body"]["output"] for message in self.log if message.get("event") == "output")


@contextlib.contextmanager
def connected():
    """A client of a server on a thread of this process, which saves starting Python for each test."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        server = threading.Thread(target=serve, args=(theirs.makefile("rb"), theirs.makefile("wb")), daemon=True)
        server.start()
        try:
            yield Client(ours.makefile("rb"), ours.makefile("wb"))
        finally:
            ours.shutdown(socket.SHUT_RDWR)
            server.join(TIMEOUT)
        assert not server.is_alive()


@contextlib.contextmanager
def server_process(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, *arguments], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()
