"""An edit that is worth trying."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from qdebug.language.gates.gate import Gate
from qdebug.language.program.statements import Body
from qdebug.repair.outline import Slot
from qdebug.repair.recording import UNKNOWN, Mark, parsed
from qdebug.repair.screen.angles import Solution

# An angle that is no multiple of pi can be fitted to almost anything, so it is weaker evidence.
_ODD_ANGLE = 0.5
# Only an arbitrary unitary costs this much.
ARBITRARY = 3.3


@dataclass(eq=False, slots=True)
class Candidate:
    """The statements `texts` take the place of those in `slot`. The lower its `cost`, the likelier it was meant.

    If the texts have unknown angles, `start` has a first guess for each. `loss` is how far a screen found it to leave
    the program from passing. An inserted gate has `operands`, and does the same in each gap
    from the first to the last of `leeway`.
    """

    kind: str
    slot: Slot
    texts: tuple[str, ...]
    description: str
    cost: float
    start: tuple[float, ...] = ()
    loss: float = math.inf
    leeway: tuple[int, int] | None = None
    operands: frozenset[str] = frozenset()
    follows_previous: bool = False

    def body(self, version: int) -> Body | None:
        """None if the texts are not statements."""
        statements = [statement for text in self.texts if (statement := parsed(text, version))]
        return tuple(statements) if len(statements) == len(self.texts) else None

    def solved(self, solution: Solution) -> Candidate:
        def filled(text: str) -> str:
            for number, angle in enumerate(solution.texts):
                text = text.replace(f"{UNKNOWN}{number}", angle)
            return text

        cost = self.cost + (0 if solution.plain else _ODD_ANGLE)
        # A rotation by 0 is a deletion that is worse written.
        cost += solution.texts == ("0",) and any(f"({UNKNOWN}0)" in text for text in self.texts)
        texts, description = tuple(map(filled, self.texts)), filled(self.description)
        return replace(self, texts=texts, description=description, cost=cost, start=(), loss=solution.loss)

    def correction(self, mark: Mark, angles: Sequence[float] = ()) -> list[Gate] | None:
        """The gates that, run at the start of the slot, turn what is written into this. None if it has an error."""
        body = self.body(mark.scope.program.version)
        new = None if body is None else mark.gates(body, angles)
        old = mark.written(self.slot)
        if new is None or old is None:
            return None
        shared = 0
        while shared < min(len(new), len(old)) and new[-1 - shared] == old[-1 - shared]:
            shared += 1
        return new[: len(new) - shared] + [gate.inverse() for gate in reversed(old[: len(old) - shared])]


def quoted(text: str) -> str:
    """A statement in a sentence."""
    short = " ".join(text.split()).removesuffix(";")
    return f"`{short if len(short) <= 70 else short[:67] + '…'}`"


def unknowns(count: int) -> str:
    """The brackets of a gate whose angles are all to be solved for."""
    return f"({', '.join(f'{UNKNOWN}{k}' for k in range(count))})" if count else ""
