"""Counts side by side, and the slips of bookkeeping that would explain a difference."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

from qdebug.checks.assertions.verdicts import Judgement
from qdebug.engines.patterns import spread
from qdebug.language.source.prose import counted, listed, rounded

if TYPE_CHECKING:
    from qdebug.checks.assertions.kinds.counts import Counts, Distribution

_SHOWN_ROWS = 8
_MOST_WORK = 2_000_000


def explained(claim: Counts, found: Distribution, unwritten: list[int]) -> Judgement:
    """`unwritten` are the places that nothing was stored in, on any path."""
    expected = claim.expected
    gaps = {outcome: abs(found.get(outcome, 0.0) - expected.get(outcome, 0.0)) for outcome in {*expected, *found}}
    order = sorted(gaps, key=lambda outcome: (-round(gaps[outcome], 12), outcome not in expected, outcome))
    worst = order[0]
    digits = next((n for n in range(6, 16) if f"{found.get(worst, 0):.{n}g}" != f"{expected.get(worst, 0):.{n}g}"), 6)

    def shown(table: Distribution, outcome: int) -> str:
        return rounded(table.get(outcome, 0.0), digits)

    message = (
        f'"{_key(worst, claim.widths)}" has probability {shown(found, worst)}, but should have {shown(expected, worst)}'
    )
    rows = [("outcome", "expected", "found")]
    rows += [
        (_key(each, claim.widths), shown(expected, each), shown(found, each)) for each in sorted(order[:_SHOWN_ROWS])
    ]
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    notes = [f"{key:<{first}}  {wanted:<{second}}  {got}" for key, wanted, got in rows]
    if len(order) > _SHOWN_ROWS:
        notes.append(f"and {counted(len(order) - _SHOWN_ROWS, 'more outcome')}, which differ less")
    if slip := next(_slips(claim, found, unwritten), None):
        notes.append(f"these would match {slip}")
    if unwritten:
        names = _names(claim, unwritten)
        notes.append(f"nothing is measured into {listed(names)}, so {'it stays' if len(names) == 1 else 'they stay'} 0")
    return Judgement(claim, "fail", message, notes=notes)


def _key(outcome: int, widths: Sequence[int]) -> str:
    fields = []
    for width in widths:
        fields.append(format(outcome & ((1 << width) - 1), f"0{width}b") if width else "")
        outcome >>= width
    return " ".join(reversed(fields))


def _names(claim: Counts, places: Sequence[int]) -> list[str]:
    """A variable's own name stands for all of its bits that are counted."""
    names = [claim.bits[place].name for place in places]
    others = {bit.name.partition("[")[0] for bit in claim.bits if bit.name not in names}
    return list(dict.fromkeys(name if (whole := name.partition("[")[0]) in others else whole for name in names))


def _slips(claim: Counts, found: Distribution, unwritten: list[int]) -> Iterator[str]:
    """Each rearrangement of the bits after which the counts are as expected."""
    width = len(claim.bits)

    def matches(places: Sequence[int]) -> bool:
        return claim.matches(dict(zip(spread(found, places), found.values(), strict=True)))

    if matches(range(width)[::-1]):
        yield "with the bits reversed"
    starts = [sum(claim.widths[:k]) for k in range(len(claim.widths))]
    registers = [range(start, start + size) for start, size in zip(starts, claim.widths, strict=True)]
    if len(registers) > 1:
        if matches([place for register in registers for place in reversed(register)]):
            yield "with the bits of each register reversed"
        if matches([width - register.stop + k for register in registers for k in range(len(register))]):
            yield "with the registers in the opposite order"
    if width**2 * len(found) <= _MOST_WORK and width**2 * 200 <= _MOST_WORK:
        for first, second in combinations(range(width), 2):
            places = list(range(width))
            places[first], places[second] = second, first
            if matches(places):
                yield f"with {claim.bits[first].name} and {claim.bits[second].name} exchanged"
    if unwritten and len(unwritten) < width:
        kept = [place for place in range(width) if place not in unwritten]
        for order in (kept + unwritten, unwritten + kept):
            if matches([order.index(place) for place in range(width)]):
                yield f"without {listed(_names(claim, unwritten))}"
        if _marginal_matches(claim, found, sum(1 << place for place in kept)):
            yield f"without {listed(_names(claim, unwritten))}"
    if claim.matches({outcome ^ ((1 << width) - 1): odds for outcome, odds in found.items()}):
        yield "with every bit flipped"


def _marginal_matches(claim: Counts, found: Distribution, mask: int) -> bool:
    wanted: dict[int, float] = {}
    for outcome, odds in claim.expected.items():
        wanted[outcome & mask] = wanted.get(outcome & mask, 0.0) + odds
    slack = claim.tolerance + 1e-9
    return all(abs(found.get(outcome, 0.0) - wanted.get(outcome, 0.0)) <= slack for outcome in {*wanted, *found})
