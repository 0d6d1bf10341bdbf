"""An `assert-that` or an `assert-counts` as a template, with only qubits, measured bits and inputs left open."""

from __future__ import annotations

from dataclasses import dataclass, field

from qdebug.language.program import expressions as e
from qdebug.language.program.counts import joined_parts
from qdebug.language.program.statements import Assertion, Body
from qdebug.language.program.values import CONSTANTS, Angle, Bits, Qubits, SizedInt, Value, format_value, type_of
from qdebug.language.qasm.print_expressions import ExpressionPrinter
from qdebug.runtime.circuit import Bit, Inexpressible
from qdebug.sdks.reading.templates import Members, TemplateWriter, classical_name, joined, own_name
from qdebug.sdks.writing.unknowns import PartialReader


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
