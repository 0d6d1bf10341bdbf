"""What a repair changes, apart from how a language writes it.

The edits of one gate that other features share are in `language.gates.mistakes`. A new operand, angle or condition is
given as an expression over the program's own names, such as `q[i + 1]`, `pi/4` or `c == 1`.
"""

from __future__ import annotations

from dataclasses import dataclass

from qdebug.language.gates.mistakes import GateEdit
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s


@dataclass
class InsertGate:
    """A new gate, under each of `conditions` if any. With `like`, it has that call's modifiers and angles."""

    name: str
    angles: tuple[str, ...]
    operands: tuple[str, ...]
    conditions: tuple[str, ...] = ()
    like: s.GateCall | None = None


@dataclass
class InsertReset:
    """A qubit is reset."""

    operand: str


@dataclass
class ExchangeNeighbours:
    """Two statements change places."""


@dataclass
class ReorderBits:
    """Of measurements in a row, the one at each place k goes into the bit that the one at `order[k]` went into."""

    order: tuple[int, ...]


@dataclass
class ReplaceGate:
    """Another gate takes the same angles and operands."""

    name: str


@dataclass
class AddControl:
    """A gate gets another control, whose operand goes at `place`."""

    operand: str
    place: int


@dataclass
class FlipModifier:
    """`ctrl` becomes `negctrl`, or the other way round."""

    modifier: s.Modifier


@dataclass
class DropModifier:
    """A call loses its `inv` or its `pow`."""

    modifier: s.Modifier


@dataclass
class AddCondition:
    """A statement goes under an `if`."""

    condition: str


@dataclass
class DropCondition:
    """The statement under an `if` always runs."""


@dataclass
class DropNegation:
    """A condition loses its `!`."""

    node: e.Unary


@dataclass
class Replace:
    """An operand, an angle, a condition, or a name in one of those, gives way to another."""

    node: e.Expression
    new: str


@dataclass
class ReplaceOperator:
    """Another operator joins the same operands."""

    node: e.Binary
    operator: str


@dataclass
class Shift:
    """An integer moves by 1 or -1. It `is_inner` if it may be the operand of an operator."""

    node: e.Expression
    by: int
    is_inner: bool = False


@dataclass
class Scale:
    """A number that is not a gate's angle, such as an exponent or a constant, is multiplied."""

    node: e.Expression
    factor: float


ExpressionEdit = DropNegation | Replace | ReplaceOperator | Shift | Scale
CallEdit = GateEdit | ReplaceGate | AddControl | FlipModifier | DropModifier
StatementEdit = InsertGate | InsertReset | ExchangeNeighbours | ReorderBits | AddCondition | DropCondition
Edit = StatementEdit | CallEdit | ExpressionEdit
