"""Classical values and their types. All are immutable; plain Python numbers stand for unsized ones."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Self, TypeAlias


class EvaluationError(Exception):
    """An operation has no value. The evaluator adds the place."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True, slots=True)
class Type:
    """A `TypeSpec` with its numbers worked out. A length in `shape` is None where a parameter leaves it open."""

    kind: str
    width: int | None = None
    element: Type | None = None
    shape: tuple[int | None, ...] = ()

    @property
    def length(self) -> int:
        """Of a register; a lone bit or qubit has one element."""
        return 1 if self.width is None else self.width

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
    """As OpenQASM would write it."""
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
