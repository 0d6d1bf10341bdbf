"""The assignments and the `where` of an `assert-op`, as rules.

Arithmetic is on integers of any size, and division rounds down, so that `(b - a) % n` is what a mathematician means.
Only storing wraps a value.
"""

from __future__ import annotations

import math
import operator
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from qdebug.checks.contracts.model import Integer, Operand, PhasedBasisState, Rule
from qdebug.engines.reversible.integers import Untraceable, Word
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.evaluation import FAILURES, Evaluator, placed
from qdebug.language.program.operators import BITWISE, COMPARISONS, binary, call_function
from qdebug.language.program.values import (
    CONSTANTS,
    Bits,
    EvaluationError,
    Qubits,
    SizedInt,
    Type,
    Value,
    as_real,
    convert,
)
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits

_ON_INTEGERS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    **BITWISE,
    **COMPARISONS,
}
# The language's own versions of these refuse a result that is too large to hold.
_ON_WORDS = _ON_INTEGERS | {"<<": operator.lshift, ">>": operator.rshift, "**": operator.pow}
_INTEGER_KINDS = ("int", "uint", "bit", "bool")


@dataclass(frozen=True)
class Written(Rule):
    """Statements, or a condition. `values` has what the program's names in it stand for, and `text` how it reads."""

    node: s.Block | e.Expression
    values: Mapping[str, Value]
    limits: Limits
    text: str

    @property
    def content(self) -> object:
        return self.text, tuple(self.values.items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Written) and self.content == other.content

    def __hash__(self) -> int:
        return hash(self.content)

    def apply(self, state: Integer) -> PhasedBasisState:
        run = _RuleRun(self.values, state, self.limits)
        if isinstance(self.node, s.Block):
            run.block(self.node.body)
            return PhasedBasisState(run.state, run.turns)
        return PhasedBasisState(run.compute(self.node) != 0)


@dataclass(slots=True)
class _RuleVariable:
    """A variable that a rule declares."""

    type: Type
    value: Any


class _RuleRun(Evaluator):
    """One run on one state. A value is an integer or a word, or else whatever the language makes of it."""

    def __init__(self, values: Mapping[str, Value], state: Integer, limits: Limits) -> None:
        self._values, self._limits = values, limits
        self.state, self.turns = state, 0.0
        self._locals: ChainMap[str, _RuleVariable] = ChainMap()
        self._turns_left = limits.max_iterations

    def block(self, body: s.Body, variables: dict[str, _RuleVariable] | None = None) -> None:
        self._locals = self._locals.new_child(variables)
        for statement in body:
            try:
                self._run(statement)
            except FAILURES as error:
                raise placed(error, statement.span) from None
        self._locals = self._locals.parents

    def _run(self, statement: s.Statement) -> None:
        match statement:
            case s.Assignment(target=target, operator=symbol):
                value = self.compute(statement.value)
                self._store(target, _combined(symbol, self.read(target), value) if symbol else value)
            case s.Declaration():
                kind = self.resolve_type(statement.type)
                value = self.compute(statement.value) if statement.value else 0
                self._locals[statement.name] = _RuleVariable(kind, _stored(value, kind))
            case s.If():
                self.block(statement.body if self.condition(statement.condition) else statement.otherwise)
            case s.For():
                for value in self._loop_values(statement.values):
                    self._turns_left -= 1
                    if self._turns_left < 0:
                        raise self._limits.exceeded("max_iterations", "this loop runs too long", statement.span)
                    self.block(statement.body, {statement.variable.name: _RuleVariable(Type("int"), _number(value))})
            case s.Block():
                self.block(statement.body)
            case s.GateCall():
                self.turns += as_real(_plain(self.compute(statement.arguments[0]))) / math.tau

    def _loop_values(self, source: e.Expression) -> Iterable[Any]:
        if isinstance(source, e.Range):
            return self.loop_range(source)
        values = self.compute(source)
        if isinstance(values, tuple):
            return values
        return [values >> place & 1 for place in range(self._known_width(source))]

    def _part(self, reference: e.Reference) -> Operand | None:
        """The qubits that a reference names, or the bits of a local integer."""
        local, whole = self._locals.get(reference.name), self._values.get(reference.name)
        if local:
            is_sliced = reference.subscripts and local.type.kind in _INTEGER_KINDS
            whole = Qubits(range(local.type.width or 64)) if is_sliced else None
        if not isinstance(whole, Qubits):
            return None
        part = self.subscripted(whole, reference)
        assert isinstance(part, Qubits)
        return _operand(part.indices)

    def _store(self, target: e.Reference, value: Any) -> None:
        part, local = self._part(target), self._locals.get(target.name)
        if local and part:
            local.value = _stored(part.written(local.value, _whole(value)), local.type)
        elif local:
            local.value = _stored(value, local.type)
        elif part:
            self.state = part.written(self.state, _whole(value))

    def read(self, reference: e.Reference) -> Any:
        local = self._locals.get(reference.name)
        if part := self._part(reference):
            return part.read(local.value if local else self.state)
        return _number(self._named(reference))

    def _named(self, reference: e.Reference) -> Any:
        name, local = reference.name, self._locals.get(reference.name)
        if not local and name not in self._values and name not in CONSTANTS:
            raise InputError("undefined-name", f"`{name}` is not declared at this point", reference.name_span)
        return self.subscripted(local.value if local else self._values.get(name, CONSTANTS.get(name, 0)), reference)

    def measure(self, node: e.Measure) -> Value:
        raise InputError("side-effect", "a contract cannot measure", node.span)

    def compute(self, node: e.Expression) -> Any:
        if not isinstance(node, e.Subscripted) or isinstance(base := self.compute(node.base), tuple):
            return _number(super().compute(node))
        try:
            bits = Qubits(range(self._width(node.base) or 64))
            part = self.part(bits, self.selection(node.subscript), node.base.span.text)
            assert isinstance(part, Qubits)
            return _operand(part.indices).read(_whole(base))
        except FAILURES as error:
            raise placed(error, node.span) from None

    def cast(self, value: Any, wanted: Type) -> Any:
        return _stored(value, wanted)

    def unary(self, node: e.Unary, value: Any) -> Any:
        if not isinstance(value, Integer):
            return super().unary(node, value)
        if node.operator == "~":
            width = self._width(node.operand)
            return ~value if width is None else value ^ (1 << width) - 1
        return value == 0 if node.operator == "!" else -value

    def _width(self, node: e.Expression) -> int | None:
        """The width of a register, or of bit operations on registers. Arithmetic has none."""
        if isinstance(node, e.Reference):
            if part := self._part(node):
                return len(part.qubits)
            if local := self._locals.get(node.name):
                return _width_of(local.type)
            value = self._named(node)
            return value.width if isinstance(value, Bits) or (type(value) is SizedInt and not value.signed) else None
        if isinstance(node, e.Cast):
            return _width_of(self.resolve_type(node.type))
        if isinstance(node, e.Unary) and node.operator == "~":
            return self._width(node.operand)
        if isinstance(node, e.Call) and node.name in ("rotl", "rotr"):
            return self._width(node.arguments[0])
        if isinstance(node, e.Binary) and node.operator in ("&", "|", "^", "++"):
            widths = [width for side in (node.left, node.right) if (width := self._width(side))]
            return sum(widths) if node.operator == "++" else max(widths, default=None)
        return None

    def _known_width(self, node: e.Expression) -> int:
        if (width := self._width(node)) is None:
            raise InputError("type-mismatch", "this needs a width; cast it, as in `uint[8](…)`", node.span)
        return width

    def integer(self, node: e.Expression) -> int:
        try:
            return operator.index(_whole(self.compute(node)))
        except FAILURES as error:
            raise placed(error, node.span) from None

    def condition(self, node: e.Expression) -> bool:
        return bool(self.compute(node) != 0)

    def combine(self, node: e.Binary, left: Any) -> Any:
        if node.operator in ("&&", "||"):
            holds = bool(left != 0)
            return self.compute(node.right) != 0 if holds == (node.operator == "&&") else holds
        if node.operator == "++" and isinstance(left, Integer):
            return left | _whole(self.compute(node.right)) << self._known_width(node.left)
        return _combined(node.operator, left, self.compute(node.right))

    def call(self, node: e.Call) -> Any:
        name, first = node.name, node.arguments[0]
        if name == "sizeof" and (width := self._width(first)):
            return width
        value, *others = map(self.compute, node.arguments)
        if name in ("mod", "pow"):
            return _combined("%" if name == "mod" else "**", value, others[0])
        if name in ("rotl", "rotr"):
            width = self._known_width(first)
            places = (others[0] if name == "rotl" else -others[0]) % width
            return (value << places | value >> width - places) & (1 << width) - 1
        if isinstance(value, Word) and name == "abs":
            return abs(value)
        if isinstance(value, Integer) and name == "popcount":
            return (value & (1 << 64) - 1 if value < 0 else value).bit_count()
        return call_function(name, [_plain(each) for each in (value, *others)])


@lru_cache(maxsize=1024)
def _operand(qubits: range | tuple[int, ...]) -> Operand:
    return Operand("", tuple(qubits))


def _combined(symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, Integer) and isinstance(right, Integer):
        operations = _ON_WORDS if Word in (type(left), type(right)) else _ON_INTEGERS
        if symbol in operations:
            try:
                return operations[symbol](left, right)
            except ValueError as error:
                raise EvaluationError("arithmetic", str(error)) from None
    return _number(binary(symbol, _plain(left), _plain(right)))


def _number(value: Any) -> Any:
    """A bit register or a sized integer as a Python integer, which has no width."""
    if isinstance(value, Bits):
        return value.value
    return int(value) if isinstance(value, int) else value


def _plain(value: Any) -> Any:
    """A word as a plain integer, for the language's own operations. Each value of the word then becomes a branch."""
    return int(value) if isinstance(value, Word) else value


def _whole(value: Any) -> Integer:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, Integer):
        raise EvaluationError("type-mismatch", f"a register holds an integer, but this is {value}")
    return value


def _width_of(kind: Type) -> int | None:
    if kind.kind == "bit":
        return kind.length
    return kind.width if kind.kind == "uint" else None


def _stored(value: Any, kind: Type) -> Any:
    """The value as a variable of this type holds it. An integer without a width never wraps."""
    if kind.kind not in _INTEGER_KINDS or not isinstance(value, Integer):
        if isinstance(value, tuple) and any(isinstance(each, Word) for each in value):
            raise Untraceable("it keeps registers in an array")
        return _number(convert(_plain(value), kind))
    if kind.kind == "bool":
        return value != 0
    width = kind.length if kind.kind == "bit" else kind.width
    if width is None:
        return value
    half = 1 << width - 1 if kind.kind == "int" else 0
    return (value + half & (1 << width) - 1) - half
