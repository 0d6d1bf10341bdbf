"""The argument of `prob`: a condition on what some qubits would read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, NamedTuple

from qdebug.language.gates.masks import bits_at, mask_of, xor_of
from qdebug.language.program import expressions as e
from qdebug.language.program.conditions import LOGICAL, MIRRORED
from qdebug.language.program.evaluation import Evaluator
from qdebug.language.program.program import all_nodes
from qdebug.language.program.values import Bits, SizedInt

_MOST_PARTS = 2048


@dataclass(slots=True, eq=False, repr=False)
class QubitReading(e.Expression):
    """Qubits read as bits, by their `places` in an outcome. If it `is_count`, only how many of them are 1."""

    places: tuple[int, ...]
    scalar: bool
    is_count: bool = False


def shape_of(root: e.Expression) -> Hashable:
    """Equal for bound trees that say the same."""
    parts = ("operator", "name", "value", "kind", "places", "is_count", "quantity")
    return tuple((type(node).__name__, *(getattr(node, part, None) for part in parts)) for node in all_nodes(root))


class ParityPredicate(NamedTuple):
    """The exclusive or of the places in `mask` and of `bit`."""

    mask: int
    bit: int


class Constraint(NamedTuple):
    """The outcomes whose places in `mask` are as in `value`, and in which each of the `parities` is 0."""

    mask: int = 0
    value: int = 0
    parities: frozenset[ParityPredicate] = frozenset()


# A predicate as a sum: each outcome counts for the weight of every constraint that it meets, which comes to 0 or 1.
Parts = dict[Constraint, int]


@dataclass(frozen=True)
class Predicate:
    """`tree` has only literals and readings for leaves. In an outcome, the first of `qubits` is the lowest bit."""

    qubits: tuple[int, ...]
    tree: e.Expression = field(compare=False)
    shape: Hashable = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", shape_of(self.tree))

    def holds(self, outcome: int) -> bool:
        return self._tester.holds(outcome)

    @cached_property
    def _tester(self) -> _OutcomeTester:
        return _OutcomeTester(self.tree)

    @cached_property
    def parts(self) -> Parts | None:
        """The predicate as a sum of tests of equality, order and parity, which suit any width; or else None."""
        try:
            return _parts(self.tree)
        except _NotSimple:
            return None

    @property
    def count_test(self) -> tuple[tuple[int, ...], int, bool] | None:
        """For `popcount(q) == k` or `!= k`: the qubits, k, and whether it is the former."""
        tree = self.tree
        if not (isinstance(tree, e.Binary) and tree.operator in ("==", "!=")):
            return None
        for count, number in ((tree.left, tree.right), (tree.right, tree.left)):
            if isinstance(count, QubitReading) and count.is_count and (value := _whole(number)) is not None:
                return tuple(self.qubits[place] for place in count.places), value, tree.operator == "=="
        return None


class _OutcomeTester(Evaluator):
    """Evaluates a predicate on one outcome after another."""

    def __init__(self, tree: e.Expression) -> None:
        self._tree, self._outcome = tree, 0
        readings = [node for node in all_nodes(tree) if isinstance(node, QubitReading)]
        self._masks = {node: mask_of(node.places) for node in readings}
        self._runs = {node for node in readings if node.places == tuple(range(node.places[0], node.places[-1] + 1))}
        # Very many outcomes have the same counts of ones, and so the same answer.
        counts_only = all(node.is_count and self._masks[node].bit_count() == len(node.places) for node in readings)
        self._by_counts: dict[tuple[int, ...], bool] | None = {} if counts_only else None

    def holds(self, outcome: int) -> bool:
        self._outcome = outcome
        if self._by_counts is None:
            return self.condition(self._tree)
        counts = tuple([(outcome & mask).bit_count() for mask in self._masks.values()])
        if counts not in self._by_counts:
            self._by_counts[counts] = self.condition(self._tree)
        return self._by_counts[counts]

    def compute(self, node: e.Expression) -> Any:
        if not isinstance(node, QubitReading):
            return super().compute(node)
        if node in self._runs:
            value = (self._outcome & self._masks[node]) >> node.places[0]
        else:
            value = bits_at(self._outcome, node.places)
        return value.bit_count() if node.is_count else Bits(value, len(node.places), node.scalar)


class _NotSimple(Exception):
    """A predicate cannot be written as a few `Parts`."""


def _parts(node: e.Expression) -> Parts:
    if isinstance(node, e.Unary) and node.operator == "!":
        return _negated(_parts(node.operand))
    if isinstance(node, e.Binary) and node.operator in LOGICAL:
        return reduce(_both if node.operator == "&&" else _either, map(_parts, e.operands_of(node, node.operator)))
    if isinstance(node, e.Binary) and node.operator in MIRRORED:
        if isinstance(node.left, e.Literal):
            return _compared(node.right, MIRRORED[node.operator], node.left)
        return _compared(node.left, node.operator, node.right)
    return _negated(_all_zero(_bits(node)))


def _compared(left: e.Expression, operator: str, right: e.Expression) -> Parts:
    bits = _bits(left)
    if operator in ("==", "!="):
        equal = _all_zero(_xor(bits, _bits(right)))
        return equal if operator == "==" else _negated(equal)
    bound = _whole(right)
    if bound is None:
        raise _NotSimple
    below = _below(bits, bound + 1 if operator in ("<=", ">") else bound)
    return below if operator in ("<", "<=") else _negated(below)


def _below(bits: list[ParityPredicate], bound: int) -> Parts:
    """A smaller number agrees with the bound down to some place at which it has 0 and the bound 1."""
    if bound >> len(bits):
        return {Constraint(): 1}
    ones = [place for place in range(len(bits)) if bound >> place & 1]
    return _summed(*((_all_zero(_xor(bits[place:], _constant(bound >> place ^ 1))), 1) for place in ones))


def _whole(node: e.Expression) -> int | None:
    """The value of a literal that is a whole number and not negative."""
    value = node.value if isinstance(node, e.Literal) else None
    number = value.value if isinstance(value, Bits) else value
    return int(number) if isinstance(number, int) and number >= 0 else None


def _constant(number: int) -> list[ParityPredicate]:
    return [ParityPredicate(0, number >> place & 1) for place in range(number.bit_length())]


def _bits(node: e.Expression) -> list[ParityPredicate]:
    """The bits of an unsigned value, the lowest first."""
    if (number := _whole(node)) is not None:
        return _constant(number)
    if isinstance(node, QubitReading) and not node.is_count:
        return [ParityPredicate(1 << place, 0) for place in node.places]
    if isinstance(node, e.Unary) and node.operator == "~" and isinstance(node.operand, QubitReading):
        return [ParityPredicate(mask, bit ^ 1) for mask, bit in _bits(node.operand)]
    if not isinstance(node, e.Binary):
        raise _NotSimple
    if node.operator == "^":
        bits = reduce(_xor, map(_bits, e.operands_of(node, "^")))
        if _may_be_negative(node, len(bits)):
            raise _NotSimple
        return bits
    is_odd = (node.operator, _whole(node.right)) in (("%", 2), ("&", 1))
    if is_odd and isinstance(node.left, QubitReading) and node.left.is_count:
        return [ParityPredicate(xor_of(1 << place for place in node.left.places), 0)]
    if is_odd:
        return _bits(node.left)[:1]
    raise _NotSimple


def _may_be_negative(xor: e.Binary, width: int) -> bool:
    """Whether an XOR of this many bits takes the type of an `int[n]` in it, and can reach the sign of that."""
    nodes = list(all_nodes(xor))
    if not any(isinstance(node, e.Literal) and isinstance(node.value, SizedInt) for node in nodes):
        return False
    samples = map(_OutcomeTester(xor).evaluate, (node for node in nodes if isinstance(node, e.Binary)))
    return any(isinstance(each, SizedInt) and each.signed and each.width <= width for each in samples)


def _xor(first: list[ParityPredicate], second: list[ParityPredicate]) -> list[ParityPredicate]:
    shared = [ParityPredicate(a.mask ^ b.mask, a.bit ^ b.bit) for a, b in zip(first, second, strict=False)]
    return shared + first[len(shared) :] + second[len(shared) :]


def _all_zero(bits: Iterable[ParityPredicate]) -> Parts:
    mask, value, parities = 0, 0, set()
    for parity in bits:
        if parity.mask.bit_count() > 1:
            parities.add(parity)
        elif (parity.bit and not parity.mask) or (mask & parity.mask and bool(value & parity.mask) != parity.bit):
            return {}
        else:
            mask, value = mask | parity.mask, value | parity.mask * parity.bit
    return {Constraint(mask, value, frozenset(parities)): 1}


def _negated(parts: Parts) -> Parts:
    if len(parts) == 1:
        # The opposite of one bit or one parity is another, and needs no subtraction that would cost digits.
        ((mask, value, parities), weight) = next(iter(parts.items()))
        if weight == 1 and mask.bit_count() + len(parities) == 1:
            return {Constraint(mask, value ^ mask, frozenset(ParityPredicate(m, bit ^ 1) for m, bit in parities)): 1}
    return _summed(({Constraint(): 1}, 1), (parts, -1))


def _both(first: Parts, second: Parts) -> Parts:
    if len(first) * len(second) > _MOST_PARTS:
        raise _NotSimple
    found: Parts = defaultdict(int)
    for one, weight in first.items():
        for other, other_weight in second.items():
            if not (one.value ^ other.value) & one.mask & other.mask:
                joint = Constraint(one.mask | other.mask, one.value | other.value, one.parities | other.parities)
                found[joint] += weight * other_weight
    return _summed((found, 1))


def _either(first: Parts, second: Parts) -> Parts:
    return _summed((first, 1), (second, 1), (_both(first, second), -1))


def _summed(*terms: tuple[Parts, int]) -> Parts:
    total: Parts = defaultdict(int)
    for parts, sign in terms:
        for constraint, weight in parts.items():
            total[constraint] += sign * weight
    if len(total) > _MOST_PARTS:
        raise _NotSimple
    return {constraint: weight for constraint, weight in total.items() if weight}
