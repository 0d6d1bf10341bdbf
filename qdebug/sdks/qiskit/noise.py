"""Aer's noise models, those of backends, and the channels that a circuit can hold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from qiskit.circuit import Instruction
from qiskit.providers import BackendV2
from qiskit.quantum_info import Kraus, SuperOp

from qdebug.language.gates.channel import Channel, kraus_channel, misreading
from qdebug.language.gates.matrices import Matrix
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted
from qdebug.runtime.noise.model import NoiseModel
from qdebug.sdks.extras import require


def model_of(noise: Any) -> NoiseModel | None:
    aer_model = require("qiskit_aer.noise").NoiseModel
    if isinstance(noise, aer_model):
        return AerNoise(noise)
    if not isinstance(noise, BackendV2):
        return None
    # A simulator is no device: it has the model that it was given, if any.
    if own := getattr(noise.options, "noise_model", None):
        return AerNoise(own, noise.target if noise.coupling_map else None, partial(_other_readout, noise, False))
    model = aer_model.from_backend(noise)
    if model.is_ideal():
        raise InputError("invalid-noise", f"the backend `{noise.name}` reports no errors, so it has no noise to apply")
    return AerNoise(model, noise.target, partial(_other_readout, noise, True))


def _other_readout(backend: Any, is_uneven: bool) -> NoiseModel | None:
    """IBM's `properties` have a readout error for 0 and one for 1, and its targets only their mean.

    A device and a fake backend's own `run` follow the former; the runtime's sampler for that backend, the latter.
    """
    is_simulator = type(backend).__module__.startswith("qiskit_aer")
    if is_simulator or not callable(getattr(backend, "properties", None)) or not (properties := backend.properties()):
        return None
    model = require("qiskit_aer.noise").NoiseModel.from_backend(backend, readout_error=not is_uneven)
    if is_uneven:
        for qubits, error in require("qiskit_aer.noise.device").basic_device_readout_errors(properties):
            model.add_readout_error(error, qubits)
    return AerNoise(model, backend.target)


def operators_of(error: Any) -> list[Matrix]:
    """The Kraus operators of an error of Aer's, or of an instruction that is a channel."""
    error = getattr(error, "_quantum_error", error)
    if hasattr(error, "to_quantumchannel"):
        return list(Kraus(error.to_quantumchannel()).data)
    if isinstance(error, Instruction):
        return list(
            error.params if error.name == "kraus" else Kraus(SuperOp(error.params[0] if error.params else error)).data
        )
    return list(Kraus(error).data)


class AerNoise(NoiseModel):
    """As in Aer, an error for these very qubits takes the place of one for all qubits.

    Aer has no public way to look an error up. Each is turned into a channel when it is first needed.
    """

    def __init__(self, model: Any, target: Any = None, other: Callable[[], NoiseModel | None] = lambda: None) -> None:
        self._other = cache(other)
        self._model, self.target, self.is_device = model, target, target is not None
        self._basis = {*model.basis_gates, "measure", "reset"}
        self._channels: dict[int, Channel] = {}
        if any(len(qubits) > 1 for qubits in model._local_readout_errors):
            raise InputError("unsupported", "this noise model has a readout error that joins several qubits")

    @property
    def is_empty(self) -> bool:
        return bool(self._model.is_ideal())

    def alternative(self) -> NoiseModel | None:
        return self._other()

    def _error(self, name: str, qubits: Sequence[int]) -> Any:
        local = self._model._local_quantum_errors.get(name, {}).get(tuple(qubits))
        return self._model._default_quantum_errors.get(name) if local is None else local

    def of_gate(self, name: str, qubits: Sequence[int]) -> Channel | None:
        error = self._error(name, qubits)
        if error is None:
            return None
        if error.num_qubits != len(qubits):
            message = f"the model's error for `{name}` is on {counted(error.num_qubits, 'qubit')}, not {len(qubits)}"
            raise InputError("invalid-noise", message)
        if id(error) not in self._channels:
            self._channels[id(error)] = kraus_channel(f"noise of {name}", operators_of(error))
        return self._channels[id(error)]

    def of_collapse(self, qubit: int, is_reset: bool) -> Channel | None:
        return self.of_gate("reset" if is_reset else "measure", [qubit])

    def of_readout(self, qubit: int) -> Channel | None:
        error = self._model._local_readout_errors.get((qubit,), self._model._default_readout_error)
        if error is None:
            return None
        odds = np.asarray(error.probabilities)
        return misreading(float(odds[0, 1]), float(odds[1, 0]))

    def names(self, gate: str) -> bool:
        if self.target is not None:
            return gate in self.target.operation_names
        return gate in self._model.noise_instructions

    def lacks(self, name: str, qubits: Sequence[int]) -> str | None:
        where = f"on {'qubit' if len(qubits) == 1 else 'qubits'} {', '.join(map(str, qubits))}"
        if self.target is not None:
            if self.target.instruction_supported(name, tuple(qubits)):
                return None
            return f"the backend has no `{name}`" + (f" {where}" if self.names(name) else "")
        if name not in self._basis and not self.names(name):
            return f"`{name}` is not among the noise model's gates"
        if name in self._model._local_quantum_errors and self._error(name, qubits) is None:
            return f"the noise model has no error for `{name}` {where}"
        return None
