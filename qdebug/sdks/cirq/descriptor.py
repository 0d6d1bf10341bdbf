"""What qdebug knows about Cirq."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from qdebug.sdks.sdk import (
    BLOQS,
    CircuitCalls,
    DeviceClass,
    Devices,
    Importer,
    Packages,
    Release,
    Route,
    Sdk,
)

if TYPE_CHECKING:
    from qdebug.language.gates.gate import Gate
    from qdebug.sdks.following.follower import Follower
    from qdebug.sdks.markers.carrier import Carrier
    from qdebug.sdks.morphing import Morphing
    from qdebug.sdks.passes import Compiling
    from qdebug.sdks.reading.listing import Listing
    from qdebug.sdks.sampling import Sampler
    from qdebug.sdks.spelling import Spelling
    from qdebug.sdks.writing.writer import Writer

_IMPORTER = Importer("from cirq.contrib.qasm_import import circuit_from_qasm", "circuit_from_qasm")


_SWEEPS = "run run_async run_sweep run_sweep_async run_sweep_iter run_batch run_batch_async"
_DEVICES = Devices(
    classes=(
        DeviceClass("cirq.work.sampler", "Sampler", f"{_SWEEPS} sample sample_expectation_values"),
        DeviceClass("cirq.sim.simulator", "SimulatesFinalState", "simulate simulate_sweep simulate_moment_steps"),
        DeviceClass("cirq.sim.simulator", "SimulatesAmplitudes", "compute_amplitudes compute_amplitudes_sweep"),
        DeviceClass(
            "cirq.sim.simulator",
            "SimulatesExpectationValues",
            "simulate_expectation_values simulate_expectation_values_sweep",
        ),
        DeviceClass(
            "cirq_google.engine.abstract_engine", "AbstractEngine", f"{_SWEEPS} create_program create_program_async"
        ),
        DeviceClass("cirq_google.engine.abstract_processor", "AbstractProcessor", _SWEEPS),
        DeviceClass("cirq_google.engine.abstract_program", "AbstractProgram", _SWEEPS),
        DeviceClass("cirq_ionq.service", "Service", "run run_batch create_job create_batch_job"),
        DeviceClass("cirq_rigetti.service", "RigettiQCSService", "run"),
    ),
    local=(
        "cirq",
        "cirq_google.engine.simulated_local_engine",
        "cirq_google.engine.simulated_local_processor",
        "cirq_google.engine.simulated_local_program",
        "qsimcirq",
        "stimcirq",
    ),
    fronts={"cirq_google.engine.processor_sampler": "_processor", "cirq_google.engine.validating_sampler": "_sampler"},
)


class Cirq(Sdk):
    name = "cirq"
    title = "Cirq"
    distribution = "cirq-core"
    circuit_class = "AbstractCircuit"
    big_endian = True
    compilers = "a list of transformers"
    samplers = "a Cirq sampler"
    devices = _DEVICES
    circuit_calls = CircuitCalls(
        building="to_op CircuitOperation",
        joining="append insert zip concat_ragged Circuit FrozenCircuit",
        running="resolve_parameters run run_sweep run_batch sample simulate",
    )
    routes = {
        "": Route("Cirq's own gates and simulator"),
        "qasm": Route("Cirq's OpenQASM importer", ("step_importer.py", "step.py"), needs="ply"),
        "bloqs": BLOQS,
    }
    importers = {2: _IMPORTER, 3: _IMPORTER}
    companions = {"ply": "ply"}
    saved_suffix = ".json"
    saves_text = True
    # Most JSON files are no circuits.
    is_found_in_folders = False

    def read(self, circuit: Any) -> Listing:
        from qdebug.sdks.cirq.read import read

        return read(circuit)

    def spelling(self) -> Spelling:
        from qdebug.sdks.cirq.spelling import SPELLING

        return SPELLING

    def writers(self) -> dict[str, type[Writer]]:
        from qdebug.sdks.cirq.write import CirqWriter

        return {self.name: CirqWriter}

    def carrier(self) -> Carrier:
        from qdebug.sdks.cirq.carrier import CirqCarrier

        return CirqCarrier(self)

    def follower(self) -> Follower:
        from qdebug.sdks.cirq.follower import CirqFollower

        return CirqFollower(self)

    def qubits_of(self, circuit: Any) -> list[Hashable]:
        return sorted(circuit.all_qubits())

    def registers_of(self, circuit: Any) -> dict[str, list[int]]:
        from qdebug.sdks.cirq.carrier import registers_by_name

        return registers_by_name(getattr(qubit, "name", None) for qubit in self.qubits_of(circuit))

    def qubit_text(self, value: Any) -> str | None:
        return str(value) if type(value).__name__.endswith(("Qubit", "Qid")) else None

    def as_circuit(self, thing: object) -> object | None:
        import cirq

        if isinstance(thing, cirq.Gate) and set(cirq.qid_shape(thing)) == {2}:
            thing = thing.on(*cirq.LineQubit.range(cirq.num_qubits(thing)))
        return cirq.Circuit(thing) if isinstance(thing, (cirq.Operation, cirq.Moment)) else None

    def is_operator(self, thing: object) -> bool:
        import cirq

        return isinstance(thing, cirq.PauliSum)

    def matrix_of(self, operator: Any, qubits: Sequence[Hashable]) -> object:
        return operator.matrix(qubits if set(qubits) >= set(operator.qubits) else None)

    def compiling(self) -> Compiling:
        from qdebug.sdks.cirq import passes

        return passes

    def sampler(self, given: object) -> Sampler | None:
        import cirq

        from qdebug.sdks.cirq.sampling import CirqSampler

        return CirqSampler(given) if isinstance(given, cirq.Sampler) else None

    def decode(self, data: bytes) -> list[tuple[str, Any]]:
        import cirq

        content = cirq.read_json(json_text=data)
        if isinstance(content, dict):
            return list(content.items())
        return [(str(number), each) for number, each in enumerate(content if isinstance(content, list) else [content])]

    def route_code(self, route: str, gate: Gate) -> str | None:
        from qdebug.sdks import bloqs

        return bloqs.in_cirq(gate) if route == "bloqs" else None

    def morphing(self) -> Morphing:
        from qdebug.sdks.cirq.morphing import MORPHING

        return MORPHING

    def packages(self, route: str, release: Release) -> Packages:
        return Packages(self.distribution, ("ply", "numpy<2") if release < (1, 5) else ("ply",))
