"""The phase that a circuit gives each input, as a sum of angles that are each there where a form is true."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Self

import numpy as np

from qdebug.engines.patterns import Bits
from qdebug.engines.reversible.logic import FALSE, TRUE, Evaluation, Form, Logic
from qdebug.language.gates.kernel import Reals
from qdebug.language.gates.masks import xor_of

# Angles are in turns, so that 1/2 is the factor -1. One this small is rounding.
ROUNDING = 1e-12
# A product of up to this many forms is written with their parities, as circuits of cx and t write it.
_MOST_PARITY_FACTORS = 3
_FINEST_BITS = 44


class Phases:
    """The sum of `common` turns, half a turn where `sign` is true, and `terms[form]` where that form is true."""

    def __init__(self, logic: Logic) -> None:
        self.logic = logic
        self.common = 0.0
        self.sign: Form = FALSE
        self.terms: dict[Form, float] = {}
        # Pairs of forms whose product a block of gates worked out. Their phases can be written in several ways.
        self.pairs: dict[tuple[Form, Form], None] = {}

    def copy(self) -> Self:
        twin = type(self)(self.logic)
        twin.common, twin.sign, twin.terms, twin.pairs = self.common, self.sign, self.terms.copy(), self.pairs.copy()
        return twin

    @property
    def forms(self) -> list[Form]:
        return [self.sign, *self.terms]

    def add(self, form: Form, turns: float) -> None:
        if form & TRUE:
            self.common = (self.common + turns) % 1
            form, turns = form ^ TRUE, -turns
        if not form:
            return
        total = self.terms.pop(form, 0.0) + turns
        halves = round(2 * total)
        if halves % 2:
            self.sign ^= form
        if abs(rest := total - halves / 2) > ROUNDING:
            self.terms[form] = rest

    def add_product(self, factors: Sequence[Form], turns: float) -> None:
        """Adds an angle where all the factors are true."""
        turns = math.remainder(turns, 1)
        if abs(turns) <= ROUNDING or FALSE in factors:
            return
        is_sign = 0.5 - abs(turns) <= ROUNDING
        if is_sign or not 1 < len(factors) <= _MOST_PARITY_FACTORS:
            self.add(self.logic.all_of(factors), turns)
            return
        share = turns / (1 << len(factors) - 1)
        for size in range(1, len(factors) + 1):
            for chosen in combinations(factors, size):
                self.add(xor_of(chosen), share if size % 2 else -share)

    def subtract(self, other: Phases) -> None:
        self.add(TRUE, -other.common)
        self.add(other.sign, 0.5)
        for form, turns in other.terms.items():
            self.add(form, -turns)
        self.pairs |= other.pairs

    def simplify(self) -> None:
        """Cancels what is left of Toffoli gates that were spelled out, by x + y = (x ^ y) + 2xy."""
        for first, second in reversed(self.pairs):
            if not self.terms:
                break
            product = self.logic.both(first, second)
            if turns := self._take(product):
                self.add_product([first, second], turns)
            turns = self._take(first ^ second)
            if abs(abs(turns) - 0.25) <= ROUNDING:
                for form, share in ((first, turns), (second, turns), (product, 0.5)):
                    self.add(form, share)
            else:
                self.add(first ^ second, turns)

    def _take(self, form: Form) -> float:
        """Removes the term of a form, and gives the angle that `add` would put back."""
        turns = self.terms.pop(form & ~TRUE, 0.0)
        if form & TRUE:
            self.add(TRUE, turns)
            return -turns
        return turns

    def table(self, variables: Sequence[int], inputs: Bits) -> Reals:
        """The angle on each input. `inputs` has a row for each of these variables."""
        total = np.full(inputs.shape[1], self.common)
        rows = Evaluation(self.logic, self.forms).table(variables, inputs)
        for row, turns in zip(rows, [0.5, *self.terms.values()], strict=True):
            total[row] += turns
        return total

    def differs_from(self, turns: float, tolerance: float) -> Form:
        """The form that is true on the inputs whose angle is further than about `tolerance` from this one."""
        angles = [self.common - turns, *self.terms.values()]
        width = next((bits for bits in range(1, _FINEST_BITS) if _are_whole(angles, bits)), _FINEST_BITS)
        # With the margin added, an angle within it leaves the high bits of the sum 0.
        margin_bits = math.floor(math.log2(tolerance)) + width
        start = round(angles[0] * (1 << width)) + (1 << margin_bits if margin_bits >= 0 else 0)
        total = [start >> place & 1 for place in range(width)]
        for form, angle in sorted(self.terms.items()):
            steps = round(angle * (1 << width))
            total = self.logic.added(total, [form if steps >> place & 1 else FALSE for place in range(width)])
        total[-1] ^= self.sign
        return self.logic.any_of(total[max(0, margin_bits + 1) :])


def _are_whole(angles: Sequence[float], bits: int) -> bool:
    return all(abs(math.remainder(angle, 2.0**-bits)) <= 100 * ROUNDING for angle in angles)
