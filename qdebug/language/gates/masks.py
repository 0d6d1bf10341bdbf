"""Sets of small numbers, such as qubits, kept as the bits of one integer, and linear algebra on their XORs."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from operator import or_, xor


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


def union_of(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)


def xor_of(masks: Iterable[int]) -> int:
    return reduce(xor, masks, 0)


class Echelon:
    """Gaussian elimination over GF(2): a basis for the XORs of the masks that were added.

    A mask may have a label, which is XORed along with it. With one bit for each mask as labels, they tell which masks
    make up another. With the right-hand sides of equations as labels, they solve those.
    """

    def __init__(self, masks: Iterable[int] = ()) -> None:
        # Each row and its label, by the row's bit length, which no other row has.
        self._rows: dict[int, tuple[int, int]] = {}
        for mask in masks:
            self.add(mask)

    def __len__(self) -> int:
        return len(self._rows)

    def copy(self) -> Echelon:
        twin = Echelon()
        twin._rows = self._rows.copy()
        return twin

    def add(self, mask: int, label: int = 0) -> int | None:
        """None if the mask is independent of the earlier ones. Otherwise, the XOR of its label and theirs."""
        rows = self._rows
        while row := rows.get(mask.bit_length()):
            mask, label = mask ^ row[0], label ^ row[1]
        if not mask:
            return label
        rows[mask.bit_length()] = mask, label
        return None

    def divide(self, mask: int) -> tuple[int, int]:
        """What is left of a mask once rows have cleared all that they can, and the XOR of those rows' labels.

        Two masks leave the same just if they differ by an XOR of rows.
        """
        rest = label = 0
        while length := mask.bit_length():
            if row := self._rows.get(length):
                mask, label = mask ^ row[0], label ^ row[1]
            else:
                mask, rest = mask ^ 1 << length - 1, rest | 1 << length - 1
        return rest, label

    def solved(self) -> dict[int, tuple[int, int]]:
        """The reduced basis, in the order of adding: each row and its label, by a place that no other row has."""
        rows: dict[int, tuple[int, int]] = {}
        pivots = 0
        for length, (mask, label) in sorted(self._rows.items()):
            for place in set_bits(mask & pivots):
                mask, label = mask ^ rows[place][0], label ^ rows[place][1]
            rows[length - 1] = mask, label
            pivots |= 1 << length - 1
        return {length - 1: rows[length - 1] for length in self._rows}


def bits_at(number: int, places: Iterable[int]) -> int:
    """The bits of a number at these places, of which the first becomes the lowest."""
    return sum((number >> place & 1) << k for k, place in enumerate(places))
