"""Python that builds a Toy circuit."""

from qdebug.sdks.writing.python import PythonWriter, string
from qdebug.sdks.writing.writer import WritingScope


class ToyWriter(PythonWriter):
    title = "Toy"
    own_names = frozenset({"toy", "circuit"})

    def text(self):
        width = len(self.qubit_names())
        self.scope = WritingScope([str(qubit) for qubit in range(width)], {})
        return self.module(["import toy"], [f"circuit = toy.Circuit({width})", *self.body()])

    def native(self, gate, scope):
        if gate.base not in ("h", "x", "p", "rz") or gate.negated or gate.powers or gate.is_symbolic:
            return None
        return _step("c" * len(gate.controls) + gate.base, scope.operands(gate.qubits), *scope.angles(gate.parameters))

    def assertion(self, marker, qubits):
        return [_step("note", self.scope.operands(qubits), string(marker.text))]


def _step(name, qubits, *values):
    return f"circuit.add({', '.join([string(name), '[' + ', '.join(qubits) + ']', *values])})"
