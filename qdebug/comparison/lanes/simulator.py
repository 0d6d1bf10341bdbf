"""A lane's SDK, which takes small circuits as code and gives states.

It runs in a worker process, so that one that crashes or hangs takes nothing else with it.
"""

from __future__ import annotations

import atexit
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Literal

import numpy as np

from qdebug.comparison.lanes.environments import environment
from qdebug.comparison.lanes.names import TIMEOUT, Announce, LaneName, silent
from qdebug.language.gates.equality import TOLERANCE, distance, normalised
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Vector, basis_state, evolved
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import standard_gate
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.workers.worker import Worker, WorkerError
from qdebug.sdks.registry import SDKS, require
from qdebug.sdks.translation import gates_source

# The code of a small circuit, and the qubits of the state that it acts on.
Job = tuple[str, Sequence[int]]
_JOBS = str(Path(__file__).with_name("jobs.py"))
_START_SECONDS = 180.0
_MESSAGE_LENGTH = 300
_BATCH_JOBS, _BATCH_AMPLITUDES = 64, 1 << 20


@dataclass(frozen=True, slots=True)
class Refusal:
    """`unsupported`: the SDK would not build the gate. `crash`: its simulator raised or died. `hang`: no answer."""

    kind: Literal["unsupported", "crash", "hang"]
    message: str


class LaneWorker:
    """One SDK in one interpreter. Any thread may use it; requests take turns."""

    def __init__(self, python: str, sdk: str) -> None:
        self.python, self._variable = python, SDKS[sdk].variable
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
            arguments = steppers, self._variable, state.tobytes(), plain_jobs
            try:
                for item in self.worker.stream((_JOBS, "run"), *arguments, timeout=timeout):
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
    return _POOL.setdefault((python, sdk), LaneWorker(python, sdk))


@atexit.register
def _stop_workers() -> None:
    for worker in list(_POOL.values()):
        worker.stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_POOL.clear)


class ProbeError(InputError):
    """An SDK is installed, but does not start here or gets a Bell pair wrong."""


class LaneSimulator:
    """A lane's SDK, started and probed. `timeout` is for one gate. Raises `InputError` if the SDK cannot be used."""

    def __init__(self, lane: LaneName, timeout: float = TIMEOUT, announce: Announce = silent) -> None:
        self.lane, self.timeout = lane, timeout
        needs = lane.requirements
        if lane.missing_module and not lane.version and not needs.bare:
            require(lane.missing_module)
        is_here = not lane.missing_module and lane.version in (None, _installed(needs.distribution))
        python = sys.executable if is_here else str(environment(needs, announce))
        self.worker = shared_worker(python, lane.sdk)
        self.version = self._probe(needs.distribution)

    def run(self, state: Vector, jobs: Sequence[Job]) -> tuple[list[Vector], Refusal | None]:
        """The state after each job, up to the one that is refused."""
        return self.worker.run(self.lane.steppers, state, jobs, self.timeout)

    def batch_size(self, state: Vector) -> int:
        """How many jobs to send at once: each is answered with a whole state."""
        return max(1, min(_BATCH_JOBS, _BATCH_AMPLITUDES // len(state)))

    def matrix(self, code: str, width: int) -> Matrix | Refusal:
        """The circuit's operator, read from its effect on one half of a maximally entangled state."""
        size = 1 << width
        pairs = normalised(np.eye(size, dtype=np.complex128).reshape(-1))
        states, refusal = self.run(pairs, [(code, tuple(range(width)))])
        return refusal or states[0].reshape(size, size).T * size**0.5

    def _probe(self, distribution: str) -> str:
        version = self.worker.version(self.lane.steppers, distribution)
        problem = version.message if isinstance(version, Refusal) else self._bell_pair_problem()
        if problem or isinstance(version, Refusal):
            message = f"the lane `{self.lane.name}` failed its compatibility probe: {problem}"
            raise ProbeError("probe-failed", message, help=f"its interpreter is {self.worker.python}")
        return version

    def _bell_pair_problem(self) -> str | None:
        """Makes a Bell pair beside a third qubit, which shows the bit order."""
        gates = [standard_gate("h", 0), standard_gate("cx", 0, 1)]
        jobs = [native_job(gate, self.lane.sdk) for gate in gates]
        states, refusal = self.worker.run(self.lane.steppers, basis_state(3), jobs, max(self.timeout, TIMEOUT))
        if refusal:
            return refusal.message
        is_right = distance(states[-1], evolved(basis_state(3), gates)) <= TOLERANCE
        return None if is_right else "it does not make a Bell pair from h and cx"


def _installed(distribution: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(distribution)
    return None


def localised(gate: Gate) -> Gate:
    """The gate on the qubits 0, 1, …, in the order of its operands."""
    return gate.on({qubit: place for place, qubit in enumerate(gate.qubits)})


def native_job(gate: Gate, sdk: str) -> Job:
    return native_code(localised(gate), sdk), gate.qubits


@lru_cache(maxsize=4096)
def native_code(gate: Gate, sdk: str) -> str:
    return gates_source([gate], len(gate.qubits), sdk)
