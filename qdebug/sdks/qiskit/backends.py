"""Qiskit's backends: the noise that they and Aer's models describe, and running circuits on their samplers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from qiskit import transpile
from qiskit.exceptions import QiskitError
from qiskit.primitives import BackendSamplerV2, BaseEstimatorV2, StatevectorSampler
from qiskit.providers import BackendV2

from qdebug.language.gates.channel import Channel, kraus_channel, misreading
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted
from qdebug.runtime import circuit as c
from qdebug.runtime.noise.model import NoiseModel
from qdebug.sdks.qiskit.read import operators_of
from qdebug.sdks.qiskit.write import QiskitWriter
from qdebug.sdks.reading.listing import to_program
from qdebug.sdks.registry import describe, require
from qdebug.sdks.sampling import Job, Sampler, built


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


def _is_aer(backend: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == "qiskit_aer" for kind in type(backend).__mro__)


def _other_readout(backend: Any, is_uneven: bool) -> NoiseModel | None:
    """IBM's `properties` have a readout error for 0 and one for 1, and its targets only their mean.

    A device and a fake backend's own `run` follow the former; the runtime's sampler for that backend, the latter.
    """
    if (
        _is_aer(backend)
        or not callable(getattr(backend, "properties", None))
        or not (properties := backend.properties())
    ):
        return None
    model = require("qiskit_aer.noise").NoiseModel.from_backend(backend, readout_error=not is_uneven)
    if is_uneven:
        for qubits, error in require("qiskit_aer.noise.device").basic_device_readout_errors(properties):
            model.add_readout_error(error, qubits)
    return AerNoise(model, backend.target)


class AerNoise(NoiseModel):
    """One of Aer's noise models. An error for these very qubits takes the place of one for all qubits.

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


def sampler_of(given: Any) -> Sampler | None:
    """Anything with the `run` of a version 2 sampler will do, as users wrap them."""
    if isinstance(given, BackendV2):
        return QiskitSampler(BackendSamplerV2(backend=given))
    if isinstance(given, (type, BaseEstimatorV2)) or not callable(getattr(given, "run", None)):
        return None
    return QiskitSampler(given)


class QiskitSampler(Sampler):
    def __init__(self, sampler: Any) -> None:
        self._sampler = sampler
        # Qiskit has a property, IBM's runtime a method, and Aer only the attribute.
        backend = getattr(sampler, "backend", None) or getattr(sampler, "_backend", None)
        backend = backend() if callable(backend) else backend
        self._backend = backend if isinstance(backend, BackendV2) else None

    def own_noise(self) -> NoiseModel | None:
        backend = self._backend
        if backend is None:
            return None
        rates = (each.error for name in backend.target for each in backend.target[name].values() if each)
        # A simulator that is made from a backend keeps its rates, but has only the noise that it was given.
        has_noise = getattr(backend.options, "noise_model", None) or (not _is_aer(backend) and any(rates))
        model = model_of(backend) if has_noise else None
        return None if model is None or model.is_empty else model

    def prepare(self, circuit: c.FlatCircuit, noise: NoiseModel | None) -> Job:
        if isinstance(self._sampler, StatevectorSampler) and _is_dynamic(circuit):
            message = "`StatevectorSampler` runs no reset, condition or measurement before the end; use Aer's sampler"
            raise InputError("not-on-device", message)
        job, target = built(QiskitWriter(circuit)), self._target(noise)
        if target is None:
            return job
        links = target.build_coupling_map()
        # A circuit that has the device's width and keeps to its links has been placed already.
        is_placed = links is not None and job.native.num_qubits == target.num_qubits and _keeps_to(circuit, links)
        layout = list(range(target.num_qubits)) if is_placed else None
        level = 0 if links is None else 1
        try:
            native = transpile(
                job.native, target=target, optimization_level=level, initial_layout=layout, seed_transpiler=0
            )
        except QiskitError as error:
            reason = " ".join(error.message.split())
            raise InputError("not-on-device", f"its circuit does not fit the backend: {reason}") from None
        return job._replace(native=native)

    def _target(self, noise: NoiseModel | None) -> Any:
        """A simulator takes any circuit, so the device whose noise is allowed for comes before it."""
        backend = self._backend
        if (backend is None or backend.coupling_map is None) and isinstance(noise, AerNoise) and noise.is_device:
            return noise.target
        return None if backend is None else backend.target

    def as_program(self, job: Job) -> Program:
        return replace(to_program(describe(job.native)), key_fields=(), sdk=None)

    def run(self, jobs: Sequence[Job], shots: int) -> list[dict[int, int]]:
        results = self._sampler.run([(job.native,) for job in jobs], shots=shots).result()
        return [_counts(job.native, result.data) for job, result in zip(jobs, results, strict=True)]


def _counts(native: Any, data: Any) -> dict[int, int]:
    columns = [getattr(data, register.name).get_bitstrings() for register in reversed(native.cregs)]
    return {int("".join(parts), 2): count for parts, count in Counter(zip(*columns, strict=True)).items()}


def _is_dynamic(circuit: c.FlatCircuit) -> bool:
    measured: set[int] = set()
    touched: set[int] = set()
    for each in circuit.body:
        # `initialize` resets qubits that are still |0>.
        if isinstance(each, c.FlatBarrier) or (isinstance(each, c.FlatReset) and each.qubit not in touched):
            continue
        if not isinstance(each, (c.Apply, c.FlatMeasure)) or not measured.isdisjoint(each.qubits):
            return True
        touched.update(each.qubits)
        if isinstance(each, c.FlatMeasure):
            measured.add(each.qubit)
    return False


def _keeps_to(circuit: c.FlatCircuit, coupling: Any) -> bool:
    """Whether each gate between qubits stands on a link of the device."""
    links = {frozenset(edge) for edge in coupling.get_edges()}
    gates = (each for each in c.all_instructions(circuit.body) if isinstance(each, c.Apply))
    return all(frozenset(gate.qubits) in links for gate in gates if len(gate.qubits) > 1)
