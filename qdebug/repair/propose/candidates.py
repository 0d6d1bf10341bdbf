"""An edit that is worth trying."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from qdebug.language.gates.gate import Gate, inverse_of
from qdebug.language.program.statements import Body
from qdebug.repair.outline import Slot
from qdebug.repair.propose.edits import Edit, InsertGate, Replace
from qdebug.repair.recording import UNKNOWN, GapMark
from qdebug.repair.results import KINDS, quoted
from qdebug.repair.text.openqasm import parsed

# The least that each kind of edit costs in OpenQASM.
COSTS = {
    "exchange-control": 0.9,
    "exchange-bits": 0.9,
    "exchange-operands": 1.0,
    "change-angle": 1.0,
    "change-condition": 1.0,
    "change-range": 1.0,
    "add-condition": 1.0,
    "replace-gate": 1.05,
    "change-operand": 1.15,
    "add-control": 1.15,
    "change-modifier": 1.15,
    "change-value": 1.2,
    "exchange-neighbours": 1.2,
    "drop-control": 1.25,
    "insert": 1.25,
    "add-correction": 1.27,
    "delete": 1.3,
    "drop-condition": 1.4,
}
# An angle that is no multiple of pi can be fitted to almost anything, so it is weaker evidence.
_ODD_ANGLE = 0.5
# Only an arbitrary unitary costs this much.
ARBITRARY = 3.3


class Solution(NamedTuple):
    """Values for unknown angles, as they are to be written. It is `plain` if each is a simple multiple of pi."""

    texts: tuple[str, ...]
    loss: float
    plain: bool


@dataclass(eq=False, slots=True)
class Candidate:
    """An `edit` of the statements in `slot`, which then read as `texts`. The lower its `cost`, the likelier it is.

    If it has unknown angles, `start` has a first guess for each. `loss` is how far a screen found it to leave the
    program from passing. An inserted gate does the same in each gap from the first to the last of `leeway`, and it
    `follows_previous` if it belongs with the statement above it.
    """

    kind: str
    slot: Slot
    edit: Edit
    texts: tuple[str, ...]
    cost: float
    start: tuple[float, ...] = ()
    loss: float = math.inf
    leeway: tuple[int, int] | None = None
    follows_previous: bool = False
    in_test_set_up: bool = False

    @property
    def operands(self) -> frozenset[str]:
        """The operands of an inserted gate, without spaces."""
        named = self.edit.operands if isinstance(self.edit, InsertGate) else ()
        return frozenset(operand.replace(" ", "") for operand in named)

    @property
    def description(self) -> str:
        old, new = [statement.span.text for statement in self.slot.statements] or [""], self.texts
        if len(old) == len(new) == 1 and "{" in old[0]:
            # The edit is in the header of a block, and the block would only bury it.
            old, new = [old[0].partition("{")[0]], (new[0].partition("{")[0],)
        if self.kind == "exchange-bits":
            new = tuple(text for text, before in zip(new, old, strict=True) if text != before)
        sentence = KINDS[self.kind]
        return sentence.format(old=quoted(old[0]), following=quoted(old[-1]), new=" and ".join(map(quoted, new)))

    def body(self, version: int) -> Body | None:
        """The new statements, or None if the texts cannot be read."""
        statements = [statement for text in self.texts if (statement := parsed(text, version))]
        return tuple(statements) if len(statements) == len(self.texts) else None

    def solved(self, solution: Solution) -> Candidate:
        """The same candidate with these values for its unknown angles."""

        def filled(text: str) -> str:
            for number, angle in enumerate(solution.texts):
                text = text.replace(f"{UNKNOWN}{number}", angle)
            return text

        cost = self.cost + (0 if solution.plain else _ODD_ANGLE)
        # A rotation by 0 is a deletion that is worse written.
        if solution.texts == ("0",) and any(f"({UNKNOWN}0)" in text for text in self.texts):
            cost += 1
        edit = self.edit
        if isinstance(edit, InsertGate):
            edit = replace(edit, angles=solution.texts)
        elif isinstance(edit, Replace):
            edit = replace(edit, new=filled(edit.new))
        return replace(self, edit=edit, texts=tuple(map(filled, self.texts)), cost=cost, start=(), loss=solution.loss)

    def correction(self, mark: GapMark, angles: Sequence[float] = ()) -> list[Gate] | None:
        """The gates that, run at the start of the slot, turn what is written into this. None if it has an error."""
        body = self.body(mark.scope.program.version)
        new = None if body is None else mark.gates(body, angles)
        old = mark.written(self.slot)
        if new is None or old is None:
            return None
        shared = 0
        while shared < min(len(new), len(old)) and new[-1 - shared] == old[-1 - shared]:
            shared += 1
        return new[: len(new) - shared] + inverse_of(old[: len(old) - shared])


# A candidate with values for its unknown angles.
Attempt = tuple[Candidate, Sequence[float]]


def unknown_angles(count: int) -> tuple[str, ...]:
    """The names of angles that are to be solved for."""
    return tuple(f"{UNKNOWN}{k}" for k in range(count))
