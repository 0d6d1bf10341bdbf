"""What qdebug knows about Qiskit."""

from __future__ import annotations

import io
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, cast

from qdebug.sdks.sdk import Carrier, Follower, Importer, Packages, Release, Route, Sdk

if TYPE_CHECKING:
    from qdebug.sdks.passes import Compiling
    from qdebug.sdks.reading.listing import Listing
    from qdebug.sdks.sampling import Sampler
    from qdebug.sdks.spelling import Spelling
    from qdebug.sdks.writing.writer import Writer


class Qiskit(Sdk):
    name = distribution = "qiskit"
    title = "Qiskit"
    circuit_class = "QuantumCircuit"
    declares_qubits = True
    routes = {
        "": Route("Qiskit's own gates and simulator"),
        "qasm": Route("Qiskit's OpenQASM importer", needs="qiskit_qasm3_import"),
        "aer": Route("Aer, given each instruction as it stands", ("step_aer.py",), needs="qiskit_aer"),
    }
    importers = {
        2: Importer("from qiskit import QuantumCircuit", "QuantumCircuit.from_qasm_str"),
        3: Importer("from qiskit import qasm3", "qasm3.loads"),
    }
    companions = {"qiskit_aer": "qiskit-aer", "qiskit_qasm3_import": "qiskit-qasm3-import"}
    saved_suffix = ".qpy"

    def read(self, circuit: Any) -> Listing:
        from qdebug.sdks.qiskit.read import read

        return read(circuit)

    def writer(self, target: str) -> type[Writer]:
        from qdebug.sdks.qiskit.write import QiskitWriter

        return QiskitWriter

    def spelling(self) -> Spelling:
        from qdebug.sdks.qiskit.spelling import SPELLING

        return SPELLING

    def carrier(self) -> Carrier:
        from qdebug.sdks.qiskit import carrier

        return carrier

    def follower(self) -> Follower:
        from qdebug.sdks.qiskit import follower

        return follower

    def qubits_of(self, circuit: Any) -> list[Hashable]:
        return list(circuit.qubits)

    def registers_of(self, circuit: Any) -> dict[str, list[int]]:
        named = {each.name: [circuit.find_bit(qubit).index for qubit in each] for each in circuit.qregs}
        return named or super().registers_of(circuit)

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

    def note_lines(self) -> None:
        from qdebug.sdks.qiskit.lines import install

        install()

    def guard_assertions(self) -> None:
        from qdebug.sdks.qiskit.guards import install

        install()

    def compiling(self) -> Compiling:
        from qdebug.sdks.qiskit import passes

        return passes

    def sampler(self, given: object) -> Sampler | None:
        from qdebug.sdks.qiskit.backends import sampler_of

        return sampler_of(given)

    def decode(self, data: bytes) -> list[tuple[str, Any]]:
        from qiskit import qpy

        return [(circuit.name, circuit) for circuit in qpy.load(io.BytesIO(data))]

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
