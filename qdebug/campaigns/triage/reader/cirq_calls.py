"""What Cirq's calls mean, as far as recorded programs use them."""

from __future__ import annotations

from dataclasses import dataclass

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
    expect,
)
from qdebug.sdks.cirq.spelling import TRANSFORMERS


class _CirqQubit(str):
    """A qubit is its name."""


class _CirqCircuit(CircuitDraft):
    def call_append(self, context: ReadingState, item: object) -> None:
        if isinstance(item, list | tuple):
            context.spend(len(item))
            for each in item:
                self.call_append(context, each)
        elif isinstance(item, PartialGate):
            gate = item.placed(context)
            for qubit in gate.qubits:
                expect(qubit, _CirqQubit, "a qubit")
            self.add(context, gate)
        elif isinstance(item, DraftMeasurement):
            self.add(context, item)
        else:
            for part in expect(item, _CirqCircuit, "an operation or a circuit").contents():
                self.add(context, part)

    def call_qasm(self, context: ReadingState) -> Serialised:
        """Qiskit's method, for a circuit that passes through Qiskit on its way back."""
        return self.exported(context)

    def call_transform_qubits(self, context: ReadingState, mapping: object) -> Inert:
        return Inert()


def _circuit(context: ReadingState, *contents: object) -> _CirqCircuit:
    circuit = _CirqCircuit()
    circuit.call_append(context, contents)
    return circuit


def _measure(context: ReadingState, qubit: object, *, key: object) -> DraftMeasurement:
    return DraftMeasurement(expect(qubit, _CirqQubit, "a qubit"), expect(key, str, "a measurement key"))


def _qasm(context: ReadingState, circuit: object) -> Serialised:
    """OpenQASM gives each key a register, and the importer names its only bit."""
    text = stand_ins.exported(context, circuit)
    text.draft.measured = {f"m_{key}_0": qubit for key, qubit in text.draft.measured.items()}
    return text


@dataclass
class CirqSamples(StandIn):
    draft: CircuitDraft
    shots: object

    def counts(self, context: ReadingState, keys: object) -> RecordedCircuit:
        names = [expect(key, str, "a measurement key") for key in expect(keys, list, "a list of measurement keys")]
        if missing := [name for name in names if name not in self.draft.measured]:
            raise Faulty(f"nothing is measured under the key `{missing[0]}`")
        return self.draft.finish(context, names, self.shots)


class _CirqSimulator(StandIn):
    def call_run(self, context: ReadingState, program: object, repetitions: object = 1) -> CirqSamples:
        return CirqSamples(expect(program, _CirqCircuit, "a Cirq circuit").call_copy(context), repetitions)


def _simulator(context: ReadingState, seed: object = None, dtype: object = None) -> _CirqSimulator:
    return _CirqSimulator()


def _resolve(context: ReadingState, circuit: object, values: object, recursive: object = True) -> CircuitDraft:
    return expect(circuit, _CirqCircuit, "a Cirq circuit").bound(context, values)


CALLS: Calls = {
    "cirq.Circuit": _circuit,
    "cirq.NamedQubit": lambda context, name: _CirqQubit(expect(name, str, "a name")),
    "cirq.LineQubit": lambda context, place: _CirqQubit(expect(place, int, "a whole number")),
    "cirq.measure": _measure,
    "cirq.inverse": lambda context, circuit: expect(circuit, _CirqCircuit, "a Cirq circuit").inverse(context),
    "cirq.resolve_parameters": _resolve,
    "cirq.qasm": _qasm,
    "cirq.circuit_from_qasm": stand_ins.imported,
    "cirq.Simulator": _simulator,
    "cirq.DensityMatrixSimulator": _simulator,
    "cirq.TransformerContext": stand_ins.inert,
    "cirq.assert_circuits_with_terminal_measurements_are_equivalent": stand_ins.inert,
    "numpy.RandomState": stand_ins.inert,
    "sympy.Symbol": stand_ins.symbol,
    **{f"cirq.{name}": stand_ins.unchanged for name in TRANSFORMERS},
}
