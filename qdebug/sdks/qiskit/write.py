"""Python that builds a Qiskit `QuantumCircuit` named `circuit`."""

from __future__ import annotations

from collections.abc import Sequence

from qdebug.language.gates.gate import Unitary
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.runtime import circuit as c
from qdebug.runtime.circuit import Apply, Definition
from qdebug.sdks.markers.marker import Marker
from qdebug.sdks.qiskit.spelling import CLASSES, SPELLING
from qdebug.sdks.writing.python import PythonWriter, import_line, string, suite
from qdebug.sdks.writing.writer import WritingScope, indented


class QiskitWriter(PythonWriter):
    title = "Qiskit"
    is_read_by_qiskit = defines_missing_gates = controls_definitions = True
    own_names = frozenset(
        {"circuit", "expr", "Parameter", "QuantumCircuit", "QuantumRegister", "ClassicalRegister"}
        | set(CLASSES.values())
    )

    def text(self) -> str:
        self._library: set[str] = set()
        self._uses_expressions = False
        self.scope = WritingScope(self.qubit_names(scalars_stand_alone=False), self.inputs)
        body = self.body()
        quantum = [(name, each.size) for each, name in zip(self.circuit.registers, self.registers, strict=True)]
        classical = [(name, each.size) for each, name in self.bit_registers.items()]
        classical += [(self.dropped, 1)] if self.dropped else []
        setup = [f"{variable} = Parameter({string(name)})" for name, variable in self.inputs.items()]
        setup += [f"{name} = QuantumRegister({size}, {string(name)})" for name, size in quantum]
        setup += [f"{name} = ClassicalRegister({size}, {string(name)})" for name, size in classical]
        setup.append(f"circuit = QuantumCircuit({', '.join(name for name, _ in quantum + classical)})")
        return self.module(self._imports(bool(classical)), setup, body)

    def _imports(self, has_bits: bool) -> list[str]:
        lines = [f"from qiskit import {'ClassicalRegister, ' if has_bits else ''}QuantumCircuit, QuantumRegister"]
        if self.inputs:
            lines.append("from qiskit.circuit import Parameter")
        if self._uses_expressions:
            lines.append("from qiskit.circuit.classical import expr")
        return lines + import_line("qiskit.circuit.library", self._library)

    def inner_scope(self, definition: Definition) -> WritingScope:
        return WritingScope([str(k) for k in range(len(definition.qubits))], super().inner_scope(definition).symbols)

    def define(self, name: str, scope: WritingScope, body: list[str]) -> list[str]:
        start = f"circuit = QuantumCircuit({len(scope.qubits)}, name={string(name)})"
        return [
            f"def {name}({', '.join(scope.symbols.values())}):",
            *indented([start, *body, "return circuit.to_gate()"]),
        ]

    def define_matrix(self, name: str, matrix: Unitary) -> list[str]:
        return [f"{name} = [", *self.matrix_rows(matrix), "]"]

    def native(self, gate: Apply, scope: WritingScope) -> str | None:
        angles, qubits = scope.angles(gate.parameters), scope.operands(gate.qubits)
        if isinstance(gate.base, str) and not (gate.powers or gate.negated):
            if method := SPELLING.gates.get((gate.base, len(gate.controls))):
                return f"circuit.{method}({', '.join(angles + qubits)})"
            if gate.base == "gphase" and not gate.controls:
                return f"circuit.global_phase += {angles[0]}"
            if gate.base in ("x", "p"):
                return f"circuit.mc{gate.base}({', '.join([*angles, _list(qubits[:-1]), qubits[-1]])})"
            if (gate.base, len(gate.controls)) == ("u", 1):
                return f"circuit.cu({', '.join([*angles, '0', *qubits])})"
        if isinstance(gate.base, Unitary) and gate.targets and not (gate.powers or gate.controls):
            return f"circuit.unitary({self.name_of_matrix(gate.base)}, {_list(qubits)})"
        made = self._instance(gate, angles)
        return made and f"circuit.append({made}, {_list(qubits)})"

    def _instance(self, gate: Apply, angles: list[str]) -> str | None:
        if gate.powers not in ((), (-1,)) or isinstance(gate.base, Unitary):
            # Qiskit controls a matrix by approximate synthesis; ours is exact.
            return None
        if isinstance(gate.base, Definition):
            if gate.controls and gate.base.has_controlled_u:
                return None
            name = self.name_of(gate.base)
        elif gate.base in CLASSES:
            name = CLASSES[gate.base]
            self._library.add(name)
        else:
            return None
        state = "".join(str(int(qubit not in gate.negated)) for qubit in reversed(gate.controls))
        made = f"{name}({', '.join(angles)})"
        if gate.powers:
            made += ".inverse()"
        if gate.negated:
            return f"{made}.control({len(state)}, ctrl_state={string(state)})"
        return f"{made}.control({len(state)})" if state else made

    def asserted_input(self, name: str) -> str:
        return name

    def assertion(self, marker: Marker, qubits: Sequence[int]) -> list[str]:
        spanned = dict.fromkeys([*qubits, *range(len(self.scope.qubits))])
        return [f"circuit.barrier({', '.join(self.scope.operands(spanned))}, label={string(marker.text)})"]

    def record(self, lost: LostAssertion) -> str:
        return f"circuit.barrier(0, label={string(lost.text)})"

    def other(self, instruction: c.Instruction) -> list[str]:
        qubits = self.scope.qubits
        if isinstance(instruction, c.FlatMeasure):
            return [f"circuit.measure({qubits[instruction.qubit]}, {self.stored_bit(instruction)})"]
        if isinstance(instruction, c.FlatReset):
            return [f"circuit.reset({qubits[instruction.qubit]})"]
        if isinstance(instruction, c.FlatBarrier):
            everywhere = len(instruction.qubits) == len(qubits)
            return [f"circuit.barrier({'' if everywhere else ', '.join(self.scope.operands(instruction.qubits))})"]
        if isinstance(instruction, c.Store):
            return [f"circuit.store({self.bit(instruction.bit)}, {bool(instruction.value)})"]
        if isinstance(instruction, c.Exit):
            return [f"circuit.{instruction.kind}_loop()"]
        assert isinstance(instruction, (c.Branch, c.Loop))
        condition, body = self._condition(instruction.condition), suite(self.block(instruction.body))
        if isinstance(instruction, c.Loop):
            return [f"with circuit.while_loop({condition}):", *body]
        if not instruction.otherwise:
            return [f"with circuit.if_test({condition}):", *body]
        # A branch inside the body must not take this one's name.
        name, otherwise = self.names.claim("else"), suite(self.block(instruction.otherwise))
        return [f"with circuit.if_test({condition}) as {name}:", *body, f"with {name}:", *otherwise]

    def _condition(self, condition: c.BitCondition) -> str:
        if len(condition.patterns) == 1 and condition.bits and not condition.negated:
            pattern = condition.patterns[0]
            if whole := c.whole_register(pattern):
                return f"({self.bit_registers[whole[0]]}, {whole[1]})"
            if len(pattern) == 1:
                return next(f"({self.bit(bit)}, {value})" for bit, value in pattern.items())
        self._uses_expressions = True
        if condition.constant is not None:
            return f"expr.lift({condition.constant})"
        text = _joined("logic_or", [self._pattern(pattern) for pattern in condition.patterns])
        return f"expr.logic_not({text})" if condition.negated else text

    def _pattern(self, pattern: c.Pattern) -> str:
        if whole := c.whole_register(pattern):
            return f"expr.equal({self.bit_registers[whole[0]]}, {whole[1]})"
        return _joined(
            "logic_and", [self.bit(b) if value else f"expr.logic_not({self.bit(b)})" for b, value in pattern.items()]
        )


def _joined(operator: str, terms: list[str]) -> str:
    """Joins terms as a balanced tree, since Python limits how deeply brackets nest."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return f"expr.{operator}({_joined(operator, terms[:half])}, {_joined(operator, terms[half:])})"


def _list(items: list[str]) -> str:
    return f"[{', '.join(items)}]"
