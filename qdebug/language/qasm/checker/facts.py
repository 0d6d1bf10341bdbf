"""What is known of a value before the program runs, and operations on that.

The rules are the interpreter's own: an operation is tried on the real value where there is one, and otherwise on a
sample of the type, in which case only a complaint about types counts.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from qdebug.language.program import expressions as e
from qdebug.language.program.evaluation import FAILURES, Evaluator
from qdebug.language.program.indexing import Selector, positions, select
from qdebug.language.program.values import DEFAULT_WIDTH, Duration, EvaluationError, Type, Value, convert, type_of


class Fact(NamedTuple):
    """`value` is None unless it is constant. Unless it is `sized`, only the kind of its type is known."""

    type: Type
    value: Value | None = None
    sized: bool = True


class Folded(Evaluator):
    """Applies the evaluator's rules for sizes, ranges and numbers to expressions whose values are already known."""

    def __init__(self, values: dict[e.Expression, Value]) -> None:
        self._values = values

    def compute(self, node: e.Expression) -> Value:
        return self._values[node]


def exactly(value: Value) -> Fact:
    return Fact(type_of(value), value)


# Programs use the same few numbers again and again.
literal_fact = lru_cache(maxsize=256, typed=True)(exactly)


def some(kind: str) -> Fact:
    """Something of a kind whose size is not known."""
    return Fact(Type(kind), sized=False)


def is_kind(fact: Fact | None, *kinds: str) -> bool:
    return fact is not None and fact.type.kind in kinds


def width_of(fact: Fact | None) -> int | None:
    """The number of qubits or bits, if it is known."""
    if fact is None or not fact.sized:
        return None
    return fact.type.length


def total_width(facts: Sequence[Fact | None]) -> int | None:
    widths = [width for fact in facts if (width := width_of(fact)) is not None]
    return sum(widths) if len(widths) == len(facts) else None


def as_bits(fact: Fact) -> Fact:
    """The bits that measuring these qubits gives."""
    return Fact(Type("bit", fact.type.width), sized=fact.sized)


@lru_cache(maxsize=256)
def _sample_of(type_: Type) -> Value | None:
    if type_.kind in ("array", "qubit"):
        return None
    return Duration(1.0) if type_.kind in ("duration", "stretch") else convert(1, type_)


def applied(operation: Callable[..., Value], *facts: Fact | None) -> Fact | None:
    """Raises one of `FAILURES` only if the operation is sure to fail."""
    samples, are_real = [], True
    for fact in facts:
        if fact is None:
            return None
        value = fact.value
        if value is None:
            value, are_real = _sample_of(fact.type) if fact.sized else None, False
            if value is None:
                return None
        samples.append(value)
    if are_real:
        return exactly(operation(*samples))
    try:
        return Fact(type_of(operation(*samples)))
    except FAILURES as error:
        if isinstance(error, EvaluationError) and error.code == "type-mismatch":
            raise
        return None


def converted(fact: Fact | None, wanted: Fact) -> Fact:
    """`fact` as a value of the type of `wanted`. Raises one of `FAILURES` if it cannot be one."""
    target = wanted.type
    if fact is None:
        return Fact(target, sized=wanted.sized)
    if fact.value is None and fact.type == target:
        return Fact(target, sized=wanted.sized)
    if not _could_be(fact, wanted):
        shown, given = (each.type if each.sized else each.type.kind for each in (wanted, fact))
        raise EvaluationError("type-mismatch", f"expected `{shown}`, but this is `{given}`")
    result = applied(lambda value: convert(value, target), fact) if wanted.sized else None
    return Fact(target, result.value if result else None, wanted.sized)


def _could_be(fact: Fact, wanted: Fact) -> bool:
    """Judges qubits and arrays, which have no samples."""
    if is_kind(fact, "qubit") or is_kind(wanted, "qubit"):
        widths = width_of(fact), width_of(wanted)
        return fact.type.kind == wanted.type.kind and (None in widths or widths[0] == widths[1])
    if is_kind(wanted, "array") and is_kind(fact, "array"):
        given, needed = fact.type.shape, wanted.type.shape
        fits = len(given) == len(needed) and all(
            None in pair or pair[0] == pair[1] for pair in zip(given, needed, strict=True)
        )
        return fits or not (fact.sized and wanted.sized)
    return not is_kind(wanted, "array") and (not is_kind(fact, "array") or is_kind(wanted, "bit"))


def selected(fact: Fact, subscript: e.Subscript, selectors: Sequence[Selector | None], name: str) -> Fact | None:
    """The part that one pair of brackets picks; a selector is None where it is not constant."""
    known = tuple([selector for selector in selectors if selector is not None])
    if fact.value is not None and len(known) == len(selectors):
        return exactly(select(fact.value, known, name))
    kind = fact.type.kind
    if kind not in ("array", "qubit", "bit", "int", "uint", "angle", "bool"):
        raise EvaluationError("type-mismatch", f"`{name}` is `{fact.type}`, which cannot be indexed")
    if kind == "array" and not fact.sized:
        return None
    lengths = fact.type.shape or (_bit_length(fact),)
    if len(subscript) > len(lengths):
        raise EvaluationError("type-mismatch", f"`{name}` has too few dimensions for this subscript")
    kept: list[int | None] = []
    for entry, selector, length in zip(subscript, selectors, lengths, strict=False):
        count = None if selector is None or length is None else len(positions(selector, length, name))
        if isinstance(entry, (e.Range, e.Braces)):
            kept.append(len(entry.items) if isinstance(entry, e.Braces) else count)
    if element := fact.type.element:
        shape = (*kept, *lengths[len(subscript) :])
        return Fact(Type("array", None, element, shape) if shape else element)
    return Fact(Type("qubit" if kind == "qubit" else "bit", kept[0] if kept else None), sized=None not in kept)


def _bit_length(fact: Fact) -> int | None:
    if fact.type.width is None and is_kind(fact, "int", "uint", "angle"):
        return DEFAULT_WIDTH if fact.sized and is_kind(fact, "angle") else None
    return width_of(fact)
