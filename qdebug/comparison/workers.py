"""SDKs run in worker processes, so that one that crashes or hangs takes nothing else with it."""

from __future__ import annotations

import atexit
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np

from qdebug.comparison.vectors import Vector

# The code of a small circuit, and the qubits of the state that it acts on.
Job = tuple[str, Sequence[int]]
_Message = tuple[dict[str, Any], bytes]
_START_SECONDS = 180.0
_MESSAGE_LENGTH = 300


@dataclass(frozen=True, slots=True)
class Refusal:
    """`unsupported`: the SDK would not build the gate. `crash`: its simulator raised or died. `hang`: no answer."""

    kind: Literal["unsupported", "crash", "hang"]
    message: str


class _Process:
    def __init__(self, python: str) -> None:
        variables = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
        # Another environment must not see this one's packages. -P keeps our own folders off the path.
        flag = "-P" if python == sys.executable else "-I"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.popen = subprocess.Popen(
            [python, flag, str(Path(__file__).with_name("worker_main.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=variables,
        )
        self.requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.answers: queue.SimpleQueue[_Message | None] = queue.SimpleQueue()
        self.loaded: set[tuple[str, ...]] = set()
        # Both pipes can block for good, so each has a thread, and only the wait for an answer has a timeout.
        threading.Thread(target=self._write, args=(self.popen.stdin,), daemon=True).start()
        threading.Thread(target=self._read, args=(self.popen.stdout,), daemon=True).start()

    def _write(self, stream: IO[bytes]) -> None:
        with suppress(OSError), stream:
            while (data := self.requests.get()) is not None:
                stream.write(data)
                stream.flush()

    def _read(self, stream: IO[bytes]) -> None:
        with suppress(OSError), stream:
            for line in stream:
                if line.startswith(b"{") and line.endswith(b"}\n"):
                    fields = json.loads(line)
                    if len(payload := stream.read(fields["size"])) == fields["size"]:
                        self.answers.put((fields, payload))
        self.answers.put(None)

    def cause_of_death(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(5)
        code = self.popen.returncode or 0
        how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"ended with code {code}"
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"its process {how}", *last_words])

    def stop(self) -> None:
        self.requests.put(None)
        self.popen.kill()
        self.popen.wait()
        self._log.close()


class Worker:
    """Started on first use, and again after a crash. Any thread may use it; requests take turns."""

    def __init__(self, python: str) -> None:
        self.python = python
        self._process: _Process | None = None
        self._turn = threading.RLock()

    def version(self, steppers: tuple[str, ...], distribution: str) -> str | Refusal:
        """Imports the SDK, and gives the version of one of its distributions."""
        with self._turn:
            try:
                process = self._send({"steppers": steppers, "distribution": distribution, "jobs": []})
            except OSError as error:
                return Refusal("crash", f"its process cannot be started: {error.strerror}")
            answer = self._receive(process, _START_SECONDS)
            if isinstance(answer, Refusal):
                return answer
            process.loaded.add(steppers)
            return str(answer[0]["version"])

    def run(
        self, steppers: tuple[str, ...], state: Vector, jobs: Sequence[Job], timeout: float
    ) -> tuple[list[Vector], Refusal | None]:
        """The state after each job, up to the one that is refused. Each job has `timeout` seconds."""
        states: list[Vector] = []
        with self._turn:
            if self._process is None or steppers not in self._process.loaded:
                started = self.version(steppers, "numpy")
                if isinstance(started, Refusal):
                    return states, started
            process = self._send({"steppers": steppers, "jobs": jobs}, state.tobytes())
            for _ in jobs:
                answer = self._receive(process, timeout)
                if isinstance(answer, Refusal):
                    return states, answer
                states.append(np.frombuffer(answer[1], dtype=np.complex128))
        return states, None

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.stop()

    def _send(self, fields: dict[str, Any], payload: bytes = b"") -> _Process:
        process = self._process = self._process or _Process(self.python)
        process.requests.put(json.dumps({**fields, "size": len(payload)}).encode() + b"\n" + payload)
        return process

    def _receive(self, process: _Process, timeout: float) -> _Message | Refusal:
        try:
            answer = process.answers.get(timeout=timeout)
        except queue.Empty:
            self.stop()
            return Refusal("hang", f"it gave no answer in {timeout:g} s (raise that with --timeout)")
        except BaseException:
            self.stop()  # Its answers would be taken for those of the next request.
            raise
        if answer is None:
            cause = process.cause_of_death() if process is self._process else "it was stopped"
            self.stop()
            return Refusal("crash", cause)
        if "error" not in answer[0]:
            return answer
        message = " ".join(answer[0]["error"].split())[:_MESSAGE_LENGTH]
        return Refusal("unsupported" if answer[0]["stage"] == "build" else "crash", message)


_POOL: dict[tuple[str, str], Worker] = {}


def shared_worker(python: str, sdk: str) -> Worker:
    """Importing an SDK takes seconds, so its worker serves every lane and comparison until this process ends."""
    return _POOL.setdefault((python, sdk), Worker(python))


@atexit.register
def stop_workers() -> None:
    for worker in list(_POOL.values()):
        worker.stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_POOL.clear)
