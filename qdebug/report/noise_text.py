"""What noise does to an assertion, in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qdebug.checks.results import Hit
from qdebug.language.source.prose import listed, rounded

if TYPE_CHECKING:
    from qdebug.checks.noise.results import LineLoss

_SHOWN_LINES = 4


def noise_notes(hit: Hit) -> list[str]:
    """The value with and without noise, and the lines that lose the most."""
    effect = hit.noise
    if effect is None:
        return []
    value = rounded(effect.value, 6, noise=1e-11)
    if effect.interval:
        low, high = effect.interval
        value = f"about {rounded(effect.value, 4)} (from {rounded(low, 4)} to {rounded(high, 4)})"
    ideal = "" if effect.ideal is None else f" and {rounded(effect.ideal, 6, noise=1e-7)} without"
    notes = [f"the {effect.measure} is {value} with noise{ideal}"]
    if hit.noise_budget:
        about = "about " if effect.is_budget_estimated else ""
        lines = [f"{_place(each, hit)} ({about}{each.loss:.2g})" for each in hit.noise_budget[:_SHOWN_LINES]]
        notes.append(f"most is lost at {listed(lines)}")
    return notes


def _place(lost: LineLoss, hit: Hit) -> str:
    if lost.statement:
        return f"`{lost.statement}`"
    return f"line {lost.line}" + ("" if lost.path == hit.span.source.name else f" of {lost.path}")
