"""The built-in operators and functions. `&&` and `||` are the evaluator's, as they may stop early."""

from __future__ import annotations

import cmath
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from qdebug.language.program.expressions import REAL_DIVISION
from qdebug.language.program.values import (
    DEFAULT_WIDTH,
    Angle,
    Bits,
    Duration,
    EvaluationError,
    Qubits,
    SizedInt,
    Value,
    as_bool,
    as_integer,
    as_known_number,
    as_number,
    as_real,
    bit_pattern,
    convert,
    format_value,
    mismatch,
    type_of,
    with_bit_pattern,
)

# No program means an integer wider than this, and Python would take minutes to build one much wider.
MAX_INTEGER_BITS = 1 << 21

_Operation = Callable[[Any, Any], Any]
COMPARISONS: dict[str, _Operation] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
BITWISE: dict[str, _Operation] = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


def unary(symbol: str, value: Value) -> Value:
    if symbol == "!":
        return not as_bool(value)
    if symbol == "~":
        return with_bit_pattern(value, ~bit_pattern(value)[0])
    if isinstance(value, Angle):
        return with_bit_pattern(value, -value.value)
    if isinstance(value, Duration):
        return Duration(-value.seconds)
    return -as_number(value)


def binary(symbol: str, left: Value, right: Value) -> Value:
    result: Value | None
    if symbol in COMPARISONS:
        result = _compare(symbol, left, right)
    elif symbol in BITWISE:
        result = _bitwise(symbol, left, right)
    elif symbol in ("<<", ">>"):
        result = _shift(symbol, left, as_integer(right))
    elif symbol == "++":
        result = _join(left, right)
    elif isinstance(left, Duration) or isinstance(right, Duration):
        result = _duration_arithmetic(symbol, left, right)
    elif isinstance(left, Angle) or isinstance(right, Angle):
        result = _angle_arithmetic(symbol, left, right)
    else:
        result = _ARITHMETIC[symbol](as_number(left), as_number(right))
        if (type(left) is SizedInt or type(right) is SizedInt) and symbol in ("+", "-", "*"):
            result = _wrapped(result, left, right)
    if result is None:
        shown = "/" if symbol == REAL_DIVISION else symbol
        raise EvaluationError("type-mismatch", f"`{shown}` does not apply to `{type_of(left)}` and `{type_of(right)}`")
    return result


def compound(symbol: str, target: Value, operand: Value) -> Value:
    """What `+=` and its kin store. The quotient of two angles is a count, and `/=` keeps its bits."""
    result = binary(symbol, target, operand)
    return with_bit_pattern(target, result) if isinstance(target, Angle) and isinstance(result, SizedInt) else result


def _wrapped(result: Value | None, left: Value, right: Value) -> Value | None:
    """As in C, narrow integers are promoted to `int`, but an unsigned one as wide as `int` keeps its type."""
    widest = max((each for each in (left, right) if isinstance(each, SizedInt)), key=lambda n: (n.width, not n.signed))
    if not isinstance(result, int) or widest.signed or widest.width < DEFAULT_WIDTH:
        return result
    return SizedInt(result, widest.width, signed=False)


def _check_width(bits: float) -> None:
    if bits > MAX_INTEGER_BITS:
        raise EvaluationError("arithmetic", f"this integer would have more than {MAX_INTEGER_BITS:,} bits")


def _multiply(left: complex, right: complex) -> complex:
    if isinstance(left, int) and isinstance(right, int):
        _check_width(left.bit_length() + right.bit_length())
    return left * right


def _divide(left: complex, right: complex) -> complex:
    if isinstance(left, int) and isinstance(right, int):
        quotient = abs(left) // abs(right)
        return quotient if (left < 0) == (right < 0) else -quotient
    return left / right


def _remainder(left: complex, right: complex) -> complex:
    """Has the sign of the dividend, as in C."""
    if isinstance(left, int) and isinstance(right, int):
        return left - right * _divide(left, right)
    if right == 0:
        raise ZeroDivisionError
    return math.fmod(as_real(left), as_real(right))


def _power(base: complex, exponent: complex) -> complex:
    if isinstance(base, int) and isinstance(exponent, int) and abs(base) > 1:
        _check_width(math.log2(abs(base)) * exponent)
    return base**exponent


_ARITHMETIC: dict[str, _Operation] = {
    "+": operator.add,
    "-": operator.sub,
    "*": _multiply,
    "/": _divide,
    REAL_DIVISION: operator.truediv,
    "%": _remainder,
    "**": _power,
}


def _compare(symbol: str, left: Value, right: Value) -> bool | None:
    compare = COMPARISONS[symbol]
    if isinstance(left, Duration) and isinstance(right, Duration):
        if math.isnan(left.seconds + right.seconds):
            raise EvaluationError("unsupported", "only a device knows how these durations compare")
        return bool(compare(round(left.seconds, 15), round(right.seconds, 15)))
    if isinstance(left, tuple) and isinstance(right, tuple) and symbol in ("==", "!="):
        return bool(compare(left, right))
    angles = isinstance(left, Angle) + isinstance(right, Angle)
    # A float equals the angle that it rounds to, but keeps its size: every angle is below 2π.
    if angles == 2 or (angles and symbol in ("==", "!=")):
        return bool(compare(*(angle.value for angle in _common_angles(left, right))))
    first, second = as_known_number(left), as_known_number(right)
    if symbol not in ("==", "!=") and (isinstance(first, complex) or isinstance(second, complex)):
        return None
    return bool(compare(first, second))


def _bitwise(symbol: str, left: Value, right: Value) -> Value:
    """The result has the type of the wider operand; a plain integer takes the other's if it fits."""
    if isinstance(left, Angle) and isinstance(right, Angle):
        left, right = _common_angles(left, right)
    (first, first_width), (second, second_width) = bit_pattern(left), bit_pattern(right)
    if type(left) is int and type(right) is int:
        return int(BITWISE[symbol](left, right))
    if type(right) is int and right.bit_length() <= first_width:
        like = left
    elif type(left) is int and left.bit_length() <= second_width:
        like = right
    else:
        like = left if first_width >= second_width else right
    # Integers take part with their sign, so that a narrow negative one is extended.
    operands = (left if isinstance(left, int) else first, right if isinstance(right, int) else second)
    return with_bit_pattern(like, BITWISE[symbol](*operands))


def _shift(symbol: str, value: Value, count: int) -> Value:
    if count < 0:
        raise EvaluationError("arithmetic", f"cannot shift by {count} places")
    if isinstance(value, int) and not isinstance(value, SizedInt):
        _check_width(value.bit_length() + count if symbol == "<<" else 0)
        return value << count if symbol == "<<" else value >> count
    pattern, width = bit_pattern(value)
    signed = int(value) if isinstance(value, int) else pattern
    return with_bit_pattern(value, signed << min(count, width) if symbol == "<<" else signed >> count)


def _join(left: Value, right: Value) -> Value | None:
    if isinstance(left, tuple) and isinstance(right, tuple):
        return left + right
    if isinstance(left, Bits) and isinstance(right, Bits):
        return Bits(left.value | right.value << left.width, left.width + right.width)
    if isinstance(left, Qubits) and isinstance(right, Qubits):
        return Qubits((*left.indices, *right.indices))
    return None


def _duration_arithmetic(symbol: str, left: Value, right: Value) -> Value | None:
    divides = symbol in ("/", REAL_DIVISION)
    if isinstance(left, Duration) and isinstance(right, Duration):
        if symbol in ("+", "-"):
            return Duration(_ARITHMETIC[symbol](left.seconds, right.seconds))
        # Seconds are binary fractions, and 2us / 500ns must not fall short of 4.
        return float(f"{left.seconds / right.seconds:.14g}") if divides else None
    if isinstance(left, Duration) and (divides or symbol == "*"):
        return Duration(_ARITHMETIC[symbol](left.seconds, as_real(right)))
    if isinstance(right, Duration) and symbol == "*":
        return Duration(as_real(left) * right.seconds)
    return None


def _common_angles(left: Value, right: Value) -> tuple[Angle, Angle]:
    widest = max((value for value in (left, right) if isinstance(value, Angle)), key=lambda angle: angle.width)
    first, second = convert(left, type_of(widest)), convert(right, type_of(widest))
    assert isinstance(first, Angle) and isinstance(second, Angle)
    return first, second


def _angle_arithmetic(symbol: str, left: Value, right: Value) -> Value:
    """Stays in fixed point where the specification defines it, and falls back on radians."""
    if isinstance(left, Angle) and isinstance(right, Angle) and symbol in ("+", "-"):
        first, second = _common_angles(left, right)
        return with_bit_pattern(first, _ARITHMETIC[symbol](first.value, second.value))
    if isinstance(left, Angle) and isinstance(right, int) and symbol in ("*", "/"):
        return with_bit_pattern(left, _ARITHMETIC[symbol](left.value, right))
    if isinstance(left, int) and isinstance(right, Angle) and symbol == "*":
        return with_bit_pattern(right, left * right.value)
    if isinstance(left, Angle) and isinstance(right, Angle) and symbol == "/":
        first, second = _common_angles(left, right)
        return SizedInt(first.value // second.value, first.width, signed=False)
    result: Value = _ARITHMETIC[symbol](as_number(left), as_number(right))
    return result


class BuiltInFunction(NamedTuple):
    """The last `optional` parameters may be left out."""

    parameters: tuple[str, ...]
    summary: str
    compute: Callable[..., Value]
    optional: int = 0


def _analytic(name: str, summary: str) -> BuiltInFunction:
    def compute(value: Value) -> Value:
        number = as_number(value)
        result: Value = getattr(cmath if isinstance(number, complex) else math, name)(number)
        return result

    return BuiltInFunction(("x",), summary, compute)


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


FUNCTIONS: dict[str, BuiltInFunction] = {
    "sin": _analytic("sin", "sine"),
    "cos": _analytic("cos", "cosine"),
    "tan": _analytic("tan", "tangent"),
    **{name: _analytic("asin", "inverse sine") for name in ("arcsin", "asin")},
    **{name: _analytic("acos", "inverse cosine") for name in ("arccos", "acos")},
    **{name: _analytic("atan", "inverse tangent") for name in ("arctan", "atan")},
    **{name: _analytic("log", "natural logarithm") for name in ("log", "ln")},
    "exp": _analytic("exp", "e to the power x"),
    "sqrt": _analytic("sqrt", "square root"),
    "abs": BuiltInFunction(("x",), "magnitude", lambda x: abs(as_number(x))),
    "floor": BuiltInFunction(("x",), "x rounded down", lambda x: float(math.floor(as_real(x)))),
    "ceiling": BuiltInFunction(("x",), "x rounded up", lambda x: float(math.ceil(as_real(x)))),
    "real": BuiltInFunction(("z",), "real part", lambda z: complex(as_number(z)).real),
    "imag": BuiltInFunction(("z",), "imaginary part", lambda z: complex(as_number(z)).imag),
    "mod": BuiltInFunction(("a", "b"), "remainder of a / b", lambda a, b: binary("%", a, b)),
    "pow": BuiltInFunction(("a", "b"), "a to the power b", lambda a, b: binary("**", a, b)),
    "popcount": BuiltInFunction(("bits",), "number of bits that are 1", lambda bits: bit_pattern(bits)[0].bit_count()),
    "rotl": BuiltInFunction(("bits", "n"), "rotation towards the high bits", _rotate_left),
    "rotr": BuiltInFunction(
        ("bits", "n"), "rotation towards the low bits", lambda b, n: _rotate_left(b, -as_integer(n))
    ),
    "sizeof": BuiltInFunction(("array", "dimension"), "length of a dimension, the first by default", _size, optional=1),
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
