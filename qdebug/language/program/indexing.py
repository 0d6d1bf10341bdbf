"""Subscripts: reading and replacing parts of registers, arrays and the bits of numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from qdebug.language.program.values import (
    Angle,
    Bits,
    EvaluationError,
    Qubits,
    Type,
    Value,
    bit_pattern,
    convert,
    type_of,
    with_bit_pattern,
)


@dataclass(frozen=True, slots=True)
class Slice:
    """An evaluated range. `stop` is included, and negative ends count from the back."""

    start: int | None
    step: int
    stop: int | None


# An index, a range or a set of indices; and one of those for each dimension in a pair of brackets.
Selector = int | Slice | tuple[int, ...]
Selection = tuple[Selector, ...]


def position(index: int, length: int, name: str) -> int:
    if not -length <= index < length:
        valid = "it is empty" if length == 0 else "its only index is 0" if length == 1 else f"it has 0 to {length - 1}"
        raise EvaluationError("index-out-of-range", f"index {index} is out of range for `{name}`: {valid}")
    return index % length


def positions(selector: Selector, length: int, name: str) -> range | tuple[int, ...]:
    if isinstance(selector, int):
        return (position(selector, length, name),)
    if isinstance(selector, tuple):
        return tuple(position(index, length, name) for index in selector)
    first, last = (0, -1) if selector.step > 0 else (-1, 0)
    start = position(first if selector.start is None else selector.start, length, name)
    written = last if selector.stop is None else selector.stop
    stop = written + length if written < 0 else written
    chosen = inclusive_range(start, selector.step, stop)
    if not (chosen and 0 <= chosen[-1] < length):  # The stop may lie outside if the steps do not land there.
        position(written, length, name)
    if not chosen:
        raise EvaluationError("index-out-of-range", f"the range {start}:{selector.step}:{stop} of `{name}` is empty")
    return chosen


def inclusive_range(start: int, step: int, stop: int) -> range:
    return range(start, stop + (1 if step > 0 else -1), step)


def select(value: Value, selection: Selection, name: str) -> Value:
    """The part of a value that one pair of brackets picks. `name` is for messages."""
    if not selection:
        return value
    selector, rest = selection[0], selection[1:]
    if isinstance(value, tuple):
        rows = tuple(select(value[k], rest, name) for k in positions(selector, len(value), name))
        return rows[0] if isinstance(selector, int) else rows
    scalar = isinstance(selector, int)
    chosen = positions(selector, _length(value, selection, name), name)
    if isinstance(value, Qubits):
        return Qubits(tuple(value.indices[k] for k in chosen), scalar)
    pattern = bit_pattern(value)[0]
    return Bits(sum((pattern >> k & 1) << place for place, k in enumerate(chosen)), len(chosen), scalar)


def replace(value: Value, selections: Sequence[Selection], part: Value, name: str, element: Type) -> Value:
    """`value` with `part` stored where the selections lead. `element` is the type of an array's items."""
    if not selections:
        if isinstance(value, tuple):
            return convert(part, Type("array", None, element, type_of(value).shape))
        return convert(part, type_of(value) if isinstance(value, Bits) else element)
    if len(selections) > 1:
        part = replace(select(value, selections[0], name), selections[1:], part, name, element)
    selector, rest = selections[0][0], selections[0][1:]
    if isinstance(value, tuple):
        chosen = positions(selector, len(value), name)
        parts = (part,) if isinstance(selector, int) else part
        if not isinstance(parts, tuple) or len(parts) != len(chosen):
            raise EvaluationError("type-mismatch", f"expected {len(chosen)} items, but this is `{type_of(part)}`")
        rows = list(value)
        for k, item in zip(chosen, parts, strict=True):
            rows[k] = replace(rows[k], [rest] if rest else [], item, name, element)
        return tuple(rows)
    chosen = positions(selector, _length(value, selections[0], name), name)
    new, pattern = stored_bits(part, len(chosen), isinstance(selector, int)), bit_pattern(value)[0]
    for place, k in enumerate(chosen):
        pattern = pattern & ~(1 << k) | (new >> place & 1) << k
    changed = with_bit_pattern(value, pattern)
    # A plain integer does not know whether it is signed.
    return convert(changed, element) if type(value) is int else changed


def stored_bits(value: Value, width: int, scalar: bool) -> int:
    """The pattern that a value leaves in `width` bits, or in one `bit` if `scalar`."""
    return bit_pattern(convert(value, Type("bit", None if scalar else width)))[0]


def _length(value: Value, selection: Selection, name: str) -> int:
    if len(selection) > 1:
        raise EvaluationError("type-mismatch", f"`{name}` has too few dimensions for this subscript")
    if isinstance(value, Qubits):
        return len(value.indices)
    if isinstance(value, (Bits, Angle, int)):
        return bit_pattern(value)[1]
    raise EvaluationError("type-mismatch", f"`{name}` is `{type_of(value)}`, which cannot be indexed")
