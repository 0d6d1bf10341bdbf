"""OpenQASM 2 and 3. Only the standard include is relied on: any other gate is defined in the file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from qdebug.language.gates.gate import Unitary, grouped_control_words, power_words
from qdebug.language.gates.standard_names import QELIB1_EXTENSIONS, STANDARD_NAMES
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.source.prose import call_text
from qdebug.runtime import circuit as c
from qdebug.runtime.angles import number_text
from qdebug.runtime.circuit import Apply, Definition, Inexpressible
from qdebug.sdks.markers.marker import Marker
from qdebug.sdks.markers.templates import CLASSICAL, names_in
from qdebug.sdks.reading.builder import RESERVED_NAMES
from qdebug.sdks.writing.decomposition import whole_power
from qdebug.sdks.writing.writer import Guards, Writer, WritingScope, flattened, indented, paragraphs, tested_bits

_RESERVED = {*RESERVED_NAMES, "CX"}
_READ_OTHERWISE_IN_2 = re.compile(r"(?<![\w\]])\d+\)? \^ |^(?!.*(?:prob|expval|negativity|~=)).*(?<!\*1\.0)/")
_MOST_TESTED_VALUES = 256
# Tools agree on the roots of these. Qiskit takes that of a rotation by scaling its angle, whatever the range.
_ROOTED_ALIKE = ("x", "y", "z", "h", "s", "sdg", "t", "tdg", "sx", "swap")


def _spellings(plain: str, controlled: str, **others: tuple[str, int]) -> dict[tuple[str, int], str]:
    found = {(name, 0): name for name in plain.split()} | {(name, 1): f"c{name}" for name in controlled.split()}
    return found | {meaning: name for name, meaning in others.items()}


class _OpenQasmWriter(Writer):
    is_read_by_qiskit = defines_missing_gates = True
    spellings: dict[tuple[str, int], str]

    def call(self, name: str, gate: Apply, scope: WritingScope, modifiers: Sequence[str] = ()) -> str:
        return call_text(modifiers, name, scope.angles(gate.parameters), scope.operands(gate.qubits)) + ";"

    def define(self, name: str, scope: WritingScope, body: list[str]) -> list[str]:
        return [f"gate {call_text((), name, scope.symbols.values(), scope.qubits)} {{", *indented(body, 2), "}"]

    def assertion(self, marker: Marker, qubits: Sequence[int]) -> list[str]:
        if marker.controls:
            raise Inexpressible("an assertion under a control")
        operands = self.scope.operands(qubits) if marker.is_template else self._targets(qubits)
        return [f"//% {self._statement(marker, operands)}"]

    def _statement(self, marker: Marker, operands: Sequence[str]) -> str:
        sizes = {name: each.size for each, name in zip(self.circuit.registers, self.registers, strict=True)}
        sizes |= {name: each.size for each, name in self.bit_registers.items()}
        return marker.statement(operands, resolve=lambda name: name.removeprefix(CLASSICAL), sizes=sizes)

    def _targets(self, qubits: Sequence[int]) -> list[str]:
        """A whole register goes by its name."""
        for register, name in zip(self.circuit.registers, self.registers, strict=True):
            if list(qubits) == list(range(register.start, register.start + register.size)):
                return [name]
        return self.scope.operands(qubits)

    def record(self, lost: LostAssertion) -> str:
        return f"// {lost.text}"

    def other(self, instruction: c.Instruction) -> list[str]:
        if isinstance(instruction, c.FlatReset):
            return [f"reset {self.scope.qubits[instruction.qubit]};"]
        if isinstance(instruction, c.FlatBarrier) and instruction.qubits:
            return [f"barrier {', '.join(self.scope.operands(instruction.qubits))};"]
        return super().other(instruction)


class Qasm3Writer(_OpenQasmWriter):
    """`U` and `u3` are avoided, since tools disagree about their global phase."""

    title = "OpenQASM 3"
    controls_definitions = True
    spellings = _spellings(
        "gphase id x y z h s sdg t tdg sx p rx ry rz swap", "x y z h p rx ry rz swap", ccx=("x", 2), cu=("phased_u", 1)
    )

    def is_reserved(self, name: str) -> bool:
        return name in _RESERVED or name in STANDARD_NAMES[3]

    def text(self) -> str:
        body = self.body()
        declarations = [f"input float[64] {name};" for name in self.inputs.values()]
        for kind, pairs in (
            ("qubit", zip(self.circuit.registers, self.registers, strict=True)),
            ("bit", self.bit_registers.items()),
        ):
            declarations += [f"{kind}{'' if each.scalar else f'[{each.size}]'} {name};" for each, name in pairs]
        return paragraphs(["OPENQASM 3.0;", 'include "stdgates.inc";'], *self.definitions, declarations, body)

    def inner_scope(self, definition: Definition) -> WritingScope:
        """Qiskit's importer binds a gate's parameters in alphabetical order, so that is the order they are in."""
        scope = super().inner_scope(definition)
        if list(scope.symbols.values()) != sorted(scope.symbols.values()):
            digits = len(str(len(scope.symbols)))
            numbered = (f"p{k:0{digits}}_{name}" for k, name in enumerate(definition.parameters))
            scope = super().inner_scope(replace(definition, parameters=tuple(numbered)))
        return replace(scope, symbols=dict(zip(definition.parameters, scope.symbols.values(), strict=True)))

    def assertion(self, marker: Marker, qubits: Sequence[int]) -> list[str]:
        """Only a gate can be controlled, so one under controls gets a gate of its own."""
        if not marker.controls:
            return super().assertion(marker, qubits)
        if names_in(marker.state) or not marker.width:
            raise Inexpressible("an assertion on classical values under a control")
        name = self.names.claim("assertion")
        scope = self.inner_scope(Definition(name, (), tuple(f"q{k}" for k in range(marker.width)), ()))
        self.names.keep_clear_of(scope.qubits)
        self.definitions.append(self.define(name, scope, [f"//% {marker.statement(scope.qubits)}"]))
        modifiers = ["ctrl" if value == "1" else "negctrl" for value in marker.controls]
        return [call_text(modifiers, name, (), self.scope.operands(qubits)) + ";"]

    def bit(self, bit: c.Bit) -> str:
        return self.bit_registers[bit.register] if bit.register.scalar else super().bit(bit)

    def native(self, gate: Apply, scope: WritingScope) -> str | None:
        base = gate.base
        if isinstance(base, Unitary):
            return None
        if isinstance(base, str) and not (gate.powers or gate.negated):
            if name := self.spellings.get((base, len(gate.controls))):
                return self.call(name, gate, scope)
            if (base, len(gate.controls)) == ("u", 1):
                return self.call("cu", replace(gate, parameters=(*gate.parameters, 0.0)), scope)
        if base in ("u0", "u2", "U", "phased_u", "std_u2", "std_u3"):
            return None
        if base == "gphase" and (gate.controls or gate.powers):
            return None
        if whole_power(gate) is None and not (base in _ROOTED_ALIKE and len(gate.powers) == 1):
            return None
        if isinstance(base, str) and (base, 0) not in self.spellings:
            base = self.stand_in(base)
        if isinstance(base, Definition) and gate.controls and (gate.is_symbolic or base.has_controlled_u):
            # Qiskit's importer fails to add controls to these, so they are moved into a definition.
            return None
        if gate.is_symbolic and gate.powers not in ((), (-1,)) and abs(whole_power(gate) or 9) <= 8:
            return None
        modifiers = grouped_control_words(gate.controls, gate.negated) + power_words(gate.powers, _exponent)
        return self.call(base if isinstance(base, str) else self.name_of(base), gate, scope, modifiers)

    def other(self, instruction: c.Instruction) -> list[str]:
        if isinstance(instruction, c.FlatMeasure):
            target = f"{self.bit(instruction.bit)} = " if instruction.bit else ""
            return [f"{target}measure {self.scope.qubits[instruction.qubit]};"]
        if isinstance(instruction, c.Store):
            return [f"{self.bit(instruction.bit)} = {instruction.value};"]
        if isinstance(instruction, c.Exit):
            return [f"{instruction.kind};"]
        if not isinstance(instruction, (c.Branch, c.Loop)):
            return super().other(instruction)
        word = "if" if isinstance(instruction, c.Branch) else "while"
        lines = [f"{word} ({self._condition(instruction.condition)}) {{", *indented(self.block(instruction.body), 2)]
        if isinstance(instruction, c.Branch) and instruction.otherwise:
            lines += ["} else {", *indented(self.block(instruction.otherwise), 2)]
        return [*lines, "}"]

    def _condition(self, condition: c.BitCondition) -> str:
        if condition.constant is not None:
            return str(condition.constant).lower()
        terms = [self._pattern(pattern) for pattern in condition.patterns]
        text = " || ".join(f"({term})" if "&&" in term and len(terms) > 1 else term for term in terms)
        if not condition.negated:
            return text
        return text.replace("==", "!=") if len(terms) == 1 and "==" in text else f"!({text})"

    def _pattern(self, pattern: c.Pattern) -> str:
        whole = c.whole_register(pattern)
        if whole and not whole[0].scalar:
            return f"{self.bit_registers[whole[0]]} == {whole[1]}"
        return " && ".join(self.bit(bit) if value else f"!{self.bit(bit)}" for bit, value in pattern.items())


def _exponent(power: float) -> str:
    return str(power) if isinstance(power, int) else number_text(power)


class Qasm2Writer(_OpenQasmWriter):
    """Keeps to the gates of the original `qelib1.inc`. Phases are exact with those gates as Qiskit reads them."""

    title = "OpenQASM 2"
    lower_case_names = True
    stores_bits = False
    spellings = _spellings(
        "id x y z h s sdg t tdg rx ry rz u2", "x y z h rz", u1=("p", 0), u3=("u", 0), cu1=("p", 1), cu3=("u", 1)
    ) | {("x", 2): "ccx"}

    def is_reserved(self, name: str) -> bool:
        return name in _RESERVED or name in self.spellings.values()

    def is_taken_by_gate(self, name: str) -> bool:
        """Longer versions of the include declare these too, so only those very gates may have their names."""
        return name in QELIB1_EXTENSIONS.split()

    def text(self) -> str:
        if self.inputs:
            name = next(iter(self.inputs))
            gates = (each for each in c.all_instructions(self.circuit.body) if isinstance(each, Apply))
            with self.blaming(next((each for each in gates if each.is_symbolic), c.FlatBarrier(()))):
                raise Inexpressible(f"the input `{name}`; give it a value with --input {name}=VALUE")
        self.scope = WritingScope(self.qubit_names(scalars_stand_alone=False), {})
        body = self.body()
        declarations = [
            f"qreg {n}[{each.size}];" for each, n in zip(self.circuit.registers, self.registers, strict=True)
        ]
        declarations += [f"creg {name}[{each.size}];" for each, name in self.bit_registers.items()]
        declarations += [f"creg {self.dropped}[1];"] if self.dropped else []
        return paragraphs(["OPENQASM 2.0;", 'include "qelib1.inc";'], *self.definitions, declarations, body)

    def native(self, gate: Apply, scope: WritingScope) -> str | None:
        if gate.powers or gate.negated or isinstance(gate.base, Unitary):
            return None
        if isinstance(gate.base, Definition):
            return None if gate.controls else self.call(self.name_of(gate.base), gate, scope)
        name = self.spellings.get((gate.base, len(gate.controls)))
        return name and self.call(name, gate, scope)

    def other(self, instruction: c.Instruction) -> list[str]:
        if isinstance(instruction, c.FlatMeasure):
            return [f"measure {self.scope.qubits[instruction.qubit]} -> {self.stored_bit(instruction)};"]
        return self._branch(instruction) if isinstance(instruction, c.Branch) else super().other(instruction)

    def _statement(self, marker: Marker, operands: Sequence[str]) -> str:
        text = super()._statement(marker, operands)
        if marker.is_template and _READ_OTHERWISE_IN_2.search(text):
            raise Inexpressible("an integer division, or an exclusive or of numbers, in an assertion")
        return text

    def _branch(self, branch: c.Branch) -> list[str]:
        lines: list[str] = []
        steps = []
        for guards, instruction in flattened(branch):
            if isinstance(instruction, c.FlatAssertion):
                self.lose(instruction, f"{self.title} cannot express an assertion under a condition")
            else:
                steps.append((guards, instruction))
        tested = {bit for guards, _ in steps for bit in tested_bits(guards)}
        for number, (guards, instruction) in enumerate(steps, 1):
            register, values = _tested_values(guards)
            if (number < len(steps) or len(values) > 1) and not tested.isdisjoint(c.written_bits([instruction])):
                raise Inexpressible("a block that measures into a bit that its own condition tests")
            name = self.bit_registers[register]
            lines += [f"if ({name} == {value}) {line}" for line in self.block([instruction]) for value in values]
        return lines


def _tested_values(guards: Guards) -> tuple[c.BitRegister, list[int]]:
    """The register that conditions test, and each value of it for which all of them hold."""
    bits = tested_bits(guards)
    register = bits[0].register
    if any(bit.register is not register for bit in bits):
        raise Inexpressible("a condition on several registers at once")
    first = guards[0]
    if len(guards) == 1 == len(first.patterns) and not first.negated and (whole := c.whole_register(first.patterns[0])):
        return register, [whole[1]]
    if 1 << register.size > _MOST_TESTED_VALUES:
        raise Inexpressible(f"a condition other than `{register.name} == value` on so wide a register")
    patterns = ({c.Bit(register, k): n >> k & 1 for k in range(register.size)} for n in range(1 << register.size))
    return register, [n for n, known in enumerate(patterns) if all(each.given(known).constant for each in guards)]
