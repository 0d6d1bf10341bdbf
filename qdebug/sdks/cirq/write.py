"""Python that builds a `cirq.Circuit` named `circuit`.

A register that is measured in one go and never tested is one key, its highest bit first. Otherwise each bit is a key:
bit 0 of `c` is `c_0`.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from qdebug.language.gates.gate import Unitary
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.runtime import circuit as c
from qdebug.runtime.angles import Angle, AngleFormula, angle_text, number_text
from qdebug.runtime.circuit import Apply, Definition, Inexpressible
from qdebug.sdks.cirq.spelling import SPELLING
from qdebug.sdks.markers.marker import Marker
from qdebug.sdks.writing.python import PythonWriter, string
from qdebug.sdks.writing.writer import Guards, TargetNames, WritingScope, flattened, indented, tested_bits

# Cirq's power of these is the principal one.
_POWERED = ("x", "y", "z", "h", "s", "t", "swap", "iswap")
_ROOTS = {"sdg": ("S", -1), "tdg": ("T", -1), "sx": ("X", 0.5), "sxdg": ("X", -0.5)}


class CirqWriter(PythonWriter):
    title = "Cirq"
    defines_missing_gates = controls_definitions = True
    stores_bits = declares_bits = False
    own_names = frozenset({"cirq", "circuit", "np", "sympy", "QasmUGate"})

    def text(self) -> str:
        self._keys: dict[c.Bit, str] = {}
        self._whole_keys: dict[c.BitRegister, str] = {}
        self._key_names = TargetNames(lambda _: False)
        self._uses_sympy, self._uses_qasm_u = bool(self.inputs), False
        setup = [f"{variable} = sympy.Symbol({string(name)})" for name, variable in self.inputs.items()]
        for register, name in zip(self.circuit.registers, self.registers, strict=True):
            ends = f"{register.start}, {register.start + register.size}" if register.start else str(register.size)
            setup.append(f"{name} = cirq.LineQubit{f'({register.start})' if register.scalar else f'.range({ends})'}")
        self._in_one_go = _measured_in_one_go(self.circuit.body)
        body = self._idle_qubits() + self.body()
        imports = ["import cirq"]
        if self.matrices:
            imports.append("import numpy as np")
        if self._uses_sympy:
            imports.append("import sympy")
        if self._uses_qasm_u:
            imports.append("from cirq.circuits.qasm_output import QasmUGate")
        return self.module(imports, setup, ["circuit = cirq.Circuit(", *_items(body), ")"])

    @property
    def measured_bits(self) -> dict[str, list[c.Bit]]:
        """The bits of each key, in the order of its record. They are known once the text is written."""
        whole = {key: [c.Bit(each, k) for k in reversed(range(each.size))] for each, key in self._whole_keys.items()}
        return whole | {key: [bit] for bit, key in self._keys.items()}

    def _idle_qubits(self) -> list[str]:
        """A circuit has only the qubits that it acts on."""
        used: set[int] = set()
        for each in c.all_instructions(self.circuit.body):
            if (
                isinstance(each, Apply)
                and isinstance(each.base, str)
                and each.base not in ("id", "u0")
                and not each.powers
            ):
                used.update(each.qubits)
            elif isinstance(each, Apply) and each.expansion:
                used.update(q for gate in each.expansion if gate.unitary.name != "u0" for q in gate.qubits)
            elif isinstance(each, (c.FlatMeasure, c.FlatReset)):
                used.add(each.qubit)
        idle = [name for qubit, name in enumerate(self.scope.qubits) if qubit not in used]
        return [f"cirq.I.on_each({', '.join(idle)})"] if idle else []

    def define(self, name: str, scope: WritingScope, body: list[str]) -> list[str]:
        header = f"def {name}({', '.join([*scope.symbols.values(), *scope.qubits])}):"
        return [header, *indented(["return cirq.CircuitOperation(cirq.FrozenCircuit(", *_items(body), "))"])]

    def define_matrix(self, name: str, matrix: Unitary) -> list[str]:
        return [f"{name} = cirq.MatrixGate(np.array([", *self.matrix_rows(matrix), "]))"]

    def native(self, gate: Apply, scope: WritingScope) -> str | None:
        qubits = ", ".join(scope.operands(gate.qubits))
        if isinstance(gate.base, str) and not (gate.powers or gate.negated):
            name = SPELLING.gates.get((gate.base, len(gate.controls)))
            if name in SPELLING.constant_gates:
                return f"cirq.{name}({qubits})"
            if gate.base == "p" and len(gate.controls) == 1:
                return f"cirq.CZPowGate(exponent={_turns(gate.parameters[0], scope)})({qubits})"
        operation = self._uncontrolled(gate, scope)
        if operation is None or not gate.controls:
            return operation
        needed = [int(qubit not in gate.negated) for qubit in gate.controls]
        values = f", control_values={needed}" if gate.negated else ""
        return f"{_before_a_dot(operation)}.controlled_by({', '.join(scope.operands(gate.controls))}{values})"

    def _uncontrolled(self, gate: Apply, scope: WritingScope) -> str | None:
        base, targets = gate.base, ", ".join(scope.operands(gate.targets))
        if (
            isinstance(base, str)
            and base in _POWERED
            and len(gate.powers) <= 1
            and all(abs(k) < 1e3 for k in gate.powers)
        ):
            return f"cirq.{SPELLING.gates[base, 0]}({targets})" + "".join(f" ** {number_text(k)}" for k in gate.powers)
        if isinstance(base, Definition) and gate.powers in ((), (-1,)):
            call = f"{self.name_of(base)}({', '.join(scope.angles(gate.parameters) + scope.operands(gate.targets))})"
            return f"cirq.inverse({call})" if gate.powers else call
        if gate.powers or isinstance(base, Definition):
            return None
        if isinstance(base, Unitary):
            return (
                f"{self.name_of_matrix(base)}({', '.join(scope.operands(gate.targets[::-1]))})"
                if gate.targets
                else None
            )
        if base in _ROOTS:
            return f"cirq.{_ROOTS[base][0]}({targets}) ** {_ROOTS[base][1]}"
        if base == "gphase":
            phase = f"1j ** ({_turns(gate.parameters[0] * 2.0, scope)})"
            return None if gate.controls else f"cirq.global_phase_operation({phase})"
        made = self._standard(base, gate.parameters, scope)
        return made and f"{made}({targets})"

    def _standard(self, base: str, angles: Sequence[Angle], scope: WritingScope) -> str | None:
        if base == "id":
            return "cirq.I"
        if base in ("rx", "ry", "rz"):
            return f"cirq.{base}({scope.angles(angles)[0]})"
        if base == "p":
            return f"cirq.ZPowGate(exponent={_turns(angles[0], scope)})"
        if base in ("rxx", "ryy", "rzz"):
            return f"cirq.{base[1:].upper()}PowGate(exponent={_turns(angles[0], scope)}, global_shift=-0.5)"
        # QasmUGate wraps θ into [0, 2π), which outside that range changes its sign.
        if base == "u" and not any(isinstance(each, AngleFormula) for each in angles) and 0 <= angles[0] < 6.28:  # type: ignore[operator]
            self._uses_qasm_u = True
            return f"QasmUGate({', '.join(_turns(angle, scope) for angle in angles)})"
        return None

    def block(self, body: Sequence[c.Instruction]) -> list[str]:
        """Cirq's only loop runs at least once, so it stands for a loop and a turn just before it."""
        lines: list[str] = []
        start = 0
        for place, loop in enumerate(body):
            if not isinstance(loop, c.Loop) or (first := place - len(loop.body)) < start:
                continue
            if list(body[first:place]) == loop.body and c.written_bits(loop.body) >= set(loop.condition.bits):
                lines += super().block(body[start:first]) + self._repeated(loop)
                start = place + 1
        return lines + super().block(body[start:])

    def _repeated(self, loop: c.Loop) -> list[str]:
        if not self._keys.keys() >= _tested_before_written(loop.body):
            with self.blaming(loop):
                raise Inexpressible("a loop that tests a bit before it has ever been measured")
        operations = ", ".join(self.block(loop.body))
        until = f"repeat_until=cirq.SympyCondition({self._condition(~loop.condition)})"
        return [f"cirq.CircuitOperation(cirq.FrozenCircuit({operations}), use_repetition_ids=False, {until})"]

    def asserted_bit(self, bit: c.Bit) -> str:
        if bit.register in self._whole_keys:
            return f"{self._whole_keys[bit.register]}[{bit.place}]"
        if bit not in self._keys:
            raise Inexpressible("an assertion on a bit that has not been measured")
        return f"{self._keys[bit]}[0]"

    def asserted_input(self, name: str) -> str:
        return name

    def assertion(self, marker: Marker, qubits: Sequence[int]) -> list[str]:
        controls, targets = qubits[: len(marker.controls)], qubits[len(marker.controls) :]
        # In Cirq's vectors and kets the first qubit is the most significant.
        ordered = targets if marker.is_positional else targets[::-1]
        spanned = dict.fromkeys([*controls, *ordered, *range(len(self.scope.qubits))])
        return [f"cirq.identity_each({', '.join(self.scope.operands(spanned))}).with_tags({string(marker.text)})"]

    def record(self, lost: LostAssertion) -> str:
        return f"cirq.global_phase_operation(1).with_tags({string(lost.text)})"

    def other(self, instruction: c.Instruction) -> list[str]:
        if isinstance(instruction, c.FlatMeasure) and instruction.bit and instruction.bit.register in self._in_one_go:
            register = instruction.bit.register
            if instruction.bit.place:
                return []
            self._whole_keys[register] = self._key_names.claim(self.bit_registers[register])
            key = string(self._whole_keys[register])
            return [f"cirq.measure({', '.join(self.scope.operands(self._in_one_go[register]))}, key={key})"]
        if isinstance(instruction, c.FlatMeasure):
            return [f"cirq.measure({self.scope.qubits[instruction.qubit]}, key={string(self._key(instruction.bit))})"]
        if isinstance(instruction, c.FlatReset):
            return [f"cirq.reset({self.scope.qubits[instruction.qubit]})"]
        if isinstance(instruction, c.Loop):
            raise Inexpressible("a loop that depends on a measurement, unless it repeats what comes just before it")
        if isinstance(instruction, c.Branch):
            return [line for guards, inner in flattened(instruction) for line in self._guarded(guards, inner)]
        return super().other(instruction)

    def _key(self, bit: c.Bit | None) -> str:
        if bit is None:
            return self._key_names.claim("dropped")
        if bit not in self._keys:
            name = self.bit_registers[bit.register]
            self._keys[bit] = self._key_names.claim(name if bit.register.scalar else f"{name}_{bit.place}")
        return self._keys[bit]

    def _zeros(self, guards: Guards) -> c.Pattern:
        """A key that has not been measured cannot be tested, but its bit is still 0."""
        return {bit: 0 for bit in tested_bits(guards) if bit not in self._keys}

    def _guarded(self, guards: Guards, instruction: c.Instruction) -> list[str]:
        if isinstance(instruction, c.FlatMeasure):
            with self.blaming(instruction):
                raise Inexpressible("a measurement under a classical condition")
        conditions = [each.given(self._zeros(guards)) for each in guards]
        if any(each.constant is False for each in conditions):
            return []
        tests = ", ".join(test for each in conditions if each.constant is None for test in self._tests(each))
        lines = self.block([instruction])
        if not tests:
            return lines
        if isinstance(instruction, c.FlatAssertion):
            # `with_classical_controls` would drop the tag.
            return [f"cirq.ClassicallyControlledOperation({line}, [{tests}])" for line in lines]
        return [f"{_before_a_dot(line)}.with_classical_controls({tests})" for line in lines]

    def _tests(self, condition: c.BitCondition) -> list[str]:
        if len(condition.patterns) > 1 or condition.negated:
            return [self._condition(condition)]
        return [string(self._keys[b]) if value else self._equals(b, 0) for b, value in condition.patterns[0].items()]

    def _condition(self, condition: c.BitCondition) -> str:
        terms = [_joined("And", [self._equals(*item) for item in pattern.items()]) for pattern in condition.patterns]
        return f"sympy.Not({_joined('Or', terms)})" if condition.negated else _joined("Or", terms)

    def _equals(self, bit: c.Bit, value: int) -> str:
        self._uses_sympy = True
        return f"sympy.Eq(sympy.Symbol({string(self._keys[bit])}), {value})"


def _measured_in_one_go(body: Sequence[c.Instruction]) -> dict[c.BitRegister, list[int]]:
    """The registers that can be one key, each with its qubits. That of the highest bit comes first."""
    uses, found = Counter(bit.register for bit in c.used_bits(body, in_claims=False)), {}
    for _, group in groupby(body, lambda each: isinstance(each, c.FlatMeasure)):
        run = [each for each in group if isinstance(each, c.FlatMeasure)]
        qubits = {each.bit: each.qubit for each in run if each.bit}
        for register in {bit.register for bit in qubits}:
            order = [qubits.get(c.Bit(register, place), -1) for place in reversed(range(register.size))]
            if uses[register] == register.size == len(set(order) - {-1}):
                found[register] = order
    return found


def _tested_before_written(body: Sequence[c.Instruction]) -> set[c.Bit]:
    """The bits through which one turn of a loop tells the next something."""
    unwritten, found = c.written_bits(body), set()
    for each in c.all_instructions(body):
        if isinstance(each, (c.Branch, c.Loop)):
            found |= unwritten.intersection(each.condition.bits)
        elif isinstance(each, c.FlatMeasure):
            unwritten -= {each.bit}
    return found


def _joined(operator: str, terms: list[str]) -> str:
    return terms[0] if len(terms) == 1 else f"sympy.{operator}({', '.join(terms)})"


def _turns(angle: Angle, scope: WritingScope) -> str:
    """An angle in Cirq's half turns."""
    if isinstance(angle, AngleFormula):
        return angle_text(angle / math.pi, scope.symbols)
    text = angle_text(angle, {})
    return number_text(float(f"{angle / math.pi:.16g}")) if "pi" in text or not angle else f"{text}/pi"


def _before_a_dot(operation: str) -> str:
    return f"({operation})" if "**" in operation else operation


def _items(lines: list[str]) -> list[str]:
    return indented(f"{line}," for line in lines)
