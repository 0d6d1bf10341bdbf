"""What qdebug knows about Cirq."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from qdebug.sdks.sdk import BLOQS, Carrier, Follower, Importer, Packages, Release, Route, Sdk

if TYPE_CHECKING:
    from qdebug.sdks.passes import Compiling
    from qdebug.sdks.reading.listing import Listing
    from qdebug.sdks.sampling import Sampler
    from qdebug.sdks.spelling import Spelling
    from qdebug.sdks.writing.writer import Writer

_IMPORTER = Importer("from cirq.contrib.qasm_import import circuit_from_qasm", "circuit_from_qasm")


class Cirq(Sdk):
    name = "cirq"
    title = "Cirq"
    distribution = "cirq-core"
    circuit_class = "AbstractCircuit"
    big_endian = True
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

    def writer(self, target: str) -> type[Writer]:
        from qdebug.sdks.cirq.write import CirqWriter

        return CirqWriter

    def spelling(self) -> Spelling:
        from qdebug.sdks.cirq.spelling import SPELLING

        return SPELLING

    def carrier(self) -> Carrier:
        from qdebug.sdks.cirq import carrier

        return carrier

    def follower(self) -> Follower:
        from qdebug.sdks.cirq import follower

        return follower

    def qubits_of(self, circuit: Any) -> list[Hashable]:
        return sorted(circuit.all_qubits())

    def registers_of(self, circuit: Any) -> dict[str, list[int]]:
        from qdebug.sdks.cirq.carrier import registers_by_name

        return registers_by_name(getattr(qubit, "name", None) for qubit in self.qubits_of(circuit))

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

    def note_lines(self) -> None:
        from qdebug.sdks.cirq.lines import install

        install()

    def guard_assertions(self) -> None:
        from qdebug.sdks.cirq.guards import install

        install()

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

    def packages(self, route: str, release: Release) -> Packages:
        return Packages(self.distribution, ("ply", "numpy<2") if release < (1, 5) else ("ply",))
