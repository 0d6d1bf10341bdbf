"""Running circuits on Qiskit's samplers, compiled for the backend behind them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from qiskit import transpile
from qiskit.exceptions import QiskitError
from qiskit.primitives import BackendSamplerV2, BaseEstimatorV2, StatevectorSampler
from qiskit.providers import BackendV2

from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime import circuit as c
from qdebug.runtime.noise.model import NoiseModel
from qdebug.sdks.qiskit.noise import AerNoise, model_of
from qdebug.sdks.qiskit.read import read
from qdebug.sdks.qiskit.write import QiskitWriter
from qdebug.sdks.reading.listing import to_program
from qdebug.sdks.sampling import Job, Sampler, built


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
        is_simulator = type(backend).__module__.startswith("qiskit_aer")
        has_noise = getattr(backend.options, "noise_model", None) or (not is_simulator and any(rates))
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
        return replace(to_program(read(job.native)), key_fields=())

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
