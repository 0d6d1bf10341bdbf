"""What Qiskit's calls mean, as far as recorded programs use them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from qdebug.campaigns.triage.circuits import RecordedCircuit
from qdebug.campaigns.triage.reader import stand_ins
from qdebug.campaigns.triage.reader.stand_ins import (
    Calls,
    CircuitDraft,
    DraftMeasurement,
    Faulty,
    Inert,
    PartialGate,
    ReadingState,
    Serialised,
    StandIn,
    Unreadable,
    expect,
)

_DEFAULT_SHOTS = 1024


@dataclass(frozen=True, eq=False)
class _QiskitWire:
    quantum: bool


def _register(context: ReadingState, size: object, quantum: bool) -> list[_QiskitWire]:
    count = expect(size, int, "a register's size")
    context.spend(max(0, count))
    return [_QiskitWire(quantum) for _ in range(count)]


@dataclass(eq=False)
class _QuantumCircuit(CircuitDraft):
    """A circuit whose gates and measurements name qubits and bits by position."""

    qubits: tuple[_QiskitWire, ...] = ()
    bits: tuple[_QiskitWire, ...] = ()

    def call_add_register(self, context: ReadingState, *registers: object) -> None:
        for register in registers:
            wires = [expect(wire, _QiskitWire, "a register") for wire in expect(register, list, "a register")]
            if len(wires) + len(self.qubits) + len(self.bits) > 8 * stand_ins.MAX_BITS:
                raise Unreadable("the circuit is too wide to simulate exactly")
            self.qubits += tuple(wire for wire in wires if wire.quantum)
            self.bits += tuple(wire for wire in wires if not wire.quantum)

    def call_append(self, context: ReadingState, instruction: object, qargs: object = (), cargs: object = ()) -> None:
        qubits, bits = _positions(context, qargs, self.qubits), _positions(context, cargs, self.bits)
        if isinstance(instruction, PartialGate):
            self.add(context, instruction.placed(context, qubits))
            return
        inner = expect(instruction, _QuantumCircuit, "a gate or a circuit")
        if (len(qubits), len(bits)) != (len(inner.qubits), len(inner.bits)):
            raise Faulty("the subcircuit is given the wrong number of qubits or bits")
        for gate in list(inner.gates):
            self.add(context, replace(gate, qubits=tuple(qubits[qubit] for qubit in gate.qubits)))
        for bit, qubit in list(inner.measured.items()):
            self.add(context, DraftMeasurement(qubits[qubit], bits[bit]))

    def call_measure(self, context: ReadingState, qubit: object, cbit: object) -> None:
        qubits, bits = _positions(context, qubit, self.qubits), _positions(context, cbit, self.bits)
        if len(qubits) != len(bits):
            raise Faulty("the numbers of qubits and bits to measure differ")
        for pair in zip(qubits, bits, strict=True):
            self.add(context, DraftMeasurement(*pair))

    def call_barrier(self, context: ReadingState, *qubits: object) -> None:
        pass

    def call_inverse(self, context: ReadingState) -> _QuantumCircuit:
        return self.inverse(context)

    def call_bind_parameters(self, context: ReadingState, values: object) -> _QuantumCircuit:
        return self.bound(context, values)

    call_assign_parameters = call_bind_parameters

    def call_qasm(self, context: ReadingState) -> Serialised:
        return self.exported(context)

    def call_remove_final_measurements(self, context: ReadingState, inplace: object = True) -> Inert:
        if inplace is not False:
            raise Unreadable("it removes the circuit's measurements")
        return Inert()


def _positions(context: ReadingState, given: object, wires: tuple[_QiskitWire, ...]) -> list[int]:
    items = given if isinstance(given, list | tuple) else [given]
    context.spend(len(items))
    if any(isinstance(item, _QiskitWire) and item not in wires for item in items):
        raise Faulty("a qubit or bit is not in this circuit")
    return [wires.index(item) if isinstance(item, _QiskitWire) else stand_ins.index(item, len(wires)) for item in items]


def _quantum_circuit(context: ReadingState, *registers: object, name: object = None) -> _QuantumCircuit:
    circuit = _QuantumCircuit()
    for place, register in enumerate(registers):
        wires = _register(context, register, place == 0) if isinstance(register, int) else register
        circuit.call_add_register(context, wires)
    return circuit


@dataclass
class _QiskitJob(StandIn):
    circuit: RecordedCircuit

    def call_result(self, context: ReadingState) -> _QiskitJob:
        return self

    def call_get_counts(self, context: ReadingState, experiment: object = None) -> RecordedCircuit:
        return self.circuit


class _QiskitBackend(StandIn):
    def call_run(
        self, context: ReadingState, circuit: object, shots: object = _DEFAULT_SHOTS, seed_simulator: object = None
    ) -> _QiskitJob:
        draft = expect(circuit, _QuantumCircuit, "a Qiskit circuit")
        return _QiskitJob(draft.finish(context, range(len(draft.bits)), shots))


def _simulator(context: ReadingState, name: object) -> _QiskitBackend:
    if "simulator" not in expect(name, str, "a backend's name"):
        raise Unreadable("the backend is not an ideal simulator, so its counts need not fit the exact distribution")
    return _QiskitBackend()


def _execute(context: ReadingState, circuit: object, backend: object, **options: Any) -> _QiskitJob:
    return expect(backend, _QiskitBackend, "a simulator").call_run(context, circuit, **options)


class _PassManager(StandIn):
    def call_append(self, context: ReadingState, passes: object) -> None:
        pass

    def call_run(self, context: ReadingState, circuit: object) -> CircuitDraft:
        return stand_ins.unchanged(context, circuit)


class _QiskitState(Inert):
    def call_equiv(self, context: ReadingState, other: object) -> Inert:
        return Inert()


class _Identifier(StandIn):
    def get_hex(self) -> str:
        return "unique"


@dataclass
class _QpyFile(StandIn):
    name: str


def _open(context: ReadingState, name: object, mode: object = "r") -> _QpyFile:
    """The QPY round trip goes through a file, which here is only an entry in the context."""
    if not isinstance(name, str) or not name.endswith(".qpy"):
        raise Unreadable("it opens a file, which is no part of building or running a circuit")
    context.files.setdefault(name, None)
    return _QpyFile(name)


def _dump(context: ReadingState, circuit: object, file: object) -> None:
    context.files[expect(file, _QpyFile, "a QPY file").name] = stand_ins.exported(context, circuit)


def _load(context: ReadingState, file: object) -> list[CircuitDraft]:
    return [stand_ins.imported(context, context.files.get(expect(file, _QpyFile, "a QPY file").name))]


def _remove(context: ReadingState, name: object) -> None:
    if not isinstance(name, str) or context.files.pop(name, None) is None:
        raise Unreadable("it removes a file that it did not write")


CALLS: Calls = {
    "qiskit.QuantumRegister": lambda context, size, name=None: _register(context, size, True),
    "qiskit.ClassicalRegister": lambda context, size, name=None: _register(context, size, False),
    "qiskit.QuantumCircuit": _quantum_circuit,
    "qiskit.Parameter": stand_ins.symbol,
    "qiskit.transpile": stand_ins.unchanged,
    "qiskit.PassManager": lambda context: _PassManager(),
    "qiskit.get_backend": _simulator,
    "qiskit.execute": _execute,
    "qiskit.from_qasm_str": stand_ins.imported,
    "qiskit.loads": stand_ins.imported,
    "qiskit.dumps": stand_ins.exported,
    "qiskit.dump": _dump,
    "qiskit.load": _load,
    "qiskit.from_instruction": lambda context, circuit: _QiskitState(),
    "uuid.uuid4": lambda context: _Identifier(),
    "builtins.open": _open,
    "os.remove": _remove,
}
