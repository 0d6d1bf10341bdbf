"""Running a program's classical part when measured bits and unbound inputs have no values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from qdebug.language.program import expressions as e
from qdebug.language.program.values import CONSTANTS, Bits, Value
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.circuit import Bit, BitCondition, BitRegister, Inexpressible, Pattern
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.reading import Reader
from qdebug.runtime.interpreter.stack import BitPlace, StoredVariable

_MOST_BITS = 12


class DependsOnMeasurement(Exception):
    """A value depends on a measurement: on `bit`, if the outcome was stored."""

    def __init__(self, bit: Bit | None) -> None:
        super().__init__(bit)
        self.bit = bit


class PartialReader(Reader):
    """Reading an `unknown` bit raises `DependsOnMeasurement`, unless a value is `assumed` for it."""

    def __init__(self, run: Execution) -> None:
        super().__init__(run)
        self.registers: dict[StoredVariable, BitRegister] = {}
        self.unknown: set[Bit] = set()
        self.assumed: Pattern = {}
        # While this is set, whatever was measured reads as 0.
        self.is_pretending = False
        # The bits that hold the result of each call, where that was measured.
        self.returned: dict[e.Call, list[Bit]] = {}
        self.unbound: set[StoredVariable] = set()

    def bit_at(self, place: BitPlace) -> Bit:
        variable, (_, name, index) = self.variable_at(place), place
        if variable not in self.registers:
            self.registers[variable] = BitRegister(name, variable.type.width or 1, variable.type.width is None)
        return Bit(self.registers[variable], index)

    def bits_of(self, reference: e.Reference) -> list[Bit]:
        return [self.bit_at(place) for place in self.bit_places(reference)[0]]

    def read(self, reference: e.Reference) -> Value:
        if reference.name not in CONSTANTS and self.variable(reference) in self.unbound:
            message = f"this needs a value for the input `{reference.name}`; give one with --input"
            raise InputError("missing-input", f"{message} {reference.name}=VALUE", reference.span)
        return self._bit_by_bit(reference) if self.is_bits(reference) else super().read(reference)

    def _read_bit(self, place: BitPlace) -> int:
        bit = self.bit_at(place)
        return self._guess(bit) if bit in self.unknown else super()._read_bit(place)

    def _guess(self, bit: Bit) -> int:
        if bit not in self.assumed and not self.is_pretending:
            raise DependsOnMeasurement(bit)
        return self.assumed.get(bit, 0)

    def known_value(self, place: BitPlace) -> int | None:
        return None if self.bit_at(place) in self.unknown else self._read_bit(place)

    def measure(self, node: e.Measure) -> Value:
        if not self.is_pretending:
            raise DependsOnMeasurement(None)
        qubits = self.qubits(node.operand)
        return Bits(0, len(qubits.indices), qubits.scalar)

    def result_of(self, node: e.Expression) -> list[Bit]:
        """The measured bits that a call in the current statement has returned; none for any other expression."""
        return self.returned.get(node, []) if isinstance(node, e.Call) and self.run.has_returned(node) else []

    def call(self, node: e.Call) -> Value:
        value, bits = super().call(node), self.result_of(node)
        if not bits or not isinstance(value, Bits):
            return value
        pattern = sum((self._guess(b) if b in self.unknown else value.value >> k & 1) << k for k, b in enumerate(bits))
        return replace(value, value=pattern)

    def condition_of(self, node: e.Expression) -> BitCondition:
        return self._equality(node) or self.where(lambda: self.condition(node))

    def where(self, holds: Callable[[], bool]) -> BitCondition:
        """Finds the bits that `holds` reads by trying both values of each, so that it means just what it does."""
        try:
            patterns = self._cases(holds)
        finally:
            self.assumed = {}
        return BitCondition(tuple(patterns))

    def _cases(self, holds: Callable[[], bool]) -> list[Pattern]:
        try:
            return [{}] if holds() else []
        except DependsOnMeasurement as needed:
            bit = needed.bit
        if bit is None:
            raise Inexpressible("a measurement inside an expression; store it in a `bit` first")
        if len(self.assumed) >= _MOST_BITS:
            raise Inexpressible(f"a condition on more than {_MOST_BITS} measured bits, other than `bits == value`")
        sides = []
        for value in (0, 1):
            self.assumed[bit] = value
            sides.append(self._cases(holds))
        del self.assumed[bit]
        shared = [rest for rest in sides[0] if rest in sides[1]] if len(sides[0]) <= 64 or sides[0] == sides[1] else []
        return shared + [{bit: value, **rest} for value in (0, 1) for rest in sides[value] if rest not in shared]

    def _equality(self, node: e.Expression) -> BitCondition | None:
        """`c == 5` and `c != 5`, at any width."""
        if not (isinstance(node, e.Binary) and node.operator in ("==", "!=") and isinstance(node.right, e.Literal)):
            return None
        literal = node.right.value
        value = literal.value if isinstance(literal, Bits) else literal
        if type(value) is not int or not isinstance(node.left, e.Reference) or not self.is_bits(node.left):
            return None
        places = self.bit_places(node.left)[0]
        pattern = {self.bit_at(place): value >> k & 1 for k, place in enumerate(places)}
        if len(pattern) < len(places) or value >> len(places):
            return None
        known = {bit: self._read_bit(at) for bit, at in zip(pattern, places, strict=True) if bit not in self.unknown}
        left = BitCondition((pattern,)).given(known)
        # A test of the whole register reads better, and is all that OpenQASM 2 has.
        found = left if left.constant is not None else BitCondition((pattern,))
        return ~found if node.operator == "!=" else found
