"""An expression whose only unknowns are quantities of the state, and its value once they are known."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from qdebug.checks.assertions.formulas.quantities import Estimate, Inquiry, Quantity
from qdebug.engines.interface import BeyondEngine
from qdebug.language.program import expressions as e
from qdebug.language.program.conditions import ABOUT, COMPARISONS, DEFAULT_TOLERANCE, MIRRORED, ORDERINGS, compares
from qdebug.language.program.evaluation import Evaluator
from qdebug.language.program.operators import binary
from qdebug.language.program.program import all_nodes
from qdebug.language.program.values import Value, as_known_number, as_real
from qdebug.language.source.diagnostics import InputError

# What the arithmetic of a formula itself may round by, as a fraction of its result.
_ARITHMETIC = 4e-16


@dataclass(slots=True, eq=False, repr=False)
class Asked(e.Expression):
    """A quantity as a leaf of a formula."""

    quantity: Quantity


class Bound(NamedTuple):
    """`quantity operator threshold`. `tolerance` is 0 unless the operator is `~=`."""

    quantity: Quantity
    operator: str
    threshold: float
    tolerance: float

    @property
    def interval(self) -> tuple[float, float] | None:
        """The values that pass, give or take its ends. None for `!=`."""
        if self.operator == "!=":
            return None
        least = -float("inf") if self.operator in ("<", "<=") else self.threshold - self.tolerance
        return least, float("inf") if self.operator in (">", ">=") else self.threshold + self.tolerance


@dataclass(frozen=True)
class Formula:
    """`tree` has literals and `Asked` for leaves. `variables` has the value of each name that it read, by its text."""

    tree: e.Expression
    tolerance: float = DEFAULT_TOLERANCE
    variables: dict[str, Value] = field(default_factory=dict)
    # Whether a classical part was worked out whole, so that its own values are not among those.
    hides_values: bool = False

    @cached_property
    def quantities(self) -> list[Quantity]:
        return quantities_in(self.tree)

    @cached_property
    def clauses(self) -> list[e.Expression]:
        """The operands of `&&`, each of which must be true."""
        return e.operands_of(self.tree, "&&")

    @cached_property
    def bounds(self) -> list[Bound] | None:
        """The whole formula as comparisons of one quantity with one number that must all hold, if it is that."""
        found = [self.bound_of(clause) for clause in self.clauses]
        return None if None in found else [bound for bound in found if bound]

    def bound_of(self, clause: e.Expression) -> Bound | None:
        if not (isinstance(clause, e.Binary) and clause.operator in COMPARISONS):
            return None
        operator, tolerance = clause.operator, self.tolerance if clause.operator == ABOUT else 0.0
        if isinstance(clause.left, Asked) and isinstance(clause.right, e.Literal):
            return Bound(clause.left.quantity, operator, as_real(clause.right.value), tolerance)
        if isinstance(clause.right, Asked) and isinstance(clause.left, e.Literal):
            return Bound(clause.right.quantity, MIRRORED[operator], as_real(clause.left.value), tolerance)
        return None

    def given(self, estimate: Callable[[Quantity], Estimate]) -> Valuation:
        """`estimate` may come from any source: a state, a mixed state, or a device's counts."""
        return Valuation(self.tolerance, estimate)

    def asking(self, inquiry: Inquiry) -> Valuation:
        return self.given(lambda quantity: quantity.estimate(inquiry))


def quantities_in(root: e.Expression) -> list[Quantity]:
    return list(dict.fromkeys(node.quantity for node in all_nodes(root) if isinstance(node, Asked)))


def _never_asked(quantity: Quantity) -> Estimate:
    raise AssertionError(quantity)


class Valuation(Evaluator):
    """Evaluates parts of a formula, and asks for each quantity once, when it is needed.

    Two sides that differ only by noise are equal. A comparison that the doubt could change raises `BeyondEngine`.
    A part that asks nothing of the state needs no `estimate`.
    """

    def __init__(self, tolerance: float, estimate: Callable[[Quantity], Estimate] = _never_asked) -> None:
        self._tolerance, self._ask = tolerance, estimate
        self.estimates: dict[Quantity, Estimate] = {}
        self._shifted: dict[Quantity, float] = {}

    def _estimate(self, quantity: Quantity) -> Estimate:
        if quantity not in self.estimates:
            self.estimates[quantity] = self._ask(quantity)
        return self.estimates[quantity]

    def compute(self, node: e.Expression) -> Any:
        if not isinstance(node, Asked):
            return super().compute(node)
        return self._shifted.get(node.quantity, self._estimate(node.quantity).value)

    def combine(self, node: e.Binary, left: Value) -> Value:
        if node.operator not in COMPARISONS:
            return super().combine(node, left)
        right = self.evaluate(node.right)
        if node.operator != ABOUT and ((isinstance(left, int) and isinstance(right, int)) or not quantities_in(node)):
            return binary(node.operator, left, right)
        first, second = as_known_number(left), as_known_number(right)
        gap = first - second
        noise, doubt = self._uncertainty(node, gap)
        if not isinstance(gap, int):
            noise += _ARITHMETIC * (abs(first) + abs(second))
        slack = noise + (self._tolerance if node.operator == ABOUT else 0)
        # A doubt that is no greater than the noise is only more rounding.
        if doubt > noise and abs(abs(gap) - slack) <= doubt:
            message = f"the simulation's error, up to {doubt:.1e}, could change this verdict"
            raise BeyondEngine("beyond-engine", f"{message}; claim a wider range, or try --engine dense if it fits")
        if isinstance(gap, complex) and node.operator in ORDERINGS:
            return binary(node.operator, left, right)
        return bool(compares(node.operator, gap, slack))

    def gap(self, node: e.Binary) -> complex:
        """The left side of a comparison less its right."""
        return as_known_number(self.evaluate(node.left)) - as_known_number(self.evaluate(node.right))

    def _uncertainty(self, node: e.Binary, gap: complex) -> tuple[float, float]:
        """How far the noise, and the doubt, of each quantity can move the gap between two sides."""
        noise = doubt = 0.0
        for quantity in quantities_in(node) if not self._shifted else ():
            estimate = self._estimate(quantity)
            # The lesser change, as a step of `floor` right beside the value is no reason to call everything equal.
            noise += min(self._changes(node, gap, quantity, estimate.noise), default=0.0)
            doubt += max(self._changes(node, gap, quantity, estimate.doubt), default=0.0)
        return noise, doubt

    def _changes(self, node: e.Binary, gap: complex, quantity: Quantity, distance: float) -> Iterator[float]:
        if not distance:
            return
        value = self._estimate(quantity).value
        for shifted in (value - distance, value + distance):
            self._shifted = {quantity: shifted}
            try:
                change = abs(self.gap(node) - gap)
            except InputError:
                continue
            finally:
                self._shifted = {}
            yield change
