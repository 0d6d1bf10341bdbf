"""A lane's SDK, started and probed: it takes small circuits as code, and gives states."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from importlib import metadata

import numpy as np

from qdebug.comparison.lanes.environments import environment
from qdebug.comparison.lanes.names import TIMEOUT, Announce, LaneName, silent
from qdebug.comparison.lanes.workers import Job, Refusal, shared_worker
from qdebug.language.gates.equality import TOLERANCE, distance, normalised
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Vector, basis_state, evolved
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import standard_gate
from qdebug.language.source.diagnostics import InputError
from qdebug.sdks.registry import require
from qdebug.sdks.translation import gates_source

_BATCH_JOBS, _BATCH_AMPLITUDES = 64, 1 << 20


class ProbeError(InputError):
    """An SDK is installed, but does not start here or gets a Bell pair wrong."""


class Simulator:
    """Raises `InputError` for a missing SDK, `InstallError` and `ProbeError`. `timeout` is for one gate."""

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
        """The third qubit shows the bit order."""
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
    """On the qubits 0, 1, …, in the order of its operands."""
    return gate.on({qubit: place for place, qubit in enumerate(gate.qubits)})


def native_job(gate: Gate, sdk: str) -> Job:
    return native_code(localised(gate), sdk), gate.qubits


@lru_cache(maxsize=4096)
def native_code(gate: Gate, sdk: str) -> str:
    return gates_source([gate], len(gate.qubits), sdk)
