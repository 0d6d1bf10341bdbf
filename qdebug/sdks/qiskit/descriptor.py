"""What qdebug knows about Qiskit."""

from __future__ import annotations

import io
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, cast

from qdebug.sdks.sdk import (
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
    from qdebug.runtime.noise.model import NoiseModel
    from qdebug.sdks.following.follower import Follower
    from qdebug.sdks.markers.carrier import Carrier
    from qdebug.sdks.morphing import Morphing
    from qdebug.sdks.passes import Compiling
    from qdebug.sdks.reading.listing import Listing
    from qdebug.sdks.sampling import Sampler
    from qdebug.sdks.spelling import Spelling
    from qdebug.sdks.writing.writer import Writer

_BINDING = "circuit = circuit.assign_parameters({each: values[each.name] for each in circuit.parameters})"


_DEVICES = Devices(
    classes=(
        DeviceClass("qiskit.providers.backend", "Backend", "run"),
        DeviceClass("qiskit.primitives.base.base_sampler", "BaseSamplerV1", "run"),
        DeviceClass("qiskit.primitives.base.base_sampler", "BaseSamplerV2", "run"),
        DeviceClass("qiskit.primitives.base.base_estimator", "BaseEstimatorV1", "run"),
        DeviceClass("qiskit.primitives.base.base_estimator", "BaseEstimatorV2", "run"),
        DeviceClass("qiskit_ibm_runtime.base_primitive", "BasePrimitiveV2", "run _run"),
        DeviceClass("qiskit_ibm_runtime.executor.executor", "Executor", "run"),
        DeviceClass("qiskit_ibm_runtime.session", "Session", "run _run", {"_create_session": lambda *_, **__: None}),
        DeviceClass("qiskit_ibm_runtime.qiskit_runtime_service", "QiskitRuntimeService", "run _run"),
        DeviceClass("qiskit_serverless.core.function", "RunnableQiskitFunction", "run"),
    ),
    local=(
        "qiskit.primitives.statevector_sampler",
        "qiskit.primitives.statevector_estimator",
        "qiskit.primitives.sampler",
        "qiskit.primitives.estimator",
        "qiskit.providers.basic_provider",
        "qiskit.providers.fake_provider",
        "qiskit_aer",
        "qiskit_ibm_runtime.fake_provider",
    ),
    fronts={"qiskit.primitives": "_backend", "qiskit_ibm_runtime": "_backend"},
)


class Qiskit(Sdk):
    name = "qiskit"
    title = "Qiskit"
    circuit_class = "QuantumCircuit"
    declares_qubits = True
    compilers = "a pass manager"
    samplers = "a Qiskit sampler or backend"
    noise_models = "an Aer `NoiseModel` or a Qiskit backend"
    devices = _DEVICES
    circuit_calls = CircuitCalls(
        building="compose tensor to_gate to_instruction", joining="append", running="assign_parameters run"
    )
    routes = {
        "": Route("Qiskit's own gates and simulator"),
        "qasm": Route("Qiskit's OpenQASM importer", needs="qiskit_qasm3_import"),
        "aer": Route(
            "Aer, given each instruction as it stands", ("step_aer.py",), needs="qiskit_aer", binding=_BINDING
        ),
    }
    importers = {
        2: Importer("from qiskit import QuantumCircuit", "QuantumCircuit.from_qasm_str"),
        3: Importer("from qiskit import qasm3", "qasm3.loads"),
    }
    companions = {"qiskit_aer": "qiskit-aer", "qiskit_qasm3_import": "qiskit-qasm3-import"}
    saved_suffix = ".qpy"
    one_process = {"QISKIT_PARALLEL": "FALSE"}

    def read(self, circuit: Any) -> Listing:
        from qdebug.sdks.qiskit.read import read

        return read(circuit)

    def spelling(self) -> Spelling:
        from qdebug.sdks.qiskit.spelling import SPELLING

        return SPELLING

    def writers(self) -> dict[str, type[Writer]]:
        from qdebug.sdks.qiskit.write import QiskitWriter

        return {self.name: QiskitWriter}

    def carrier(self) -> Carrier:
        from qdebug.sdks.qiskit.carrier import QiskitCarrier

        return QiskitCarrier(self)

    def follower(self) -> Follower:
        from qdebug.sdks.qiskit.follower import QiskitFollower

        return QiskitFollower(self)

    def qubits_of(self, circuit: Any) -> list[Hashable]:
        return list(circuit.qubits)

    def registers_of(self, circuit: Any) -> dict[str, list[int]]:
        named = {each.name: [circuit.find_bit(qubit).index for qubit in each] for each in circuit.qregs}
        return named or super().registers_of(circuit)

    def qubit_text(self, value: Any) -> str | None:
        register = getattr(value, "_register", None)
        return None if register is None else f"{register.name}[{value._index}]"

    def as_circuit(self, thing: object) -> object | None:
        from qiskit.circuit import AnnotatedOperation, Instruction, QuantumCircuit
        from qiskit.quantum_info import Clifford

        if isinstance(thing, Clifford):
            return cast("object", thing.to_circuit())
        if not isinstance(thing, (Instruction, AnnotatedOperation)):
            return None
        circuit = QuantumCircuit(thing.num_qubits, thing.num_clbits)
        circuit.append(thing, circuit.qubits, circuit.clbits)
        return cast("object", circuit)

    def is_operator(self, thing: object) -> bool:
        from qiskit.quantum_info import Operator, Pauli, SparsePauliOp

        return isinstance(thing, (Operator, Pauli, SparsePauliOp))

    def matrix_of(self, operator: Any, qubits: Sequence[Hashable]) -> object:
        return operator.to_matrix()

    def compiling(self) -> Compiling:
        from qdebug.sdks.qiskit import passes

        return passes

    def sampler(self, given: object) -> Sampler | None:
        from qdebug.sdks.qiskit.backends import sampler_of

        return sampler_of(given)

    def noise_model(self, given: object) -> NoiseModel | None:
        from qdebug.sdks.qiskit.backends import model_of

        return model_of(given)

    def decode(self, data: bytes) -> list[tuple[str, Any]]:
        from qiskit import qpy

        return [(circuit.name, circuit) for circuit in qpy.load(io.BytesIO(data))]

    def morphing(self) -> Morphing:
        from qdebug.sdks.qiskit.morphing import MORPHING

        return MORPHING

    def packages(self, route: str, release: Release) -> Packages:
        if route == "aer":
            return Packages("qiskit-aer", _companions_of_aer(release))
        companions = ["qiskit-qasm3-import<0.3" if release < (0, 45) else "qiskit-qasm3-import"]
        if release < (1, 1):
            companions.append("numpy<2")
        # Up to 0.25, `qiskit.__version__` was Terra's.
        return Packages("qiskit-terra" if release < (0, 26) else "qiskit", tuple(companions))


def _companions_of_aer(release: Release) -> tuple[str, ...]:
    if release < (0, 13):
        return "qiskit-terra<0.24" if release <= (0, 12, 0) else "qiskit-terra<0.26", "numpy<2"
    if release < (0, 15):
        return "qiskit<1.1", "numpy<2"
    return ("qiskit<2",) if release < (0, 17) else ()
