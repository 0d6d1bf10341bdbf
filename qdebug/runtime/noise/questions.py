"""Questions to a mixed state, in the one form that each way of working it out takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.kernel import Reals
from qdebug.language.source.text import Source
from qdebug.runtime.trace import Collapse, Noise, Operation

# A qubit as it is now, or the bit that a measurement recorded.
Wire = int | Collapse
Line = tuple[Source, int]
# The lines whose noise counts; None for all.
Lines = Sequence[Line] | None

# What can be asked of a wire. Each row weighs its I, X, Y and Z, and gives one entry along the answer's axis.
ASKED: dict[str, Reals] = {
    **{letter: np.eye(4)[[digit]] for digit, letter in enumerate("IXYZ")},
    "0": np.array([[0.5, 0, 0, 0.5]]),
    "1": np.array([[0.5, 0, 0, -0.5]]),
    "bit": np.array([[0.5, 0, 0, 0.5], [0.5, 0, 0, -0.5]]),
    "all": np.eye(4),
}


class NoisyQuestion(NamedTuple):
    """What is asked of a mixed state.

    `asked` has a key of `ASKED` for each wire. Perfect `gates` run first. `latest` ends each qubit's trace.
    """

    asked: Mapping[Wire, str]
    gates: tuple[Gate, ...]
    latest: Mapping[int, Operation]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the answer, which has an axis for each wire with several rows."""
        return tuple(len(ASKED[key]) for key in self.asked.values() if len(ASKED[key]) > 1)


@dataclass(slots=True)
class Effort:
    """Work is in steps of about a nanosecond. `lines` are those whose noise some question has met."""

    work: float = 0.0
    # The part of the work that goes into density matrices, which must be worked out again for other noise.
    dense_work: float = 0.0
    lines: dict[Line, None] = field(default_factory=dict)


def line_of(noise: Noise) -> Line:
    span = noise.place
    return span.source, span.line


def misreading_of(collapse: Collapse) -> Noise | None:
    before = collapse.parents[0] if collapse.parents else None
    return before if isinstance(before, Noise) and before.channel.confusion else None
