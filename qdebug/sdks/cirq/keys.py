"""Cirq's measurement keys as bit registers, and conditions on them.

A key's first qubit is its register's highest bit, so the register reads, and counts, as in Cirq's results.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import cirq
import sympy

from qdebug.language.gates.channel import misreading
from qdebug.language.source.prose import counted
from qdebug.language.source.text import Span
from qdebug.sdks.reading.builder import Builder, noise
from qdebug.sdks.reading.formulas import real
from qdebug.sdks.sdk import Unsupported

_JOINED = {sympy.Add: "+", sympy.Mul: "*", sympy.Pow: "**"}
_LOGICAL = {sympy.And: "&&", sympy.Or: "||", sympy.Xor: "^"}


class Keys:
    """A register holds a key's latest record. `kept` names the earlier ones to keep too, as (key, index).

    `looked_back` gathers those that conditions ask for.
    """

    def __init__(self, builder: Builder, kept: set[tuple[Any, int]]) -> None:
        self._builder, self._kept = builder, kept
        self._measured: dict[Any, tuple[int, Span | None]] = {}
        # The keys, in the order of their latest measurements.
        self._latest: dict[Any, None] = {}
        self.looked_back: set[tuple[Any, int]] = set()

    def reserve(self, keys: Iterable[Any]) -> None:
        """Keys are the names in results, so they get the first choice of identifiers."""
        for key in sorted(keys, key=str):
            self._name(key)

    def _name(self, key: Any, suffix: str = "") -> str:
        return self._builder.names.of((key, suffix), f"{key} {suffix}")

    def _record(self, key: Any, index: int) -> str:
        return self._name(key, "" if index == -1 else f"record {index}" if index >= 0 else f"back {-1 - index}")

    def _earlier(self, key: Any) -> tuple[range, list[int]]:
        """The indices from the end that are kept, oldest first, and those from the start."""
        indices = sorted(index for other, index in self._kept if other == key)
        return range(min(indices, default=0), -1), [index for index in indices if index >= 0]

    def declare(self) -> None:
        """Declares the keys backwards, since the register that is declared last is printed first."""
        for key, (width, place) in reversed(self._measured.items()):
            from_end, from_start = self._earlier(key)
            with self._builder.at(place):
                self._builder.declare(f"bit[{width}] {self._name(key)};")
                for index in (*from_end, *from_start):
                    self._builder.declare(f"uint[{width}] {self._record(key, index)};")
                if from_start:
                    self._builder.declare(f"int {self._name(key, 'count')} = 0;")

    def measure(self, gate: Any, operands: Sequence[str]) -> None:
        builder, key, width = self._builder, gate.mkey, len(operands)
        for places, odds in gate.confusion_map.items():
            if len(places) != 1:
                raise noise(f"the confusion map that joins qubits of the measurement `{key}`")
            confusion = misreading(float(odds[0][1]), float(odds[1][0]))
            builder.call(builder.channel("misread", confusion), [operands[places[0]]])
        first_width, _ = self._measured.setdefault(key, (width, builder.place))
        if first_width != width:
            raise Unsupported(f"the key `{key}` measures {counted(width, 'qubit')} here, but {first_width} before")
        name, (from_end, from_start) = self._name(key), self._earlier(key)
        self._latest[key], builder.sizes[name] = self._latest.pop(key, None), width
        for index in from_end:
            builder.add(f"{self._record(key, index)} = uint[{width}]({self._record(key, index + 1)});")
        for k, (operand, inverted) in enumerate(zip(operands, gate.full_invert_mask(), strict=True)):
            builder.add(f"{name}[{width - 1 - k}] = measure {operand};", unitary=False)
            if inverted:
                builder.add(f"{name}[{width - 1 - k}] = ~{name}[{width - 1 - k}];")
        for index in from_start:
            builder.add(
                f"if ({self._name(key, 'count')} == {index}) {self._record(key, index)} = uint[{width}]({name});"
            )
        if from_start:
            builder.add(f"{self._name(key, 'count')} += 1;")

    def bit(self, element: str) -> str:
        """The listing's text for an assertion's `key[place]`. In a repeated subcircuit, that is the latest round's."""
        name, _, place = element.removesuffix("]").rpartition("[")
        key = next((each for each in reversed(self._latest) if f":{each}".endswith(f":{name}")), None)
        if key is None or not place.isdecimal() or int(place) >= self._width(key):
            raise Unsupported(f"the key `{name}` is not measured before it any more")
        return f"{self._name(key)}[{place}]"

    def _width(self, key: Any) -> int:
        if key not in self._measured:
            raise Unsupported(f"this condition reads the key `{key}`, which has not been measured")
        return self._measured[key][0]

    def _value(self, key: Any, index: int = -1) -> str:
        if index != -1:
            self.looked_back.add((key, index))
        return f"uint[{self._width(key)}]({self._record(key, index)})"

    def condition(self, condition: Any) -> str:
        if isinstance(condition, cirq.KeyCondition):
            return f"{self._value(condition.key, condition.index)} != 0"
        if isinstance(condition, cirq.BitMaskKeyCondition):
            value = self._value(condition.key, condition.index)
            masked = value if condition.bitmask is None else f"({value} & {condition.bitmask})"
            return f"{masked} {'==' if condition.equal_target else '!='} {condition.target_value}"
        if isinstance(condition, cirq.SympyCondition):
            return self._truth(condition.expr)
        raise Unsupported(f"`{type(condition).__name__}` is a kind of condition that qdebug does not know")

    def _truth(self, node: Any) -> str:
        if node is sympy.true or node is sympy.false:
            return str(node).lower()
        if node.is_Relational:
            return f"({self._number(node.lhs)} {node.rel_op} {self._number(node.rhs)})"
        if isinstance(node, sympy.Not):
            return f"(!{self._truth(node.args[0])})"
        if type(node) in _LOGICAL:
            return f"({f' {_LOGICAL[type(node)]} '.join(map(self._truth, node.args))})"
        return f"({self._number(node)} != 0)"

    def _number(self, node: Any) -> str:
        if node.is_number:
            return f"({int(node) if node.is_Integer else real(node)})"
        if isinstance(node, sympy.Indexed) and len(node.indices) == 1 and node.indices[0].is_Integer:
            key, index = cirq.MeasurementKey.parse_serialized(node.base.name), int(node.indices[0])
            if not -(width := self._width(key)) <= index < width:
                raise Unsupported(f"the key `{key}` has no bit {index}")
            return f"uint[1]({self._name(key)}[{(-1 - index) % width}])"
        if isinstance(node, sympy.Symbol):
            return self._value(cirq.MeasurementKey.parse_serialized(node.name))
        if type(node) in _JOINED:
            return f"({f' {_JOINED[type(node)]} '.join(map(self._number, node.args))})"
        if isinstance(node, sympy.Mod):
            # SymPy's remainder has the sign of the divisor.
            dividend, divisor = map(self._number, node.args)
            return f"(({dividend} % {divisor} + {divisor}) % {divisor})"
        raise Unsupported(f"`{node}` is a formula that qdebug cannot use in a condition")
