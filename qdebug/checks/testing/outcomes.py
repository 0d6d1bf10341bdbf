"""A run's outcomes as a table that statistics can be taken of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from qdebug.language.gates.kernel import Reals
from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.prose import counted
from qdebug.language.source.text import Span


@dataclass(frozen=True, slots=True)
class BitName:
    """A register or one bit of it. With no `name`, `index` counts from the right of the whole outcome."""

    name: str | None
    index: int | None

    def __str__(self) -> str:
        if self.name is None:
            return f"bit {self.index}"
        return self.name if self.index is None else f"{self.name}[{self.index}]"


@dataclass(frozen=True, slots=True)
class OutcomeTable:
    """`keys` are bit strings without spaces, and `widths` the registers that make them up, from the left.

    The last axis of `frequencies` goes with `keys`. Any axis before it holds repetitions of the whole experiment.
    A question that does not fit the table is an error at the `span` that it is given.
    """

    widths: dict[str, int]
    keys: list[str]
    frequencies: Reals
    shots: int

    @classmethod
    def of(cls, registers: Sequence[str], weights: Mapping[str, float], shots: int) -> OutcomeTable:
        """From counts or probabilities whose keys have a space between registers."""
        widths = dict(zip(registers, map(len, next(iter(weights)).split(" ")), strict=False))
        values = np.array(list(weights.values()), dtype=np.float64)
        return cls(widths, [key.replace(" ", "") for key in weights], values / values.sum(), shots)

    @property
    def width(self) -> int:
        return len(self.keys[0])

    def as_dict(self) -> dict[str, float]:
        return dict(zip(self.keys, self.frequencies.tolist(), strict=True))

    def repeated(self, trials: int, random: np.random.Generator) -> OutcomeTable:
        """What `trials` experiments would see if these frequencies were the true probabilities."""
        counts = random.multinomial(self.shots, self.frequencies, size=trials)
        return OutcomeTable(self.widths, self.keys, counts / self.shots, self.shots)

    def columns(self, bit: BitName, span: Span) -> slice:
        """Where a register or a bit stands in each key."""
        start, width = 0, self.width
        if bit.name is not None:
            if bit.name not in self.widths:
                message = f"`{bit.name}` is not among this test's outputs{did_you_mean(bit.name, self.widths)}"
                raise InputError("invalid-pragma", message, span)
            names = list(self.widths)
            start, width = sum(self.widths[name] for name in names[: names.index(bit.name)]), self.widths[bit.name]
        if bit.index is None:
            return slice(start, start + width)
        if bit.index >= width:
            message = f"there is no {bit}: {bit.name or 'the outcome'} has {counted(width, 'bit')}"
            raise InputError("invalid-pragma", message, span)
        return slice(start + width - 1 - bit.index, start + width - bit.index)

    def bit_values(self, bit: BitName, span: Span) -> Reals:
        """One bit of each key."""
        where = self.columns(bit, span)
        if where.stop - where.start != 1:
            raise InputError("invalid-pragma", f"name one bit of `{bit}`, such as `{bit}[0]`", span)
        return np.array([key[where] == "1" for key in self.keys], dtype=np.float64)

    def matches(self, outcome: str, span: Span) -> Reals:
        """1 for the key that is this outcome, and 0 for the others."""
        require_width(outcome, self.width, span)
        return np.array([key == outcome for key in self.keys], dtype=np.float64)

    def beside(self, reference: Mapping[str, float], span: Span) -> tuple[Reals, float]:
        """A distribution's probability for each key, and for all other outcomes together."""
        require_width(next(iter(reference)), self.width, span)
        keys = set(self.keys)
        unseen = sum(probability for key, probability in reference.items() if key not in keys)
        return np.array([reference.get(key, 0.0) for key in self.keys]), unseen


def require_width(outcome: str, width: int, span: Span) -> None:
    if len(outcome) != width:
        message = f'"{outcome}" has {counted(len(outcome), "bit")}, but what it is compared with has {width}'
        raise InputError("invalid-pragma", message, span)
