"""Sets of small numbers, such as qubits, kept as the bits of one integer."""

from __future__ import annotations

from collections.abc import Iterable


def mask_of(places: Iterable[int]) -> int:
    mask = 0
    for place in places:
        mask |= 1 << place
    return mask


def set_bits(mask: int) -> list[int]:
    """The places of the bits that are 1, in rising order."""
    found = []
    while mask:
        found.append(place := mask.bit_length() - 1)
        mask ^= 1 << place
    return found[::-1]
