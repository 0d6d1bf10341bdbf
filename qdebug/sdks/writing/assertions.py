"""An assertion in the form that a translation can carry: on numbered qubits, and free of the program's own names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import basis_state, evolved
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import all_nodes, all_statements
from qdebug.language.program.values import CONSTANTS, Angle, Bits, Qubits, SizedInt, Type, Value, format_value, type_of
from qdebug.language.qasm.assertions.part import PartRole
from qdebug.language.qasm.assertions.state import Amplitudes, ExpectedState, Kets, Preparation, Threshold
from qdebug.language.qasm.printer import Printer
from qdebug.runtime.circuit import Apply, Bit, FlatAssertion, FlatCircuit, Inexpressible
from qdebug.runtime.interpreter.execution import Execution
from qdebug.sdks.markers.marker import needs_template
from qdebug.sdks.markers.templates import Members, TemplateWriter, classical_name, joined, own_name
from qdebug.sdks.reading.formulas import amplitude, state_vector
from qdebug.sdks.writing.openqasm import Qasm3Writer
from qdebug.sdks.writing.unknowns import PartialReader
from qdebug.sdks.writing.writer import WritingScope

# An expected circuit with other than standard gates is carried as its state vector, up to this width.
_WIDEST_VECTOR = 12
_MOST_GATES = 5_000
# Both versions of OpenQASM read these alike.
_PORTABLE = {"+", "-", "*", e.REAL_DIVISION, "pi", "sqrt", "exp", "sin", "cos"}


def claim_of(run: Execution, assertion: s.Assertion) -> FlatAssertion:
    """Flattens the assertion that the run has reached. Raises `Inexpressible`, or what reading its values raises."""
    frame = run.frame
    if needs_template(assertion.form):
        return _as_template(run, assertion)
    qubits = tuple(qubit for target in assertion.targets for qubit in run.qubit_numbers(target))
    written = assertion.find(Threshold)
    threshold = repr(run.reader.real(written.value)) if written else ""
    state = _state(run, assertion, qubits)
    return FlatAssertion(
        assertion.form.keyword, qubits, threshold, state, frame.controls, frame.negated, span=assertion.span
    )


def _as_template(run: Execution, assertion: s.Assertion) -> FlatAssertion:
    assert isinstance(run.reader, PartialReader)
    printer, keyword = TemplatePrinter(3, run=run, reader=run.reader), assertion.form.keyword
    text = " ".join([part.text(printer) for part in assertion.parts])
    named, bits = tuple(cast("list[int]", printer.qubits.qubits)), tuple(printer.bits)
    if not assertion.parts_in(PartRole.CIRCUIT):
        return FlatAssertion(keyword, named, "", text, run.frame.controls, run.frame.negated, bits, span=assertion.span)
    if bits:
        raise Inexpressible("a contract that reads measured bits")
    # A contract does not speak of the state, so the controls of its gate do not matter.
    return FlatAssertion(keyword, named, "", text, span=assertion.span)


def _state(run: Execution, assertion: s.Assertion, qubits: Sequence[int]) -> str:
    expected = assertion.find(ExpectedState)
    if expected is None:
        return ""
    if isinstance(expected, Preparation):
        run.require_distinct(qubits, assertion)
        return _preparation(run.preparation_here(expected.body, qubits, expected.span), len(qubits))
    if all(map(_is_portable, all_nodes(expected))):
        return " ".join(expected.text(Printer(3))[1:-1].split())
    if isinstance(expected, Kets):
        return " + ".join(f"({_number(run, coefficient)})|{bits}>" for coefficient, bits in expected.terms)
    assert isinstance(expected, Amplitudes)
    return ", ".join(_number(run, value) for value in expected.values)


def _is_portable(node: e.Node) -> bool:
    if isinstance(node, (e.Reference, e.Call)):
        return node.name in _PORTABLE
    if isinstance(node, (e.Unary, e.Binary)):
        return node.operator in _PORTABLE
    return isinstance(node, (e.Literal, Kets, Amplitudes))


def _number(run: Execution, node: e.Expression) -> str:
    """A literal keeps its digits, since they say how far it may have been rounded."""
    literal = node.operand if isinstance(node, e.Unary) else node
    if isinstance(literal, e.Literal) and isinstance(literal.value, float):
        return repr(run.reader.real(node))
    value = run.reader.converted(node, Type("complex"))
    assert isinstance(value, complex)
    return amplitude(value)


def _standard_calls(gates: Sequence[Gate], operands: Sequence[str]) -> list[str] | None:
    """The gates as statements of OpenQASM 3. None if one would need a definition."""
    writer, scope = Qasm3Writer(FlatCircuit.of([], len(operands))), WritingScope(operands, {})
    calls = [line for gate in gates for line in writer.gate(Apply.of(gate), scope)]
    return None if writer.definitions else calls


def _preparation(gates: Sequence[Gate], width: int) -> str:
    calls = _standard_calls(gates, [f"q[{place}]" for place in range(width)])
    if calls is not None:
        lines = [call for call in calls if not call.startswith("gphase")]
        if not any("@" in line for line in lines):
            return " ".join([f"qreg q[{width}];", *lines])
    if width > _WIDEST_VECTOR:
        raise Inexpressible("an expected circuit that is so wide and has other than standard gates")
    return state_vector(evolved(basis_state(width), gates))


@dataclass(frozen=True)
class TemplatePrinter(Printer):
    """Gathers the `qubits` and the `bits` of one assertion. The template names a bit by its place among those."""

    run: Execution = field(kw_only=True)
    reader: PartialReader = field(kw_only=True)
    bits: dict[Bit, int] = field(default_factory=dict)
    qubits: TemplateWriter = field(default_factory=TemplateWriter)

    def real(self, node: e.Expression) -> str:
        return repr(self.reader.real(node))

    def circuit(self, body: s.Body) -> str:
        """Writes a block as plain gates, so that it needs nothing else of its program."""
        events, table = self.run.events_here(body, self.run.qubits)
        gates = [event.gate for event in events if event.qubits]
        if len(table) > len(self.run.qubits):
            raise Inexpressible("a contract whose gates declare qubits")
        if len(gates) > _MOST_GATES:
            raise Inexpressible(f"a contract of more than {_MOST_GATES:,} gates")
        used = dict.fromkeys(qubit for gate in gates for qubit in gate.qubits)
        places = {qubit: place for place, qubit in enumerate(used)}
        lines = _standard_calls([gate.on(places) for gate in gates], [self.qubits.qubit(qubit) for qubit in used])
        if lines is None:
            raise Inexpressible("a contract with other than standard gates")
        return " ".join(["{", *lines, "}"])

    def assignments(self, body: s.Body) -> str:
        if any(isinstance(each, (s.Declaration, s.For)) for each in all_statements(body)):
            raise Inexpressible("a contract with variables of its own")
        return self.block(body)

    def block(self, body: s.Body) -> str:
        return " ".join(["{", *map(self.statement, body), "}"])

    def register(self, node: e.Expression) -> str:
        parts = [part for part in e.operands_of(node, "++") if isinstance(part, e.Reference)]
        if self.reader.is_bits(parts[0]):
            return joined(self._bit(bit) for part in parts for bit in self.reader.bits_of(part))
        return joined(self.qubits.qubit(qubit) for part in parts for qubit in self.reader.qubits(part).indices)

    def _bit(self, bit: Bit) -> str:
        return classical_name(str(self.bits.setdefault(bit, len(self.bits))))

    def _atom(self, node: e.Expression) -> str:
        reader = self.reader
        if isinstance(node, e.DurationOf):
            raise Inexpressible("`durationof`")
        if isinstance(node, e.Call) and node.name == "sizeof":
            return _constant(reader.evaluate(node))
        if not isinstance(node, e.Reference) or (node.name in CONSTANTS and not reader.find(node)):
            return super()._atom(node)
        if reader.variable(node) in reader.unbound:
            return own_name(node.name)
        if reader.is_bits(node) and not reader.unknown.isdisjoint(bits := reader.bits_of(node)):
            is_scalar = reader.bit_places(node)[1]
            return self._bit(bits[0]) if is_scalar else joined(map(self._bit, bits))
        value = reader.evaluate(node)
        if isinstance(value, Qubits):
            return self.qubits.register(Members(value.indices, are_qubits=True, scalar=value.scalar))
        return _constant(value)


def _constant(value: Value) -> str:
    """Writes a value, with its type where the operators depend on that."""
    if isinstance(value, tuple):
        raise Inexpressible("a whole array in an assertion")
    if isinstance(value, (SizedInt, Angle)) or (isinstance(value, Bits) and value.scalar):
        return f"{type_of(value)}({format_value(value)})"
    text = format_value(value)
    return f"({text})" if text.startswith("-") or " " in text else text
