"""Classical values that depend on outcomes which are still open, and the operations that keep them so.

Each function gives None where its result has no such form. The caller must then learn the outcomes first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Protocol, TypeAlias

from qdebug.language.program.values import Bits, SizedInt, Value, as_integer, bit_pattern, with_bit_pattern
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.trace import Collapse, in_order

# A plain integer keeps its width, and so its bits mean the same, from 0 up to this.
_PLAIN_RANGE = range(1 << 62)

# Measurements, standing for the XOR of their outcomes.
Records = frozenset[Collapse]
Flips = dict[int, Records]


class OpenOutcomes(Protocol):
    """A backend that can leave an XOR of outcomes open.

    A *parity* is such an XOR as a mask of the backend's symbols, with a constant in its lowest bit.
    """

    def parity(self, records: Records) -> int: ...

    def reduced(self, parity: int) -> int:
        """The same parity in symbols that are still open."""

    def known(self, parity: int) -> int | None:
        """Its value, if that is known without deciding anything."""

    def value_of(self, parity: int) -> int:
        """Its value. If that is still open, the backend's `choose` is asked."""


@dataclass(slots=True, eq=False, repr=False)
class StoredParity(Collapse):
    """Stands in a bit variable, as a measurement would, for the XOR of some and a `constant`.

    It is no part of the trace. It stands at the qubit of its first measurement.
    """

    records: Records = frozenset()
    constant: int = 0

    @classmethod
    def of(cls, records: Records, constant: int, run: Execution) -> StoredParity:
        qubits = min(records, key=attrgetter("number")).qubits if records else ()
        return cls(*run.event_fields()[:5], (), qubits, (), -1, False, records=records, constant=constant)

    @property
    def terms(self) -> list[Collapse]:
        return in_order(self.records)


@dataclass(frozen=True, slots=True, eq=False)
class Affine:
    """`base`, with bit k flipped where the XOR of `flips[k]` is 1. It is bits, a `bool` or an integer."""

    base: Value
    flips: Flips


@dataclass(frozen=True, slots=True, eq=False)
class WeightedParities:
    """The integer `base`, plus each weight whose XOR is 1. It is never outside `least` and `most`, nor negative."""

    base: int
    terms: tuple[tuple[int, Records], ...]
    least: int
    most: int


# An array's items may be symbolic too.
Symbolic: TypeAlias = "Value | Affine | WeightedParities | tuple[Symbolic, ...]"


def is_open(value: Symbolic) -> bool:
    if type(value) is tuple:
        return any(map(is_open, value))
    return type(value) is Affine or type(value) is WeightedParities


def base_of(value: Any) -> Any:
    """What it is if every outcome is 0."""
    return value.base if type(value) is Affine or type(value) is WeightedParities else value


def flips_of(value: Symbolic) -> Flips:
    return value.flips if type(value) is Affine else {}


def records_in(value: Symbolic) -> Iterator[Records]:
    if type(value) is WeightedParities:
        yield from (records for _, records in value.terms)
    else:
        yield from flips_of(value).values()


def evaluated(value: Any, bit_of: Callable[[Records], int]) -> Any:
    if type(value) is Affine:
        flipped = sum(bit_of(records) << place for place, records in value.flips.items())
        return with_bit_pattern(value.base, bit_pattern(value.base)[0] ^ flipped) if flipped else value.base
    if type(value) is WeightedParities:
        total = value.base + sum(weight for weight, records in value.terms if bit_of(records))
        return with_bit_pattern(value.base, total)
    return tuple(evaluated(item, bit_of) for item in value) if type(value) is tuple else value


def has_bits(value: Symbolic) -> bool:
    return type(value) in (Bits, bool, SizedInt) or (type(value) is int and value in _PLAIN_RANGE)


def is_unsigned(value: Affine) -> bool:
    """Whether flipping bit k changes it by 2^k."""
    return not (type(value.base) is SizedInt and value.base.signed and value.base.width - 1 in value.flips)


def flipped(base: Value, flips: Flips) -> Symbolic:
    return Affine(base, flips) if flips else base


def merge(flips: Flips, mask: int, records: Records) -> None:
    """XORs the records into the flips of each bit in a mask."""
    while mask:
        place = mask.bit_length() - 1
        mask ^= 1 << place
        both = flips.pop(place) ^ records if place in flips else records
        if both:
            flips[place] = both


def xor_flips(first: Flips, second: Flips) -> Flips:
    flips = first.copy()
    for place, records in second.items():
        merge(flips, 1 << place, records)
    return flips


def difference(left: Symbolic, right: Symbolic) -> tuple[int, Flips] | None:
    """The XOR of two integers or bit strings, as a constant and its flips. They are equal just where that is 0."""
    for each in (left, right):
        if not (is_unsigned(each) if type(each) is Affine else isinstance(each, (int, Bits))):
            return None
    return as_integer(base_of(left)) ^ as_integer(base_of(right)), xor_flips(flips_of(left), flips_of(right))


def linear(function: Callable[..., Value], *operands: Symbolic) -> Symbolic | None:
    """Applies a function whose bits are XORs of its operands' bits, by trying each flip by itself."""
    if any(type(each) in (WeightedParities, tuple) for each in operands):
        return None
    bases = [base_of(each) for each in operands]
    result, flips = function(*bases), Flips()
    if not has_bits(result):
        return None
    pattern = bit_pattern(result)[0]
    for position, operand in enumerate(operands):
        for place, records in flips_of(operand).items():
            changed = bases.copy()
            changed[position] = with_bit_pattern(bases[position], bit_pattern(bases[position])[0] ^ 1 << place)
            other = function(*changed)
            if not _are_alike(result, other):
                return None
            merge(flips, pattern ^ bit_pattern(other)[0], records)
    return flipped(result, flips)


def _are_alike(first: Value, second: Value) -> bool:
    if type(first) is not type(second) or not has_bits(first) or not has_bits(second):
        return False
    return with_bit_pattern(first, 0) == with_bit_pattern(second, 0) and bit_pattern(first)[1] == bit_pattern(second)[1]


def either(records: Records, if_zero: Symbolic, if_one: Symbolic) -> Symbolic | None:
    """One of two values of one type, by the XOR of the records. They may differ only by a constant."""
    first, second = base_of(if_zero), base_of(if_one)
    if not _are_alike(first, second):
        return None
    if WeightedParities not in (type(if_zero), type(if_one)) and flips_of(if_zero) == flips_of(if_one):
        flips = flips_of(if_zero).copy()
        merge(flips, bit_pattern(first)[0] ^ bit_pattern(second)[0], records)
        return flipped(first, flips)
    zero, one = as_tally(if_zero), as_tally(if_one)
    if not isinstance(first, int) or type(first) is bool or not zero or not one or zero.terms != one.terms:
        return None
    terms = (*zero.terms, (one.base - zero.base, records))
    return WeightedParities(first, terms, min(zero.least, one.least), max(zero.most, one.most))


def as_tally(value: Symbolic, counts_ones: bool = False) -> WeightedParities | None:
    """The number that it stands for, or else how many of its bits are 1."""
    if type(value) is WeightedParities:
        return None if counts_ones else value
    base = base_of(value)
    if not has_bits(base) or (type(value) is Affine and not is_unsigned(value)) or (isinstance(base, int) and base < 0):
        return None
    pattern, terms = bit_pattern(base)[0], []
    for place, records in flips_of(value).items():
        weight = 1 if counts_ones else 1 << place
        terms.append((-weight if pattern >> place & 1 else weight, records))
    start = pattern.bit_count() if counts_ones else pattern
    least, most = (start + sum(bound(weight, 0) for weight, _ in terms) for bound in (min, max))
    return WeightedParities(start, tuple(terms), least, most) if most in _PLAIN_RANGE else None


def arithmetic(symbol: str, left: Symbolic, right: Symbolic, base: Value) -> Symbolic | None:
    """`+`, `-`, `*` by a constant, and `% 2` or `& 1` of a sum. `base` is the result if every outcome is 0."""
    first, second = as_tally(left), as_tally(right)
    if first is None or second is None:
        return None
    if symbol in ("*", "&") and not first.terms:
        first, second = second, first
    if (symbol, second.base) in (("%", 2), ("&", 1)) and not second.terms:
        return lowest_bit(first, base)
    if symbol == "+":
        terms, least, most = first.terms + second.terms, first.least + second.least, first.most + second.most
    elif symbol == "-":
        terms = first.terms + tuple((-weight, records) for weight, records in second.terms)
        least, most = first.least - second.most, first.most - second.least
    elif symbol == "*" and not second.terms:
        terms = tuple((weight * second.base, records) for weight, records in first.terms)
        least, most = first.least * second.base, first.most * second.base
    else:
        return None
    return (
        WeightedParities(base, terms, least, most)
        if isinstance(base, int) and least >= 0 and most in _PLAIN_RANGE
        else None
    )


def lowest_bit(tally: WeightedParities, base: Value) -> Symbolic:
    odd: set[Any] = set()
    for weight, records in tally.terms:
        if weight & 1:
            odd ^= records
    return flipped(base, {0: frozenset(odd)} if odd else {})
