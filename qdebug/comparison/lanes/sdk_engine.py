"""An engine that runs on an SDK's own gates and simulator, so that tests can take their counts from it."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import NoReturn, Self

import numpy as np

from qdebug.comparison.lanes.names import TIMEOUT, Announce, default_lanes, parse_lanes, silent
from qdebug.comparison.lanes.simulator import LaneSimulator, native_job
from qdebug.comparison.states import rows, widened
from qdebug.engines.interface import IMPOSSIBLE, BeyondEngine, Engine
from qdebug.language.gates.equality import normalised
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Wires, basis_state
from qdebug.language.gates.matrices import Matrix
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.language.source.prose import listed
from qdebug.runtime.options import Options

_STATES_AT_ONCE = 8


class LaneError(InputError):
    """An SDK refused a gate, crashed or hung."""


def sdk_options(
    sdk: str,
    version: str | None = None,
    options: Options | None = None,
    timeout: float = TIMEOUT,
    announce: Announce = silent,
) -> Options:
    """Options whose engine is the SDK. It answers only for outcomes and small reduced states.

    `sdk` is `qiskit`, `cirq`, `pyquil`, `qiskit:aer` or `pyquil:numpy`. Raises `InputError` for an unknown name, a
    malformed version or a missing SDK, and its subclasses `InstallError` and `ProbeError`; a run raises `LaneError`.
    """
    lanes = parse_lanes([sdk if version is None else f"{sdk}@{version}"])
    if len(lanes) > 1 or lanes[0].route in ("qasm", "bloqs"):
        native = listed([lane.name for lane in default_lanes(is_openqasm=False)], " or ")
        raise InputError("unknown-lane", f"`{sdk}` is not a simulator; use {native}")
    given = {each.name: getattr(options or Options(), each.name) for each in fields(Options)}
    return _SdkOptions(**given, simulator=LaneSimulator(lanes[0], timeout, announce))


@dataclass(frozen=True, slots=True, kw_only=True)
class _SdkOptions(Options):
    simulator: LaneSimulator

    def new_engine(self) -> Engine:
        return _SdkEngine(self.simulator, self.limits)


class _SdkEngine(Engine):
    """Holds the state vector here, and has the SDK apply every gate to it."""

    def __init__(self, simulator: LaneSimulator, limits: Limits) -> None:
        self._simulator, self._limits = simulator, limits
        self._state = basis_state(0)
        self._places: dict[int, int] = {}

    def _place(self, qubits: Sequence[int]) -> list[int]:
        """The bit of each qubit in the state, which grows to hold any new ones."""
        for qubit in qubits:
            self._places.setdefault(qubit, len(self._places))
        if 16 * _STATES_AT_ONCE << len(self._places) > self._limits.max_memory:
            what = f"{self._simulator.lane.name}'s state of {len(self._places)} qubits does not fit"
            raise self._limits.exceeded("max_memory", what)
        self._state = widened(self._state, len(self._places))
        return [self._places[qubit] for qubit in qubits]

    def apply(self, gates: Sequence[Gate]) -> None:
        lane = self._simulator.lane
        jobs = [(native_job(gate, lane.sdk)[0], self._place(gate.qubits)) for gate in gates]
        size = self._simulator.batch_size(self._state)
        for first in range(0, len(jobs), size):
            states, refusal = self._simulator.run(self._state, jobs[first : first + size])
            if refusal:
                gate = gates[first + len(states)]
                raise LaneError("lane-refused", f"{lane.name} cannot run `{gate.unitary!r}`: {refusal.message}")
            self._state = states[-1]

    def project(self, qubit: int, outcome: int) -> None:
        (place,) = self._place([qubit])
        wires = Wires(range(len(self._places)))
        batch = wires.batch(self._state)
        wires.project(batch, place, outcome)
        self._state = normalised(batch.reshape(-1))

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._places = self._places.copy()
        return twin

    @property
    def memory(self) -> int:
        return self._state.nbytes

    def _rows(self, qubits: Sequence[int]) -> Matrix:
        places = self._place(qubits)
        return rows(normalised(self._state), places)

    def _odds(self, qubits: Sequence[int]) -> np.ndarray:
        return np.asarray((np.abs(self._rows(qubits)) ** 2).sum(axis=1))

    def probability(self, pattern: Mapping[int, int]) -> float:
        return float(self._odds(list(pattern))[sum(bit << k for k, bit in enumerate(pattern.values()))])

    def reduced_state(self, qubits: Sequence[int]) -> Matrix:
        block = self._rows(qubits)
        return block @ block.conj().T

    def distribution(self, qubits: Sequence[int], limit: int) -> dict[int, float]:
        odds = self._odds(qubits)
        possible = np.flatnonzero(odds > IMPOSSIBLE)
        return {int(k): float(odds[k]) for k in possible} if len(possible) <= limit else self._beyond()

    def sample(self, qubits: Sequence[int], shots: int, random: np.random.Generator) -> dict[int, int]:
        odds = self._odds(qubits)
        possible = np.flatnonzero(odds > 1e-24)
        drawn = random.multinomial(shots, odds[possible] / odds[possible].sum())
        return {int(k): int(count) for k, count in zip(possible, drawn, strict=True) if count}

    def _beyond(self, *_: object, **__: object) -> NoReturn:
        raise BeyondEngine("engine", f"the lane `{self._simulator.lane.name}` only gives measurement outcomes")

    fidelity = product_groups = entangled_with = amplitude = largest_amplitudes = _beyond
