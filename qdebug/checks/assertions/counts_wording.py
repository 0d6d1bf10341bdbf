"""Counts side by side, and the slips of bookkeeping that would explain a difference."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, combinations
from typing import TYPE_CHECKING

from qdebug.checks.assertions.verdicts import Judgement
from qdebug.checks.statistics import Distribution, differences, marginal
from qdebug.engines.patterns import spread
from qdebug.language.source.prose import counted, listed, rounded

if TYPE_CHECKING:
    from qdebug.checks.assertions.kinds.counts import Counts

_SHOWN_ROWS = 8
_MOST_WORK = 2_000_000


def explained(claim: Counts, found: Distribution, unwritten: list[int]) -> Judgement:
    """`unwritten` are the places that nothing was stored in, on any path."""
    expected = claim.expected
    if claim.expected_width != len(claim.bits):
        return _of_other_width(claim, found, unwritten)
    gaps = differences(expected, found)
    order = sorted(gaps, key=lambda outcome: (-round(gaps[outcome], 12), outcome not in expected, outcome))
    worst = order[0]
    digits = next((n for n in range(6, 16) if f"{found.get(worst, 0):.{n}g}" != f"{expected.get(worst, 0):.{n}g}"), 6)

    def shown(table: Distribution, outcome: int) -> str:
        return rounded(table.get(outcome, 0.0), digits)

    key = outcome_key(worst, claim.widths)
    message = f'"{key}" has probability {shown(found, worst)}, but should have {shown(expected, worst)}'
    rows = [("outcome", "expected", "found")]
    rows += [
        (outcome_key(each, claim.widths), shown(expected, each), shown(found, each))
        for each in sorted(order[:_SHOWN_ROWS])
    ]
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    notes = [f"{key:<{first}}  {wanted:<{second}}  {got}" for key, wanted, got in rows]
    if len(order) > _SHOWN_ROWS:
        notes.append(f"and {counted(len(order) - _SHOWN_ROWS, 'more outcome')}, which differ less")
    if slip := next(_slips(claim, found, unwritten), None):
        notes.append(f"these would match {slip}")
    return Judgement(claim, "fail", message, notes=notes + _unwritten_notes(claim, unwritten))


def _unwritten_notes(claim: Counts, unwritten: list[int]) -> list[str]:
    names = _names(claim, unwritten)
    stays = "it stays" if len(names) == 1 else "they stay"
    return [f"nothing is measured into {listed(names)}, so {stays} 0"] if names else []


def _of_other_width(claim: Counts, found: Distribution, unwritten: list[int]) -> Judgement:
    width, wanted = len(claim.bits), claim.expected_width
    message = f"outcomes have {counted(width, 'bit')}, but the expected ones have {wanted:,}"

    def table(odds: Distribution, widths: Sequence[int]) -> str:
        order = sorted(odds, key=lambda outcome: (-round(odds[outcome], 12), outcome))
        return listed([f'"{outcome_key(each, widths)}": {rounded(odds[each])}' for each in order], ", ", _SHOWN_ROWS)

    notes = [f"expected  {table(claim.expected, [wanted])}", f"found     {table(found, claim.widths)}"]
    for dropped in (unwritten, *map(list, _registers(claim.widths))):
        kept = [place for place in range(width) if place not in dropped]
        if len(kept) != wanted:
            continue
        without = f"without {'the unwritten ' if dropped == unwritten else ''}{listed(_names(claim, dropped))}"
        if claim.matches(marginal(found, kept)):
            notes.append(f"these would match {without}")
            break
        if claim.matches(marginal(found, kept[::-1])):
            notes.append(f"these would match {without}, and with the bits reversed")
            break
    return Judgement(claim, "fail", message, notes=notes + _unwritten_notes(claim, unwritten))


def _registers(widths: Sequence[int]) -> list[range]:
    return [range(stop - size, stop) for stop, size in zip(accumulate(widths), widths, strict=True)]


def outcome_key(outcome: int, widths: Sequence[int]) -> str:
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
    yield from rearrangements(found, claim.widths, [bit.name for bit in claim.bits], claim.matches)
    kept = [place for place in range(len(claim.bits)) if place not in unwritten]
    if unwritten and kept and claim.matches(marginal(found, kept), marginal(claim.expected, kept)):
        yield f"without the unwritten {listed(_names(claim, unwritten))}"


def rearrangements(
    found: Distribution, widths: Sequence[int], names: Sequence[str], matches: Callable[[Distribution], bool]
) -> Iterator[str]:
    """Each slip of bookkeeping without which the counts would match. Registers and bits go from the right."""
    width, registers = len(names), _registers(widths)

    def matches_at(places: Sequence[int]) -> bool:
        return matches(dict(zip(spread(found, places), found.values(), strict=True)))

    if matches_at(range(width)[::-1]):
        yield "with the bits reversed" + (f", that is with {names[0]} and {names[1]} exchanged" if width == 2 else "")
    if len(registers) > 1:
        if matches_at([place for register in registers for place in reversed(register)]):
            yield "with the bits of each register reversed"
        if matches_at([width - register.stop + k for register in registers for k in range(len(register))]):
            yield "with the registers in the opposite order"
    if width**2 * max(len(found), 200) <= _MOST_WORK:
        for first, second in combinations(range(width), 2):
            places = list(range(width))
            places[first], places[second] = second, first
            if matches_at(places):
                yield f"with {names[first]} and {names[second]} exchanged"
    if matches({outcome ^ ((1 << width) - 1): odds for outcome, odds in found.items()}):
        yield "with every bit flipped"
