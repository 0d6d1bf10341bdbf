"""What a repair changes, apart from how a language writes it.

The edits of one gate that other features share are in `language.gates.mistakes`. A new operand, angle or condition is
given as an expression over the program's own names, such as `q[i + 1]`, `pi/4` or `c == 1`.
"""

from __future__ import annotations

from dataclasses import dataclass

from qdebug.language.gates.mistakes import GateEdit
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s


@dataclass(frozen=True, slots=True)
class InsertGate:
    """With `like`, the gate has the modifiers and angles of that call. It runs under each of `conditions`, if any."""

    name: str
    angles: tuple[str, ...]
    operands: tuple[str, ...]
    conditions: tuple[str, ...] = ()
    like: s.GateCall | None = None


@dataclass(frozen=True, slots=True)
class InsertReset:
    operand: str


@dataclass(frozen=True, slots=True)
class ExchangeNeighbours:
    """Two statements change places."""


@dataclass(frozen=True, slots=True)
class ReorderBits:
    """Of measurements in a row, the one at each place k goes into the bit that the one at `order[k]` went into."""

    order: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class ReplaceGate:
    name: str


@dataclass(frozen=True, slots=True)
class AddControl:
    """The new operand goes at `place`."""

    operand: str
    place: int


@dataclass(frozen=True, slots=True)
class FlipModifier:
    """`ctrl` becomes `negctrl`, or the other way round."""

    modifier: s.Modifier


@dataclass(frozen=True, slots=True)
class DropModifier:
    modifier: s.Modifier


@dataclass(frozen=True, slots=True)
class AddCondition:
    condition: str


@dataclass(frozen=True, slots=True)
class DropCondition:
    """The statement under an `if` always runs."""


@dataclass(frozen=True, slots=True)
class DropNegation:
    node: e.Unary


@dataclass(frozen=True, slots=True)
class Replace:
    """An operand, an angle, a condition or a name in one of those."""

    node: e.Expression
    new: str


@dataclass(frozen=True, slots=True)
class ReplaceOperator:
    node: e.Binary
    operator: str


@dataclass(frozen=True, slots=True)
class Shift:
    """An integer moves by 1 or -1. It `is_inner` if it may be the operand of an operator."""

    node: e.Expression
    by: int
    is_inner: bool = False


@dataclass(frozen=True, slots=True)
class Scale:
    """A number that is not a gate's angle, such as an exponent or a constant."""

    node: e.Expression
    factor: float


ExpressionEdit = DropNegation | Replace | ReplaceOperator | Shift | Scale
CallEdit = GateEdit | ReplaceGate | AddControl | FlipModifier | DropModifier
StatementEdit = InsertGate | InsertReset | ExchangeNeighbours | ReorderBits | AddCondition | DropCondition
Edit = StatementEdit | CallEdit | ExpressionEdit
