"""What all writers do alike: name things, and break a gate down until the target has a word for each part."""

from __future__ import annotations

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from string import ascii_lowercase

from qdebug.language.gates.gate import Unitary
from qdebug.language.gates.table import BASES, lookup
from qdebug.language.qasm.assertions.lost import LostAssertion
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime import circuit as c
from qdebug.runtime.angles import Angle, AngleSymbol, angle_text
from qdebug.runtime.circuit import Apply, Definition, Inexpressible
from qdebug.sdks.markers.marker import Marker, lost_at, origin_of
from qdebug.sdks.markers.templates import CLASSICAL, classical_name, own_name, with_names
from qdebug.sdks.sdk import Unsupported
from qdebug.sdks.writing.decomposition import expand, synthesise, without_powers

# Qiskit's transpiler and Aer know these by name alone, and would run their own gate in place of a body, or crash.
QISKIT_INSTRUCTIONS = re.compile(
    r"mc(x_gray|[xyzp]|phase|r[xyz]?|swap|sx|u[123]?|mt)|cu2|rcccx|global_phase|unitary|diagonal|multiplexer|pauli"
    r"|initialize|permutation|clifford|linear_function|annotated|pauli_product_(rotation|measurement)|PauliEvolution"
    r"|(Full|Half|Modular)Adder|Multiplier|IntComp|WeightedSum|kraus|superop|quantum_channel|roerror|qerror_loc"
    r"|store|if_else|switch_case|(for|while|break|continue)_loop|save_(state|statevector|unitary|probabilities)"
)
Guards = tuple[c.BitCondition, ...]
# These come to one or two gates, which say more than a name would.
_NEVER_NAMED = {"id", "u0", "u2", "U", "phased_u", "std_u2", "std_u3", "s", "sdg", "t", "tdg"}


class TargetNames:
    """One namespace of generated code. A user's name is kept where it is a plain, free identifier.

    With `lower_case_first`, as in OpenQASM 2, a name starts with a small letter.
    """

    def __init__(self, is_reserved: Callable[[str], bool], lower_case_first: bool = False) -> None:
        self._is_reserved, self._lower_case_first = is_reserved, lower_case_first
        self._taken: set[str] = set()
        self._local: set[str] = set()
        self._next_number: dict[str, int] = {}

    def claim(self, wanted: str, also_avoid: Callable[[str], object] = lambda _: False) -> str:
        stem = re.sub(r"[^A-Za-z0-9_]", "_", "".join(map(_spelt_out, wanted))).lstrip("_")
        stem = stem if stem[:1].isalpha() else f"n{stem}"
        name = stem = stem[0].lower() + stem[1:] if self._lower_case_first else stem
        while name in self._taken or name in self._local or self._is_reserved(name) or also_avoid(name):
            number = self._next_number[stem] = self._next_number.get(stem, 0) + 1
            name = f"{stem}_{number if number > 1 else ''}"
        self._taken.add(name)
        return name

    def keep_clear_of(self, local_names: Iterable[str]) -> None:
        """Later names avoid these, which inner namespaces may go on using."""
        self._local.update(local_names)

    def inner(self, harmless: Container[str]) -> TargetNames:
        """A namespace whose names hide none of this one's but those `harmless` to hide."""
        taken = self._taken
        return TargetNames(lambda n: (n in taken and n not in harmless) or self._is_reserved(n), self._lower_case_first)


def _spelt_out(character: str) -> str:
    """θ is theta."""
    words = unicodedata.name(character, "").split()
    return words[-1].lower() if words[:1] == ["GREEK"] else character


def comment_text(text: str) -> str:
    """Users' text, made safe to stand in a comment on one line."""
    return "".join(character if character.isprintable() else "?" for character in " ".join(text.split()))


_IN_WORDS = {
    c.FlatMeasure: "a measurement",
    c.FlatReset: "a reset",
    c.Store: "an assignment to a bit",
    c.Branch: "a condition on measured bits",
    c.Loop: "a loop that depends on a measurement",
    c.Exit: "a jump in a loop that depends on a measurement",
}


@dataclass(frozen=True, slots=True)
class WritingScope:
    """How qubits and symbols are spelt in the main program or in a definition."""

    qubits: Sequence[str]
    symbols: dict[str, str]

    def operands(self, qubits: Iterable[int]) -> list[str]:
        return [self.qubits[qubit] for qubit in qubits]

    def angles(self, angles: Iterable[Angle]) -> list[str]:
        return [angle_text(angle, self.symbols) for angle in angles]


class Writer(ABC):
    """Writes a flat circuit for one target. A subclass spells single instructions, and may raise `Inexpressible`.

    It needs words for `h`, `x`, `p`, `rz`, `cp`, `cx` and `ccx`, into which every other gate can be broken down. What
    it has no method for is refused at the statement that needs it.
    """

    title: str
    lower_case_names = False
    # Whether a gate that the target lacks gets a definition, or is written out at each use.
    defines_missing_gates = False
    # Whether controls can be put on a call of a definition.
    controls_definitions = False
    is_read_by_qiskit = False
    # Whether a bit can be given a value other than by measuring.
    stores_bits = True
    # Whether a register exists, with zeros, before anything writes it.
    declares_bits = True

    def __init__(self, circuit: c.FlatCircuit) -> None:
        self.circuit = replace(circuit, body=[*self._constant_outputs(circuit), *circuit.body])
        self.lost = dict.fromkeys(circuit.lost)
        self.names = TargetNames(self.is_reserved, self.lower_case_names)
        self.registers = [self._variable(each.name.replace("$", "q")) for each in circuit.registers]
        self.bit_registers = {each: self._variable(each.name) for each in circuit.bit_registers}
        self.inputs = {name: self._variable(name) for name in circuit.inputs}
        self._variables = {*self.registers, *self.bit_registers.values()}
        self.scope = WritingScope(self.qubit_names(), self.inputs)
        self.definitions: list[list[str]] = []
        # The name of each gate that is given by its matrix.
        self.matrices: dict[bytes, str] = {}
        self.dropped: str | None = None
        self._defined: dict[Definition, str] = {}
        self._derived: dict[tuple[object, ...], Definition] = {}

    @abstractmethod
    def is_reserved(self, name: str) -> bool: ...

    @abstractmethod
    def text(self) -> str:
        """The whole program."""

    @abstractmethod
    def native(self, gate: Apply, scope: WritingScope) -> str | None:
        """The gate as one statement, if the target has one."""

    def define(self, name: str, scope: WritingScope, body: list[str]) -> list[str]:
        """The lines of a gate's definition, for a target whose `native` asks for `name_of` one."""
        raise Inexpressible("a gate's definition")

    def define_matrix(self, name: str, matrix: Unitary) -> list[str]:
        """The lines that name a matrix, for a target whose `native` asks for `name_of_matrix`."""
        raise Inexpressible("a gate that is given by its matrix")

    def other(self, instruction: c.Instruction) -> list[str]:
        """Anything but a gate or an assertion. A barrier does nothing, so a target may leave it out."""
        if isinstance(instruction, c.FlatBarrier):
            return []
        raise Inexpressible(_IN_WORDS[type(instruction)])

    def assertion(self, marker: Marker, qubits: Sequence[int]) -> list[str]:
        """`qubits` are its controls and then its targets, the least significant first.

        The writer for a big-endian SDK must reverse the targets, unless the marker `is_positional`.
        """
        raise Inexpressible("an assertion")

    def record(self, lost: LostAssertion) -> str:
        """The statement that leaves a check of the translation undecided. Without one, there is no translation."""
        message = f"{self.title} can neither keep this assertion nor record its loss: {lost.reason}"
        raise InputError("untranslatable", message, lost.span)

    def _constant_outputs(self, circuit: c.FlatCircuit) -> list[c.Instruction]:
        """Without stores, constants are measured from the first qubit, whose state is known at the start."""
        ones = [bit for bit, value in circuit.constants.items() if value]
        if self.stores_bits:
            return [c.Store(bit, 1) for bit in ones]
        zeros = [] if self.declares_bits else [bit for bit, value in circuit.constants.items() if not value]
        if (ones or zeros) and not circuit.registers:
            raise InputError("untranslatable", f"{self.title} cannot express an output of a program without qubits")
        flips = [Apply("x", (0,))] if ones else []
        return [*flips, *(c.FlatMeasure(0, bit) for bit in ones), *flips, *(c.FlatMeasure(0, bit) for bit in zeros)]

    def is_taken_by_gate(self, name: str) -> bool:
        """Whether a name that is free for a standard gate's definition is not so for a variable."""
        return False

    def _variable(self, name: str) -> str:
        return self.names.claim(name, self.is_taken_by_gate)

    def qubit_names(self, scalars_stand_alone: bool = True) -> list[str]:
        return [
            name if register.scalar and scalars_stand_alone else f"{name}[{place}]"
            for register, name in zip(self.circuit.registers, self.registers, strict=True)
            for place in range(register.size)
        ]

    def bit(self, bit: c.Bit) -> str:
        return f"{self.bit_registers[bit.register]}[{bit.place}]"

    def stored_bit(self, measure: c.FlatMeasure) -> str:
        """The bit for a target that must store every outcome. One that is discarded goes to the register `dropped`."""
        if measure.bit:
            return self.bit(measure.bit)
        self.dropped = self.dropped or self.names.claim("dropped")
        return f"{self.dropped}[0]"

    def asserted_bit(self, bit: c.Bit) -> str:
        """What an assertion in the target calls it."""
        return self.bit(bit)

    def asserted_input(self, name: str) -> str:
        return self.inputs[name]

    def _in_assertion(self, claim: c.FlatAssertion, name: str) -> str:
        if name.startswith(CLASSICAL):
            return classical_name(self.asserted_bit(claim.bits[int(name.removeprefix(CLASSICAL))]))
        return own_name(self.asserted_input(name))

    def claim(self, claim: c.FlatAssertion) -> list[str]:
        origin = origin_of(claim.span) if claim.span and claim.span.source.path else ""
        try:
            state = with_names(claim.state, partial(self._in_assertion, claim))
            marker = Marker(claim.name, len(claim.qubits), claim.threshold, state, origin)
            marker = marker.controlled(int(qubit not in claim.negated) for qubit in claim.controls)
            return self.assertion(marker, claim.controls + claim.qubits)
        except Inexpressible as error:
            self.lose(claim, f"{self.title} cannot express {error}")
        except Unsupported as problem:
            self.lose(claim, str(problem))
        return []

    def lose(self, claim: c.FlatAssertion, reason: str) -> None:
        self.lost[lost_at(claim.name, claim.span, reason)] = None

    def body(self) -> list[str]:
        """The main program, after the records of the assertions that it could not keep."""
        lines = self.block(self.circuit.body)
        return [*map(self.record, self.lost), *lines]

    def inner_scope(self, definition: Definition) -> WritingScope:
        names = self.names.inner(self._variables)
        symbols = {name: names.claim(name, self.is_taken_by_gate) for name in definition.parameters}
        return WritingScope([names.claim(name, self.is_taken_by_gate) for name in definition.qubits], symbols)

    def block(self, body: Sequence[c.Instruction]) -> list[str]:
        lines: list[str] = []
        for instruction in body:
            with self.blaming(instruction):
                if isinstance(instruction, Apply):
                    lines += self._outer_gate(instruction)
                elif isinstance(instruction, c.FlatAssertion):
                    lines += self.claim(instruction)
                else:
                    lines += self.other(instruction)
        return lines

    @contextmanager
    def blaming(self, instruction: c.Instruction) -> Iterator[None]:
        try:
            yield
        except Inexpressible as error:
            raise InputError("untranslatable", f"{self.title} cannot express {error}", instruction.span) from None
        except RecursionError:
            message = f"{self.title} lacks the basic gates that this can be broken down into"
            raise InputError("untranslatable", message, instruction.span) from None

    def _outer_gate(self, gate: Apply) -> list[str]:
        try:
            return self.gate(gate, self.scope)
        except Inexpressible:
            if gate.expansion is None:
                raise
            return [line for part in gate.expansion for line in self.gate(Apply.of(part), self.scope)]

    def gate(self, gate: Apply, scope: WritingScope) -> list[str]:
        line = self.native(gate, scope)
        if line is not None:
            return [line]
        return [line for part in self._simpler(gate, scope) for line in self.gate(part, scope)]

    def name_of(self, definition: Definition) -> str:
        """Writes the definition on first use, after those that it needs."""
        if definition not in self._defined:
            name = self.names.claim(definition.name, lambda name: not definition.built_in and self._is_known(name))
            scope = self.inner_scope(definition)
            self.names.keep_clear_of([*scope.qubits, *scope.symbols.values()])
            body = [line for gate in definition.body for line in self.gate(gate, scope)]
            self.definitions.append(self.define(name, scope, body))
            self._defined[definition] = name
        return self._defined[definition]

    def name_of_matrix(self, matrix: Unitary) -> str:
        """Writes its definition on first use."""
        key = matrix.matrix.tobytes()
        if key not in self.matrices:
            self.matrices[key] = self.names.claim(matrix.name.upper())
            self.definitions.append(self.define_matrix(self.matrices[key], matrix))
        return self.matrices[key]

    def _is_known(self, name: str) -> bool:
        """Tools take a gate with a name that they know for that gate, whatever its body says."""
        return bool(lookup(name) or (self.is_read_by_qiskit and QISKIT_INSTRUCTIONS.fullmatch(name)))

    def stand_in(self, base: str, controls: int = 0) -> Definition:
        """The definition of a standard gate that the target lacks."""
        if (base, controls) not in self._derived:
            spec = BASES[base]
            parameters = tuple("lam" if name == "lambda" else name for name in spec.parameters)
            qubits = tuple(range(controls + spec.targets))
            body = expand(Apply(base, qubits[controls:], tuple(map(AngleSymbol, parameters)), qubits[:controls]))
            name = ("c" * controls if controls < 3 else f"c{controls}") + base
            self._derived[base, controls] = Definition(name, parameters, _letters(len(qubits)), tuple(body), True)
        return self._derived[base, controls]

    def synthesised(self, matrix: Unitary) -> Definition:
        key = (matrix.name, matrix.matrix.tobytes())
        if key not in self._derived:
            qubits = _letters(len(matrix.matrix).bit_length() - 1)
            self._derived[key] = Definition(matrix.name, (), qubits, tuple(synthesise(matrix.matrix)))
        return self._derived[key]

    def _simpler(self, gate: Apply, scope: WritingScope) -> list[Apply]:
        """The same operation by gates that are one step closer to what every target has."""
        base = gate.base
        if gate.powers and not (isinstance(base, Definition) and gate.powers == (-1,)):
            return without_powers(gate)
        if isinstance(base, Unitary):
            if len(gate.targets) < 2:
                return [step.on(gate.targets).under(gate.controls, gate.negated) for step in synthesise(base.matrix)]
            return [replace(gate, base=self.synthesised(base))]
        if gate.negated and not (self.controls_definitions and gate.targets and isinstance(base, str)):
            flips = [Apply("x", (qubit,)) for qubit in gate.negated]
            return [*flips, replace(gate, negated=()), *flips]
        if isinstance(base, Definition) and (gate.controls or gate.powers):
            return [Apply(self._modified(base, len(gate.controls), bool(gate.powers)), gate.qubits, gate.parameters)]
        if isinstance(base, Definition):
            if base.parameters:
                raise Inexpressible("a gate's definition that has parameters")
            return [step.on(gate.targets) for step in base.body]
        if base == "gphase":
            return _phase_by_gates(gate, scope)
        if not self.defines_missing_gates:
            # Quil says these with DAGGER, which not every simulator honours: it is kept for where the user meant it.
            return [part for step in expand(gate) for part in (expand(step) if step.base in ("sdg", "tdg") else [step])]
        if base in _NEVER_NAMED:
            return expand(gate)
        if self.controls_definitions:
            return [replace(gate, base=self.stand_in(base))]
        return [Apply(self.stand_in(base, len(gate.controls)), gate.qubits, gate.parameters)]

    def _modified(self, definition: Definition, controls: int, inverted: bool) -> Definition:
        """A definition with the modifiers moved onto each gate of its body."""
        key = (definition, controls, inverted)
        if key not in self._derived:
            prefix = "c" * controls + "_" if controls else ""
            places = range(controls, controls + len(definition.qubits))
            body = [gate.inverse() for gate in reversed(definition.body)] if inverted else definition.body
            self._derived[key] = Definition(
                prefix + definition.name + ("_dg" if inverted else ""),
                definition.parameters,
                (*(f"control{k or ''}" for k in range(controls)), *definition.qubits),
                tuple(gate.on(places).under(tuple(range(controls))) for gate in body),
            )
        return self._derived[key]


def flattened(branch: c.Branch, outer: Guards = ()) -> Iterator[tuple[Guards, c.Instruction]]:
    """Each instruction with all the conditions that it needs, for targets that have no conditional blocks."""
    for condition, body in ((branch.condition, branch.body), (~branch.condition, branch.otherwise)):
        for instruction in body:
            if isinstance(instruction, c.Branch):
                yield from flattened(instruction, (*outer, condition))
            elif not isinstance(instruction, c.FlatBarrier):
                yield (*outer, condition), instruction


def tested_bits(guards: Sequence[c.BitCondition]) -> list[c.Bit]:
    return list(dict.fromkeys(bit for condition in guards for bit in condition.bits))


def _phase_by_gates(gate: Apply, scope: WritingScope) -> list[Apply]:
    angle = gate.parameters[0]
    if gate.controls:
        return [Apply("p", gate.controls[-1:], (angle,), gate.controls[:-1])]
    return [Apply("p", (0,), (angle * 2.0,)), Apply("rz", (0,), (-(angle * 2.0),))] if scope.qubits else []


def _letters(count: int) -> tuple[str, ...]:
    return tuple(ascii_lowercase[:count]) if count <= 7 else tuple(f"q{k}" for k in range(count))


def indented(lines: Iterable[str], width: int = 4) -> list[str]:
    return [" " * width + line for line in lines]


def paragraphs(*groups: Sequence[str]) -> str:
    """Groups of lines with a blank line between them."""
    return "\n\n".join("\n".join(group) for group in groups if group) + "\n"
