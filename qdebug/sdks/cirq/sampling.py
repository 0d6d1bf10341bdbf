"""Running circuits on Cirq's samplers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from qdebug.language.program.program import Program
from qdebug.language.qasm.frontend import load_program
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Source
from qdebug.runtime.circuit import Bit, FlatCircuit
from qdebug.runtime.noise.model import NoiseModel
from qdebug.sdks.cirq.write import CirqWriter
from qdebug.sdks.sampling import Job, Sampler, built
from qdebug.sdks.writing.openqasm import Qasm3Writer


class CirqSampler(Sampler):
    def __init__(self, sampler: Any) -> None:
        self._sampler = sampler

    def prepare(self, circuit: FlatCircuit, noise: NoiseModel | None) -> Job:
        job = built(CirqWriter(circuit))
        if not job.native.has_measurements():
            raise InputError("not-on-device", "Cirq runs no circuit that measures nothing")
        return job

    def as_program(self, job: Job) -> Program:
        return load_program(Source("<slice>", Qasm3Writer(job.writer.circuit).text()))

    def run(self, jobs: Sequence[Job], shots: int) -> list[dict[int, int]]:
        results = self._sampler.run_batch([job.native for job in jobs], repetitions=shots)
        return [_counts(job, result) for job, (result,) in zip(jobs, results, strict=True)]


def _counts(job: Job, result: Any) -> dict[int, int]:
    writer = job.writer
    assert isinstance(writer, CirqWriter)
    bits = [Bit(register, place) for register in writer.circuit.bit_registers for place in range(register.size)]
    places, outcomes = {bit: place for place, bit in enumerate(bits)}, [0] * result.repetitions
    for key, measured in writer.measured_bits.items():
        # A bit holds the last of its measurements.
        for shot, values in enumerate(result.records[key][:, -1].tolist()):
            outcomes[shot] |= sum(int(value) << places[bit] for bit, value in zip(measured, values, strict=True))
    return Counter(outcomes)
