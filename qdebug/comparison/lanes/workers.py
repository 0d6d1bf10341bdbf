"""SDKs run in worker processes, so that one that crashes or hangs takes nothing else with it."""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from qdebug.language.gates.kernel import Vector
from qdebug.runtime.workers.worker import Worker, WorkerError

# The code of a small circuit, and the qubits of the state that it acts on.
Job = tuple[str, Sequence[int]]
_JOBS = str(Path(__file__).with_name("jobs.py"))
_START_SECONDS = 180.0
_MESSAGE_LENGTH = 300


@dataclass(frozen=True, slots=True)
class Refusal:
    """`unsupported`: the SDK would not build the gate. `crash`: its simulator raised or died. `hang`: no answer."""

    kind: Literal["unsupported", "crash", "hang"]
    message: str


class LaneWorker:
    """One SDK in one interpreter. Any thread may use it; requests take turns."""

    def __init__(self, python: str) -> None:
        self.python = python
        self.worker = Worker(python, quiet=True, environment={"OPENBLAS_NUM_THREADS": "1"})
        self._loaded: set[tuple[str, ...]] = set()
        self._turn = threading.RLock()

    def version(self, steppers: tuple[str, ...], distribution: str) -> str | Refusal:
        """Imports the SDK, and gives the version of one of its distributions."""
        with self._turn:
            try:
                version: str = self.worker.call((_JOBS, "start"), steppers, distribution, timeout=_START_SECONDS)
            except WorkerError as error:
                return self._refusal(error)
            self._loaded.add(steppers)
            return version

    def run(
        self, steppers: tuple[str, ...], state: Vector, jobs: Sequence[Job], timeout: float
    ) -> tuple[list[Vector], Refusal | None]:
        """The state after each job, up to the one that is refused. Each job has `timeout` seconds."""
        states: list[Vector] = []
        refusal = None
        with self._turn:
            # Importing the SDK must not count towards the first job's time.
            if steppers not in self._loaded and isinstance(started := self.version(steppers, "numpy"), Refusal):
                return states, started
            plain_jobs = [(code, tuple(map(int, qubits))) for code, qubits in jobs]
            try:
                for item in self.worker.stream((_JOBS, "run"), steppers, state.tobytes(), plain_jobs, timeout=timeout):
                    if isinstance(item, str):
                        refusal = Refusal("unsupported", _one_line(item))
                    else:
                        states.append(np.frombuffer(item, dtype=np.complex128))
            except WorkerError as error:
                refusal = self._refusal(error)
        return states, refusal

    def stop(self) -> None:
        self.worker.stop()
        self._loaded.clear()

    def _refusal(self, error: WorkerError) -> Refusal:
        if error.kind != "error":
            self._loaded.clear()
        if error.kind == "timeout":
            return Refusal("hang", f"{error.message} (raise that with --timeout)")
        message = f"{error.message}: {error.last_words}" if error.last_words else error.message
        return Refusal("crash", _one_line(message))


def _one_line(message: str) -> str:
    return " ".join(message.split())[:_MESSAGE_LENGTH]


_POOL: dict[tuple[str, str], LaneWorker] = {}


def shared_worker(python: str, sdk: str) -> LaneWorker:
    """Importing an SDK takes seconds, so its worker serves every lane and comparison until this process ends."""
    return _POOL.setdefault((python, sdk), LaneWorker(python))


@atexit.register
def stop_workers() -> None:
    for worker in list(_POOL.values()):
        worker.stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_POOL.clear)
