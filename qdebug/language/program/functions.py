"""The built-in classical functions."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from qdebug.language.program.conversion import as_integer, as_number, as_real, bit_pattern, mismatch, with_bit_pattern
from qdebug.language.program.operators import binary
from qdebug.language.program.values import Bits, EvaluationError, Qubits, Value, format_value, type_of


class Function(NamedTuple):
    """The last `optional` parameters may be left out."""

    parameters: tuple[str, ...]
    summary: str
    compute: Callable[..., Value]
    optional: int = 0


def _analytic(name: str, summary: str) -> Function:
    def compute(value: Value) -> Value:
        number = as_number(value)
        result: Value = getattr(cmath if isinstance(number, complex) else math, name)(number)
        return result

    return Function(("x",), summary, compute)


def _rotate_left(value: Value, count: Value) -> Value:
    pattern, width = bit_pattern(value)
    places = as_integer(count) % max(width, 1)
    return with_bit_pattern(value, pattern << places | pattern >> (width - places))


def _size(value: Value, dimension: Value = 0) -> Value:
    if not isinstance(value, (tuple, Bits, Qubits)):
        raise mismatch(value, "an array")
    kind = type_of(value)
    lengths, wanted = kind.shape or (kind.length,), as_integer(dimension)
    if not 0 <= wanted < len(lengths):
        raise EvaluationError("index-out-of-range", f"`{kind}` has no dimension {wanted}")
    return lengths[wanted] or 0


FUNCTIONS: dict[str, Function] = {
    "sin": _analytic("sin", "sine"),
    "cos": _analytic("cos", "cosine"),
    "tan": _analytic("tan", "tangent"),
    **{name: _analytic("asin", "inverse sine") for name in ("arcsin", "asin")},
    **{name: _analytic("acos", "inverse cosine") for name in ("arccos", "acos")},
    **{name: _analytic("atan", "inverse tangent") for name in ("arctan", "atan")},
    **{name: _analytic("log", "natural logarithm") for name in ("log", "ln")},
    "exp": _analytic("exp", "e to the power x"),
    "sqrt": _analytic("sqrt", "square root"),
    "abs": Function(("x",), "magnitude", lambda x: abs(as_number(x))),
    "floor": Function(("x",), "x rounded down", lambda x: float(math.floor(as_real(x)))),
    "ceiling": Function(("x",), "x rounded up", lambda x: float(math.ceil(as_real(x)))),
    "real": Function(("z",), "real part", lambda z: complex(as_number(z)).real),
    "imag": Function(("z",), "imaginary part", lambda z: complex(as_number(z)).imag),
    "mod": Function(("a", "b"), "remainder of a / b", lambda a, b: binary("%", a, b)),
    "pow": Function(("a", "b"), "a to the power b", lambda a, b: binary("**", a, b)),
    "popcount": Function(("bits",), "number of bits that are 1", lambda bits: bit_pattern(bits)[0].bit_count()),
    "rotl": Function(("bits", "n"), "rotation towards the high bits", _rotate_left),
    "rotr": Function(("bits", "n"), "rotation towards the low bits", lambda b, n: _rotate_left(b, -as_integer(n))),
    "sizeof": Function(("array", "dimension"), "length of a dimension, the first by default", _size, optional=1),
}


def call_function(name: str, arguments: Sequence[Value]) -> Value:
    function = FUNCTIONS[name]
    most = len(function.parameters)
    if not most - function.optional <= len(arguments) <= most:
        message = f"`{name}({', '.join(function.parameters)})` cannot take {len(arguments)} arguments"
        raise EvaluationError("argument-count", message)
    try:
        return function.compute(*arguments)
    except ValueError:
        shown = ", ".join(map(format_value, arguments))
        raise EvaluationError("arithmetic", f"`{name}({shown})` has no real value") from None
