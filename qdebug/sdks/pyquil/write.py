"""Quil text, and Python that builds a PyQuil `Program` named `program`. Both keep to Quil's standard gates."""

from __future__ import annotations

import json
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from qdebug.language.gates.gate import Unitary
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.source.prose import complex_text
from qdebug.runtime import circuit as c
from qdebug.runtime.angles import number_text
from qdebug.runtime.circuit import Apply, Definition, Inexpressible
from qdebug.sdks.markers.marker import Marker
from qdebug.sdks.pyquil.quil.statements import LOST_PRAGMA
from qdebug.sdks.pyquil.spelling import SPELLING
from qdebug.sdks.writing.python import PythonWriter, import_line, string
from qdebug.sdks.writing.writer import Writer, WritingScope, indented, paragraphs

_ADJOINTS = {"sdg": "s", "tdg": "t"}
_KEYWORDS = """
ADD AND AS BIT CALL CAPTURE CONTROLLED CONVERT DAGGER DECLARE DEFCAL DEFCIRCUIT DEFFRAME DEFGATE DEFWAVEFORM DELAY DIV
EQ EXCHANGE EXTERN FENCE FORKED GE GT HALT INCLUDE INTEGER IOR JUMP LABEL LE LOAD LT MATRIX MEASURE MOVE MUL NEG
NONBLOCKING NOP NOT OCTET OFFSET PERMUTATION PRAGMA PULSE REAL RESET SEQUENCE SHARING STORE SUB WAIT XOR BARENCO CAN
CPHASE00 CPHASE01 CPHASE10 FSIM PHASEDFSIM PISWAP PSWAP RXX RYY RZZ SQISW U XY mut
"""
_RESERVED = frozenset({*_KEYWORDS.split(), *SPELLING.gates.values()})
# In any case of letters.
_EXPRESSION_WORDS = ("pi", "i", "sin", "cos", "sqrt", "exp", "cis")


class _QuilInstructions(Writer):
    """What Quil text and Python for PyQuil have in common: the instructions to use."""

    def __init__(self, circuit: c.FlatCircuit) -> None:
        super().__init__(circuit)
        self._labels = 0
        self._loops: list[dict[str, str]] = []

    def is_reserved(self, name: str) -> bool:
        return name in _RESERVED or name.lower() in _EXPRESSION_WORDS

    @abstractmethod
    def spell(self, name: str, gate: Apply, controls: int, scope: WritingScope) -> str:
        """A gate whose first `controls` operands are those of CONTROLLED, and which has DAGGER if it has a power."""

    @abstractmethod
    def instruction(self, name: str, *operands: str) -> str: ...

    @abstractmethod
    def pragma(self, name: str, qubits: Sequence[str], text: str) -> str: ...

    def assertion(self, marker: Marker, qubits: Sequence[int]) -> list[str]:
        if marker.controls:
            raise Inexpressible("an assertion under a control")
        return [self.pragma(marker.name.upper(), self.scope.operands(qubits), marker.details)]

    def record(self, lost: LostAssertion) -> str:
        return self.pragma(LOST_PRAGMA, (), lost.text)

    def native(self, gate: Apply, scope: WritingScope) -> str | None:
        if isinstance(gate.base, str) and gate.base in _ADJOINTS and gate.powers in ((), (-1,)):
            gate = replace(gate.inverse(), base=_ADJOINTS[gate.base])
        base = gate.base
        if gate.negated or gate.powers not in ((), (-1,)):
            return None
        if isinstance(base, Definition):
            return None if gate.controls or gate.powers else self.spell(self.name_of(base), gate, 0, scope)
        if isinstance(base, Unitary):
            # Quil's first operand is the most significant bit.
            turned = replace(gate, targets=gate.targets[::-1])
            return self.spell(self.name_of_matrix(base), turned, len(gate.controls), scope) if gate.targets else None
        if (base, 0) not in SPELLING.gates:
            return None
        own = max(count for count in range(len(gate.controls) + 1) if (base, count) in SPELLING.gates)
        return self.spell(SPELLING.gates[base, own], gate, len(gate.controls) - own, scope)

    def other(self, instruction: c.Instruction) -> list[str]:
        if isinstance(instruction, c.FlatMeasure):
            target = [self.bit(instruction.bit)] if instruction.bit else []
            return [self.instruction("MEASURE", self.scope.qubits[instruction.qubit], *target)]
        if isinstance(instruction, c.FlatReset):
            return [self.instruction("RESET", self.scope.qubits[instruction.qubit])]
        if isinstance(instruction, c.Store):
            return [self.instruction("MOVE", self.bit(instruction.bit), str(instruction.value))]
        if isinstance(instruction, c.Exit):
            return [self.instruction("JUMP", self._loops[-1][instruction.kind])]
        if isinstance(instruction, c.Loop):
            start, end = self._label("loop"), self._label("end")
            self._loops.append({"continue": start, "break": end})
            turn = self._jump_unless(instruction.condition, end) + self.block(instruction.body)
            self._loops.pop()
            return [
                self.instruction("LABEL", start),
                *turn,
                self.instruction("JUMP", start),
                self.instruction("LABEL", end),
            ]
        return self._branch(instruction) if isinstance(instruction, c.Branch) else []

    def _branch(self, branch: c.Branch) -> list[str]:
        skip = self._label("else" if branch.otherwise else "end")
        lines = self._jump_unless(branch.condition, skip) + self.block(branch.body)
        if not branch.otherwise:
            return [*lines, self.instruction("LABEL", skip)]
        end = self._label("end")
        lines += [self.instruction("JUMP", end), self.instruction("LABEL", skip), *self.block(branch.otherwise)]
        return [*lines, self.instruction("LABEL", end)]

    def _jump_unless(self, condition: c.BitCondition, label: str) -> list[str]:
        if len(condition.patterns) == 1 and not condition.negated:
            return self._jump_on_mismatch(condition.patterns[0], label)
        matched = label if condition.negated else self._label("then")
        lines: list[str] = []
        for pattern in condition.patterns:
            following = self._label("next")
            lines += self._jump_on_mismatch(pattern, following)
            lines += [self.instruction("JUMP", matched), self.instruction("LABEL", following)]
        if condition.negated:
            return lines
        return [*lines, self.instruction("JUMP", label), self.instruction("LABEL", matched)]

    def _jump_on_mismatch(self, pattern: c.Pattern, label: str) -> list[str]:
        return [
            self.instruction("JUMP-UNLESS" if one else "JUMP-WHEN", label, self.bit(b)) for b, one in pattern.items()
        ]

    def _label(self, word: str) -> str:
        self._labels += 1
        return f"@{word}{self._labels}"


class QuilWriter(_QuilInstructions):
    title = "Quil"

    def text(self) -> str:
        width = sum(register.size for register in self.circuit.registers)
        self.scope = WritingScope(
            [str(qubit) for qubit in range(width)], {name: f"{v}[0]" for name, v in self.inputs.items()}
        )
        body = self.body()
        legend = [
            f"# {name}: qubit"
            + (f" {each.start}" if each.size == 1 else f"s {each.start} to {each.start + each.size - 1}")
            for each, name in zip(self.circuit.registers, self.registers, strict=True)
        ]
        declarations = [f"DECLARE {name} REAL[1]" for name in self.inputs.values()]
        declarations += [f"DECLARE {name} BIT[{each.size}]" for each, name in self.bit_registers.items()]
        return paragraphs(legend + declarations, *self.definitions, body)

    def inner_scope(self, definition: Definition) -> WritingScope:
        scope = super().inner_scope(definition)
        return replace(scope, symbols={name: f"%{spelling}" for name, spelling in scope.symbols.items()})

    def define(self, name: str, scope: WritingScope, body: list[str]) -> list[str]:
        parameters = f"({', '.join(scope.symbols.values())})" if scope.symbols else ""
        return [f"DEFCIRCUIT {name}{parameters} {' '.join(scope.qubits)}:", *indented(body or [f"I {scope.qubits[0]}"])]

    def define_matrix(self, name: str, matrix: Unitary) -> list[str]:
        rows = (", ".join(complex_text(entry, number_text) for entry in row) for row in matrix.matrix)
        return [f"DEFGATE {name}:", *indented(rows)]

    def spell(self, name: str, gate: Apply, controls: int, scope: WritingScope) -> str:
        arguments = f"({', '.join(scope.angles(gate.parameters))})" if gate.parameters else ""
        modifiers = "CONTROLLED " * controls + "DAGGER " * len(gate.powers)
        return self.instruction(modifiers + name + arguments, *scope.operands(gate.qubits))

    def instruction(self, name: str, *operands: str) -> str:
        return " ".join([name, *operands])

    def pragma(self, name: str, qubits: Sequence[str], text: str) -> str:
        quoted = [json.dumps(text, ensure_ascii=False)] if text else []
        return self.instruction("PRAGMA", name, *qubits, *quoted)


_CLASSES = {"LABEL": "JumpTarget", "JUMP": "Jump", "JUMP-WHEN": "JumpWhen", "JUMP-UNLESS": "JumpUnless"}


class PyquilWriter(_QuilInstructions, PythonWriter):
    title = "PyQuil"
    own_names = frozenset(
        {"circuit", "program", "Program", "DefGate", "Gate", "Label", "Pragma", "np", *_CLASSES.values()}
    )

    def is_reserved(self, name: str) -> bool:
        return _QuilInstructions.is_reserved(self, name) or PythonWriter.is_reserved(self, name)

    def text(self) -> str:
        self._gates: set[str] = set()
        self._classes: set[str] = set()
        body = [f"program += {line}" for line in self.body()]
        setup = [
            f"{name} = {each.start if each.scalar else f'range({each.start}, {each.start + each.size})'}"
            for each, name in zip(self.circuit.registers, self.registers, strict=True)
        ]
        setup.append(f"program = Program({', '.join(self.matrices.values())})")
        setup += [f'{name} = program.declare({string(name)}, "REAL")' for name in self.inputs.values()]
        setup += [f'{n} = program.declare({string(n)}, "BIT", {each.size})' for each, n in self.bit_registers.items()]
        imports = ["import numpy as np"] if self.matrices else []
        imports.append("from pyquil import Program")
        imports += import_line("pyquil.gates", self._gates)
        if self._labels:
            imports.append("from pyquil.quilatom import Label")
        return self.module(imports + import_line("pyquil.quilbase", self._classes), setup, body)

    def define(self, name: str, scope: WritingScope, body: list[str]) -> list[str]:
        header = f"def {name}({', '.join([*scope.symbols.values(), *scope.qubits])}):"
        return [header, *indented(["return Program(", *indented(f"{line}," for line in body), ")"])]

    def define_matrix(self, name: str, matrix: Unitary) -> list[str]:
        self._classes.add("DefGate")
        return [f"{name} = DefGate({string(name)}, np.array([", *self.matrix_rows(matrix), "], dtype=complex))"]

    def spell(self, name: str, gate: Apply, controls: int, scope: WritingScope) -> str:
        qubits = scope.operands(gate.qubits)
        if isinstance(gate.base, str):
            self._gates.add(name)
        function = f"{name}.get_constructor()" if isinstance(gate.base, Unitary) else name
        call = f"{function}({', '.join(scope.angles(gate.parameters) + qubits[controls:])})"
        return call + ".dagger()" * len(gate.powers) + "".join(f".controlled({q})" for q in qubits[:controls][::-1])

    def instruction(self, name: str, *operands: str) -> str:
        if name in _CLASSES:
            self._classes.add(_CLASSES[name])
            return f"{_CLASSES[name]}({', '.join([f'Label({string(operands[0][1:])})', *operands[1:]])})"
        self._gates.add(name)
        if name == "MEASURE" and len(operands) == 1:
            operands = (*operands, "None")
        return f"{name}({', '.join(operands)})"

    def pragma(self, name: str, qubits: Sequence[str], text: str) -> str:
        self._classes.add("Pragma")
        return f"Pragma({string(name)}, [{', '.join(qubits)}], {string(text)})"
