"""An assertion in the form that a translation can carry: on numbered qubits, and free of the program's own names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import basis_state, evolved
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.counts import joined_parts
from qdebug.language.program.program import all_nodes, all_statements
from qdebug.language.program.statements import Assertion, Body
from qdebug.language.program.values import CONSTANTS, Angle, Bits, Qubits, SizedInt, Type, Value, format_value, type_of
from qdebug.language.qasm.print_expressions import ExpressionPrinter
from qdebug.language.qasm.printer import format_statement
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.circuit import Apply, Bit, FlatAssertion, FlatCircuit, Inexpressible
from qdebug.runtime.interpreter.execution import Execution
from qdebug.sdks.markers.templates import Members, TemplateWriter, classical_name, joined, own_name
from qdebug.sdks.reading.formulas import amplitude, state_vector
from qdebug.sdks.writing.openqasm import Qasm3Writer
from qdebug.sdks.writing.unknowns import PartialReader
from qdebug.sdks.writing.writer import WritingScope

# An expected circuit with other than standard gates is carried as its state vector, up to this width.
_WIDEST_VECTOR = 12
# Both versions of OpenQASM read these alike.
_PORTABLE = {"+", "-", "*", e.REAL_DIVISION, "pi", "sqrt", "exp", "sin", "cos"}


def claim_of(run: Execution, assertion: s.Assertion) -> FlatAssertion:
    """For the assertion that the run has reached. Raises `Inexpressible`, or whatever reading its values raises."""
    frame = run.frame
    if assertion.contract:
        assert isinstance(run.reader, PartialReader)
        contract = ContractPrinter(3, reader=run.reader)
        text = contract.contract(run, assertion)
        named = tuple(cast("list[int]", contract.qubits.qubits))
        return FlatAssertion(assertion.form.keyword, named, "", text, span=assertion.span)
    if assertion.condition or assertion.counts:
        assert isinstance(run.reader, PartialReader)
        printer = TemplatePrinter(3, reader=run.reader)
        text, named = printer.template(assertion), tuple(cast("list[int]", printer.qubits.qubits))
        keyword, bits = assertion.form.keyword, tuple(printer.bits)
        return FlatAssertion(keyword, named, "", text, frame.controls, frame.negated, bits, span=assertion.span)
    qubits = tuple(qubit for target in assertion.targets for qubit in run.qubit_numbers(target))
    threshold = repr(run.reader.real(assertion.threshold)) if assertion.threshold else ""
    state = _state(run, assertion, qubits)
    return FlatAssertion(
        assertion.form.keyword, qubits, threshold, state, frame.controls, frame.negated, span=assertion.span
    )


def _state(run: Execution, assertion: s.Assertion, qubits: Sequence[int]) -> str:
    expected = assertion.expected
    if expected is None:
        return ""
    if isinstance(expected, s.Preparation):
        return _preparation(_prepared_gates(run, expected, qubits), len(qubits))
    if all(map(_is_portable, all_nodes(expected))):
        text = format_statement(assertion)
        return " ".join(text[text.index("{") + 1 : text.rindex("}")].replace("//%", "").split())
    if isinstance(expected, s.Kets):
        return " + ".join(f"({_number(run, coefficient)})|{bits}>" for coefficient, bits in expected.terms)
    return ", ".join(_number(run, value) for value in expected.values)


def _is_portable(node: e.Node) -> bool:
    if isinstance(node, (e.Reference, e.Call)):
        return node.name in _PORTABLE
    if isinstance(node, (e.Unary, e.Binary)):
        return node.operator in _PORTABLE
    return isinstance(node, (e.Literal, s.Kets, s.Amplitudes))


def _number(run: Execution, node: e.Expression) -> str:
    """A literal keeps its digits, since they say how far it may have been rounded."""
    literal = node.operand if isinstance(node, e.Unary) else node
    if isinstance(literal, e.Literal) and isinstance(literal.value, float):
        return repr(run.reader.real(node))
    value = run.reader.converted(node, Type("complex"))
    assert isinstance(value, complex)
    return amplitude(value)


def _prepared_gates(run: Execution, expected: s.Preparation, qubits: Sequence[int]) -> list[Gate]:
    """On the targets' positions."""
    gates, declared = run.gates_here(expected.body, frame=replace(run.frame, controls=(), negated=()))
    places = {qubit: place for place, qubit in enumerate(declared or qubits)}
    if len(places) != len(qubits) or any(qubit not in places for gate in gates for qubit in gate.qubits):
        raise InputError("state-size", "its circuit does not fit its qubits", expected.span)
    return [gate.on(places) for gate in gates if gate.qubits]


def _preparation(gates: Sequence[Gate], width: int) -> str:
    writer = Qasm3Writer(FlatCircuit.of([], width))
    scope = WritingScope(writer.qubit_names(), {})
    lines = [line for gate in gates for line in writer.gate(Apply.of(gate), scope) if not line.startswith("gphase")]
    if not writer.definitions and not any("@" in line for line in lines):
        return " ".join([f"qreg q[{width}];", *lines])
    if width > _WIDEST_VECTOR:
        raise Inexpressible("an expected circuit that is so wide and has other than standard gates")
    return state_vector(evolved(basis_state(width), gates))


@dataclass(frozen=True)
class TemplatePrinter(ExpressionPrinter):
    """Gathers the `qubits` and the `bits` of one assertion. The template names a bit by its place among those."""

    reader: PartialReader = field(kw_only=True)
    bits: dict[Bit, int] = field(default_factory=dict)
    qubits: TemplateWriter = field(default_factory=TemplateWriter)

    def template(self, assertion: Assertion) -> str:
        tolerance = f" atol={self.reader.real(assertion.tolerance)!r}" if assertion.tolerance else ""
        if assertion.condition:
            return self.expression(assertion.condition) + tolerance
        registers = ", ".join(self._counted(each) for each in assertion.registers)
        entries = ", ".join(f'"{each.key}": {self.reader.real(each.probability)!r}' for each in assertion.counts)
        return f"{registers} {{ {entries} }}{tolerance}"

    def inline_block(self, body: Body) -> str:
        raise Inexpressible("`durationof`")

    def _counted(self, register: e.Expression) -> str:
        parts = [part for part in joined_parts(register) if isinstance(part, e.Reference)]
        if self.reader.is_bits(parts[0]):
            return joined(self._bit(bit) for part in parts for bit in self.reader.bits_of(part))
        return joined(self.qubits.qubit(qubit) for part in parts for qubit in self.reader.qubits(part).indices)

    def _bit(self, bit: Bit) -> str:
        return classical_name(str(self.bits.setdefault(bit, len(self.bits))))

    def _atom(self, node: e.Expression) -> str:
        reader = self.reader
        if isinstance(node, e.Call) and node.name == "sizeof":
            return _constant(reader.evaluate(node))
        if not isinstance(node, e.Reference) or (node.name in CONSTANTS and reader.locate(node.name) is None):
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
    """With its type, where the operators depend on that."""
    if isinstance(value, tuple):
        raise Inexpressible("a whole array in an assertion")
    if isinstance(value, (SizedInt, Angle)) or (isinstance(value, Bits) and value.scalar):
        return f"{type_of(value)}({format_value(value)})"
    text = format_value(value)
    return f"({text})" if text.startswith("-") or " " in text else text


_MOST_GATES = 5_000


@dataclass(frozen=True)
class ContractPrinter(TemplatePrinter):
    def contract(self, run: Execution, assertion: s.Assertion) -> str:
        """Raises `Inexpressible`."""
        blocks = assertion.contract
        assert blocks
        targets = ", ".join(self.expression(target) for target in assertion.targets)
        body = self._gates(run, blocks.body)
        wanted = self._gates(run, blocks.specification) if blocks.is_circuit else self._rule(blocks.specification)
        where = f" where {self.expression(blocks.where)}" if blocks.where else ""
        if self.bits:
            raise Inexpressible("a contract that reads measured bits")
        return f"{targets} {body} == {wanted}{where}"

    def _gates(self, run: Execution, block: s.Block) -> str:
        events, table = run.events_here(block.body, run.qubits)
        gates = [event.gate for event in events if event.qubits]
        if len(table) > len(run.qubits):
            raise Inexpressible("a contract whose gates declare qubits")
        if len(gates) > _MOST_GATES:
            raise Inexpressible(f"a contract of more than {_MOST_GATES:,} gates")
        used = dict.fromkeys(qubit for gate in gates for qubit in gate.qubits)
        writer = Qasm3Writer(FlatCircuit.of([], len(used)))
        scope = WritingScope([self.qubits.qubit(qubit) for qubit in used], {})
        places = {qubit: place for place, qubit in enumerate(used)}
        lines = [line for gate in gates for line in writer.gate(Apply.of(gate.on(places)), scope)]
        if writer.definitions:
            raise Inexpressible("a contract with other than standard gates")
        return " ".join(["{", *lines, "}"])

    def _rule(self, block: s.Block) -> str:
        if any(isinstance(each, (s.Declaration, s.For)) for each in all_statements([block])):
            raise Inexpressible("a contract with variables of its own")
        return self._statements(block.body)

    def _statements(self, body: s.Body) -> str:
        return " ".join(["{", *map(self._statement, body), "}"])

    def _statement(self, node: s.Statement) -> str:
        if isinstance(node, s.Assignment):
            return f"{self.expression(node.target)} {node.operator or ''}= {self.expression(node.value)};"
        if isinstance(node, s.If):
            otherwise = f" else {self._statements(node.otherwise)}" if node.otherwise else ""
            return f"if ({self.expression(node.condition)}) {self._statements(node.body)}{otherwise}"
        if isinstance(node, s.GateCall):
            return f"gphase({self.joined(node.arguments)});"
        assert isinstance(node, s.Block)
        return self._statements(node.body)
