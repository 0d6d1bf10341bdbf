"""Branches flattened, for targets that can only put a condition on a single operation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from qdebug.runtime import circuit as c

Guards = tuple[c.Condition, ...]


def flattened(branch: c.Branch, outer: Guards = ()) -> Iterator[tuple[Guards, c.Instruction]]:
    """Each instruction with all the conditions that it needs."""
    for condition, body in ((branch.condition, branch.body), (~branch.condition, branch.otherwise)):
        for instruction in body:
            if isinstance(instruction, c.Branch):
                yield from flattened(instruction, (*outer, condition))
            elif not isinstance(instruction, c.Barrier):
                yield (*outer, condition), instruction


def tested_bits(guards: Sequence[c.Condition]) -> list[c.Bit]:
    return list(dict.fromkeys(bit for condition in guards for bit in condition.bits))
