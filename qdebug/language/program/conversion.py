"""Casts and the conversions that assignment makes."""

from __future__ import annotations

import cmath
import math
import struct

from qdebug.language.program.values import (
    DEFAULT_WIDTH,
    Angle,
    Bits,
    Duration,
    EvaluationError,
    Qubits,
    SizedInt,
    Type,
    Value,
    type_of,
)

_FLOAT_FORMATS = {16: "e", 32: "f"}


def mismatch(value: Value, wanted: object) -> EvaluationError:
    return EvaluationError("type-mismatch", f"expected {wanted}, but this is `{type_of(value)}`")


def as_number(value: Value) -> int | float | complex:
    """Bits count as an unsigned integer, and an angle as radians."""
    if isinstance(value, (int, float, complex)):
        return value
    if isinstance(value, Bits):
        return value.value
    if isinstance(value, Angle):
        return value.radians
    raise mismatch(value, "a number")


def as_known_number(value: Value) -> int | float | complex:
    """For a comparison or a condition, which must not take a branch on a NaN."""
    number = as_number(value)
    if not isinstance(number, int) and cmath.isnan(number):
        message = "this number is not known: it comes from infinities, or from a duration that only a device knows"
        raise EvaluationError("unsupported", message)
    return number


def as_real(value: Value) -> float:
    number = as_number(value)
    if isinstance(number, complex):
        if number.imag:
            raise mismatch(value, "a real number")
        return number.real
    return float(number)


def as_integer(value: Value) -> int:
    """A whole float is accepted, since version 2's division gives nothing else."""
    number = value if isinstance(value, Angle) else as_number(value)
    if isinstance(number, int) or (isinstance(number, float) and number.is_integer()):
        return int(number)
    raise mismatch(value, "an integer")


def as_bool(value: Value) -> bool:
    if isinstance(value, (tuple, Qubits, Duration)):
        raise mismatch(value, "a condition")
    return bool(as_known_number(value))


def bit_pattern(value: Value) -> tuple[int, int]:
    """The unsigned bits of a value, and how many there are."""
    if isinstance(value, (Bits, Angle)):
        return value.value, value.width
    if isinstance(value, bool):
        return int(value), 1
    if isinstance(value, int):
        width = value.width if isinstance(value, SizedInt) else max(DEFAULT_WIDTH, value.bit_length() + 1)
        return value & ((1 << width) - 1), width
    raise mismatch(value, "bits, an integer or an angle")


def with_bit_pattern(like: Value, pattern: int) -> Value:
    """The value of the same type as `like` that has these bits."""
    width = bit_pattern(like)[1]
    pattern &= (1 << width) - 1
    if isinstance(like, Bits):
        return Bits(pattern, width, like.scalar)
    if isinstance(like, Angle):
        return Angle(pattern, width)
    if isinstance(like, bool):
        return bool(pattern)
    if isinstance(like, SizedInt):
        return SizedInt(pattern, width, like.signed)
    return int(SizedInt(pattern, width, signed=True))


def default_value(kind: Type) -> Value:
    """What a variable holds before it is assigned: zero."""
    if kind.element is not None:
        value = default_value(kind.element)
        for length in reversed(kind.shape):
            value = (value,) * (length or 0)
        return value
    if kind.kind in ("duration", "stretch"):
        return Duration(math.nan if kind.kind == "stretch" else 0.0)
    return convert(0, kind)


def convert(value: Value, wanted: Type) -> Value:
    """`value` as a value of that type. Integers wrap to their width, and floats truncate towards zero."""
    kind, width = wanted.kind, wanted.width
    if kind == "bit":
        return _to_bits(value, wanted)
    if kind in ("int", "uint"):
        return _to_integer(value, width, signed=kind == "int")
    if kind == "bool":
        return as_bool(value)
    if kind == "float":
        return _rounded(as_real(value), width)
    if kind == "angle":
        return _to_angle(value, width or DEFAULT_WIDTH)
    if kind == "complex":
        number = complex(as_number(value))
        return complex(_rounded(number.real, width), _rounded(number.imag, width))
    if kind == "array":
        return _to_array(value, wanted)
    if kind == "qubit" and isinstance(value, Qubits) and len(value.indices) == wanted.length:
        return Qubits(value.indices, scalar=width is None)
    if kind in ("duration", "stretch") and isinstance(value, Duration):
        return value
    raise mismatch(value, f"`{wanted}`")


def _to_bits(value: Value, wanted: Type) -> Bits:
    width = wanted.length
    if isinstance(value, (Bits, Angle)) and value.width == width:
        return Bits(value.value, width, wanted.width is None)
    if isinstance(value, int):
        # One `bit` is interchangeable with a `bool`; a register takes the low bits.
        return Bits(int(value != 0), 1, True) if wanted.width is None else Bits(value & ((1 << width) - 1), width)
    if isinstance(value, tuple) and len(value) == width:
        return Bits(sum(as_bool(item) << place for place, item in enumerate(value)), width)
    raise mismatch(value, f"`{wanted}`")


def _to_integer(value: Value, width: int | None, signed: bool) -> int:
    if isinstance(value, (Bits, Angle)):
        whole = value.value
    else:
        whole = int(value if isinstance(value, int) else _finite(as_real(value), "an integer"))
    if width is not None:
        return SizedInt(whole, width, signed)
    return whole if signed or whole >= 0 else whole % (1 << DEFAULT_WIDTH)


def _to_angle(value: Value, width: int) -> Angle:
    if isinstance(value, Bits) and value.width == width:
        return Angle(value.value, width)
    if isinstance(value, Bits):
        raise mismatch(value, f"`angle[{width}]`")
    if isinstance(value, Angle):
        numerator, denominator = value.value, 1 << value.width
    else:
        numerator, denominator = (_finite(as_real(value), "an angle") / math.tau).as_integer_ratio()
    steps, rest = divmod(numerator << width, denominator)
    rounds_up = 2 * rest > denominator or (2 * rest == denominator and steps % 2 == 1)
    return Angle((steps + rounds_up) % (1 << width), width)


def _to_array(value: Value, wanted: Type) -> Value:
    assert wanted.element is not None
    length, *inner = wanted.shape
    if not isinstance(value, tuple) or length not in (None, len(value)):
        raise mismatch(value, f"`{wanted}`")
    row = Type("array", None, wanted.element, tuple(inner)) if inner else wanted.element
    return tuple(convert(item, row) for item in value)


def _finite(number: float, wanted: str) -> float:
    if not math.isfinite(number):
        raise EvaluationError("arithmetic", f"{number} cannot be {wanted}")
    return number


def _rounded(number: float, width: int | None) -> float:
    if width not in _FLOAT_FORMATS:
        return number
    try:
        return float(struct.unpack(_FLOAT_FORMATS[width], struct.pack(_FLOAT_FORMATS[width], number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)
