"""The value of an expression: the one walk of the tree, for constants, for runs, and for values that are still open."""

from __future__ import annotations

import math
from typing import Any

from qdebug.language.program import expressions as e
from qdebug.language.program.indexing import Selection, Selector, Slice, inclusive_range, select
from qdebug.language.program.operators import FUNCTIONS, MAX_INTEGER_BITS, binary, call_function, unary
from qdebug.language.program.values import (
    CONSTANTS,
    Duration,
    EvaluationError,
    Type,
    Value,
    as_bool,
    as_integer,
    as_real,
    convert,
)
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Span

MAX_ARRAY_ITEMS = 1 << 24
# What a wrong operation raises; `placed` turns it into a message.
FAILURES = (EvaluationError, ArithmeticError)


def placed(error: Exception, span: Span) -> InputError:
    if isinstance(error, EvaluationError):
        return InputError(error.code, str(error), span)
    problem = "division by zero" if isinstance(error, ZeroDivisionError) else "this number is too large"
    return InputError("arithmetic", problem, span)


class Evaluator:
    """Knows the built-in constants and functions. Failures are `InputError`s at the innermost expression at fault.

    A subclass says what other names mean, in `named` or `read`. It may have values of its own, such as XORs of
    outcomes. `compute` passes those on to `combine`, `unary`, `cast`, `part` and `call`, which it then overrides.
    """

    def evaluate(self, node: e.Expression) -> Value:
        """The value for a caller that must know all of it."""
        value: Value = node.value if type(node) is e.Literal else self.compute(node)
        return value

    def compute(self, node: e.Expression) -> Any:
        """The value as far as it is known."""
        if isinstance(node, e.Literal):
            return node.value
        try:
            if isinstance(node, e.Reference):
                return self.read(node)
            if isinstance(node, e.Binary):
                return self._chain(node)
            if isinstance(node, e.Unary):
                return self.unary(node, self.compute(node.operand))
            if isinstance(node, e.Call):
                return self.call(node)
            if isinstance(node, e.Cast):
                return self.cast(self.compute(node.operand), self.resolve_type(node.type))
            if isinstance(node, e.Measure):
                return self.measure(node)
            if isinstance(node, e.Subscripted):
                return self.part(self.compute(node.base), self.selection(node.subscript), node.base.span.text)
            if isinstance(node, e.Braces):
                return tuple([self.compute(item) for item in node.items])
            if isinstance(node, e.DurationOf):
                return Duration(math.nan)
        except FAILURES as error:
            raise placed(error, node.span) from None
        raise InputError("type-mismatch", "a range has no value of its own", node.span)

    def _chain(self, last: e.Binary) -> Any:
        chain = last.chain()
        value = self.compute(chain[0].left)
        for node in chain:
            try:
                value = self.combine(node, value)
            except FAILURES as error:
                raise placed(error, node.span) from None
        return value

    # The steps of the walk.

    def named(self, reference: e.Reference) -> Value | None:
        """The whole value that a name stands for, if it is known."""
        return CONSTANTS.get(reference.name)

    def read(self, reference: e.Reference) -> Value:
        """The value of a name, after its subscripts."""
        value = self.named(reference)
        if value is None:
            raise InputError("not-constant", f"`{reference.name}` is not a constant", reference.name_span)
        return self.subscripted(value, reference)

    def measure(self, node: e.Measure) -> Value:
        raise InputError("side-effect", "it cannot be a measurement", node.span)

    def call(self, node: e.Call) -> Value:
        """A built-in function; subclasses try the program's own subroutines first."""
        if node.name not in FUNCTIONS:
            raise InputError("undefined-name", f"there is no function `{node.name}`", node.name_span)
        return call_function(node.name, [self.evaluate(argument) for argument in node.arguments])

    def combine(self, node: e.Binary, left: Value) -> Value:
        """The value of an operation, given that of its left side. The right side may not need to be read."""
        if node.operator == "&&":
            return as_bool(left) and self.condition(node.right)
        if node.operator == "||":
            return as_bool(left) or self.condition(node.right)
        return binary(node.operator, left, self.evaluate(node.right))

    def unary(self, node: e.Unary, value: Value) -> Value:
        return unary(node.operator, value)

    def cast(self, value: Value, wanted: Type) -> Value:
        return convert(value, wanted)

    def part(self, value: Value, selection: Selection, name: str) -> Value:
        return select(value, selection, name)

    # Values for particular uses.

    def integer(self, node: e.Expression) -> int:
        try:
            return as_integer(self.evaluate(node))
        except FAILURES as error:
            raise placed(error, node.span) from None

    def real(self, node: e.Expression) -> float:
        """A finite real number, such as a gate's parameter."""
        if type(node) is e.Literal and type(node.value) is float and math.isfinite(node.value):
            return node.value
        try:
            number = as_real(self.evaluate(node))
        except FAILURES as error:
            raise placed(error, node.span) from None
        if not math.isfinite(number):
            raise InputError("arithmetic", f"expected a finite number, but this is {number}", node.span)
        return number

    def condition(self, node: e.Expression) -> bool:
        try:
            return as_bool(self.evaluate(node))
        except FAILURES as error:
            raise placed(error, node.span) from None

    def converted(self, node: e.Expression, wanted: Type) -> Value:
        """The value that a variable of this type would hold. It may be open, since it is only passed on."""
        try:
            return self.cast(self.compute(node), wanted)
        except FAILURES as error:
            raise placed(error, node.span) from None

    def subscripted(self, value: Value, reference: e.Reference) -> Value:
        """The part of `value` that the reference's subscripts pick."""
        for subscript in reference.subscripts:
            value = self.part(value, self.selection(subscript), reference.name)
        return value

    def selection(self, subscript: e.Subscript) -> Selection:
        return tuple([self.selector(entry) for entry in subscript])

    def selector(self, node: e.Expression) -> Selector:
        if isinstance(node, e.Braces):
            return tuple(self.integer(item) for item in node.items)
        if not isinstance(node, e.Range):
            return self.integer(node)
        start, step, stop = (None if end is None else self.integer(end) for end in (node.start, node.step, node.stop))
        if step == 0:
            raise InputError("arithmetic", "the step of a range cannot be 0", node.span)
        return Slice(start, step or 1, stop)

    def loop_range(self, node: e.Range) -> range:
        ends = self.selector(node)
        if not isinstance(ends, Slice) or ends.start is None or ends.stop is None:
            raise InputError("type-mismatch", "the range of a loop needs both of its ends", node.span)
        return inclusive_range(ends.start, ends.step, ends.stop)

    def resolve_type(self, spec: e.TypeSpec) -> Type:
        if spec.element is None:
            most = math.inf if spec.kind == "qubit" else MAX_INTEGER_BITS
            least = 0 if spec.kind in ("bit", "qubit") else 1  # Exporters write `creg c[0];`.
            return Type(spec.kind, None if spec.size is None else self._size(spec.size, most, least))
        element = self.resolve_type(spec.element)
        if spec.rank is not None:
            return Type("array", None, element, (None,) * self._size(spec.rank, 32))
        shape = tuple(self._size(length, MAX_ARRAY_ITEMS, least=0) for length in spec.dimensions)
        if math.prod(shape) > MAX_ARRAY_ITEMS:
            raise InputError("invalid-size", f"an array holds at most {MAX_ARRAY_ITEMS:,} items", spec.span)
        return Type("array", None, element, shape)

    def _size(self, node: e.Expression, most: float, least: int = 1) -> int:
        size = self.integer(node)
        if not least <= size <= most:
            bound = f"at least {least}" if size < least else f"at most {most:,}"
            raise InputError("invalid-size", f"this size must be {bound}", node.span)
        return size
