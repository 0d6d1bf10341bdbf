"""Classical values, their types, and the conversions between them.

All values are immutable. Plain Python numbers stand for the types that have no size.
"""

from __future__ import annotations

import cmath
import math
import struct
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

_FLOAT_FORMATS = {16: "e", 32: "f"}


class EvaluationError(Exception):
    """An operation has no value. The evaluator adds the place."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Type(NamedTuple):
    """A `TypeSpec` with its numbers worked out. A length in `shape` is None where a parameter leaves it open."""

    kind: str
    width: int | None = None
    element: Type | None = None
    shape: tuple[int | None, ...] = ()

    @property
    def length(self) -> int:
        """The size of a register. A lone bit or qubit has the size 1."""
        return 1 if self.width is None else self.width

    @property
    def row(self) -> Type:
        """The type of one item of an array. That is an array too if there are more dimensions."""
        assert self.element is not None
        return Type("array", None, self.element, self.shape[1:]) if len(self.shape) > 1 else self.element

    def __str__(self) -> str:
        if self.element is not None:
            lengths = f"#dim={len(self.shape)}" if None in self.shape else ", ".join(map(str, self.shape))
            return f"array[{self.element}, {lengths}]"
        if self.width is None:
            return self.kind
        return f"complex[float[{self.width}]]" if self.kind == "complex" else f"{self.kind}[{self.width}]"


class SizedInt(int):
    """An `int[n]` or `uint[n]`. Arithmetic promotes a narrow one to a plain int; bit operations keep the width."""

    width: int
    signed: bool

    def __new__(cls, value: int, width: int, signed: bool) -> Self:
        value &= (1 << width) - 1
        if signed and value >> (width - 1):
            value -= 1 << width
        self = super().__new__(cls, value)
        self.width, self.signed = width, signed
        return self

    def __getnewargs__(self) -> tuple[int, int, bool]:  # type: ignore[override]
        return int(self), self.width, self.signed


@dataclass(frozen=True, slots=True)
class Bits:
    """A `bit[width]`, or one `bit` if `scalar`. Bit k of `value` is element k."""

    value: int
    width: int
    scalar: bool = False

    def __str__(self) -> str:
        return format(self.value, f"0{self.width}b") if self.width else ""


@dataclass(frozen=True, slots=True)
class Angle:
    """`value` / 2^width of a full turn."""

    value: int
    width: int

    @property
    def radians(self) -> float:
        return self.value / (1 << self.width) * math.tau


@dataclass(frozen=True, slots=True)
class Duration:
    """`seconds` is NaN where only a device could tell: for `dt`, a `stretch` and `durationof`."""

    seconds: float


@dataclass(frozen=True, slots=True)
class Qubits:
    """Global qubit numbers: a register or slice, or one `qubit` if `scalar`."""

    indices: range | tuple[int, ...]
    scalar: bool = False


# An array is a tuple of its rows.
Value: TypeAlias = "bool | int | float | complex | Bits | Angle | Duration | Qubits | tuple[Value, ...]"

DEFAULT_WIDTH = 64
CONSTANTS: dict[str, float] = {
    "pi": math.pi,
    "π": math.pi,
    "tau": math.tau,
    "τ": math.tau,
    "euler": math.e,
    "ℇ": math.e,
}


_PLAIN_TYPES: dict[type, Type] = {each: Type(each.__name__.lower()) for each in (bool, int, float, complex, Duration)}


def type_of(value: Value) -> Type:
    if plain := _PLAIN_TYPES.get(type(value)):
        return plain
    if isinstance(value, SizedInt):
        return Type("int" if value.signed else "uint", value.width)
    if isinstance(value, Bits):
        return Type("bit", None if value.scalar else value.width)
    if isinstance(value, Angle):
        return Type("angle", value.width)
    if isinstance(value, Qubits):
        return Type("qubit", None if value.scalar else len(value.indices))
    if isinstance(value, tuple):
        row = type_of(value[0]) if value else Type("int")
        return Type("array", None, row.element or row, (len(value), *row.shape))
    return Type(type(value).__name__.lower())


def format_value(value: Value) -> str:
    """The value as OpenQASM would write it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Bits):
        return str(value) if value.scalar else f'"{value}"'
    if isinstance(value, Angle):
        return repr(value.radians)
    if isinstance(value, complex):
        return f"{value.real!r} {'-' if value.imag < 0 else '+'} {abs(value.imag)!r}im"
    if isinstance(value, Duration):
        return "(device-dependent)" if math.isnan(value.seconds) else f"{value.seconds * 1e9:.12g}ns"
    if isinstance(value, tuple):
        return "{" + ", ".join(map(format_value, value)) + "}"
    if isinstance(value, Qubits):
        return str(type_of(value))
    if isinstance(value, int) and value.bit_length() > 10_000:
        return hex(value)  # Python refuses to print so many decimal digits.
    return repr(value)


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
    """As `as_number`, but refuses NaN, on which a comparison or a condition must not take a branch."""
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
    if not isinstance(value, tuple) or wanted.shape[0] not in (None, len(value)):
        raise mismatch(value, f"`{wanted}`")
    row = wanted.row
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
