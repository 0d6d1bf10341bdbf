"""The interpreter's stack: one cursor for each block that is under way, with that block's variables."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from qdebug.language.program.expressions import Call, Expression
from qdebug.language.program.indexing import Selection
from qdebug.language.program.statements import Body, Statement, While
from qdebug.language.program.values import Bits, Type, Value
from qdebug.runtime.trace import Collapse, Event, Frame

# One bit of a variable: the depth of its cursor, its name and the bit's index.
BitPlace = tuple[int, str, int]


class ArrayPlace(NamedTuple):
    """Part of an array: the depth of its cursor, its name, and the subscripts that lead to the part."""

    depth: int
    name: str
    selections: tuple[Selection, ...]


@dataclass(slots=True, eq=False, repr=False)
class StoredVariable:
    """A variable's value. The event `writer` last set all of it, and `bit_writers` have set single bits since.

    Bits in `unread` hold measurements whose outcomes nobody has needed yet, so `value` is stale there: read variables
    through the evaluator. A `let` of classical bits has `aliased` places and no value of its own. An array parameter
    refers to its `origin`, and its `value` is kept equal to that.
    """

    type: Type
    value: Value
    writer: Event | None = None
    constant: bool = False
    bit_writers: dict[int, Event] | None = None
    unread: dict[int, Collapse] | None = None
    aliased: tuple[BitPlace, ...] = ()
    origin: ArrayPlace | None = None

    def copy(self) -> StoredVariable:
        writers, unread = self.bit_writers and self.bit_writers.copy(), self.unread and self.unread.copy()
        return StoredVariable(
            self.type,
            self.value,
            self.writer,
            self.constant,
            writers or None,
            unread or None,
            self.aliased,
            self.origin,
        )


@dataclass(slots=True, eq=False, repr=False)
class BlockCursor:
    """A block and the statement of it that is next or under way.

    A statement that is under way keeps its progress here: `turn` counts the blocks that it has entered, `plan` holds
    a loop's values or a call's rounds, and `results` the calls and measurements in its expressions that are done.
    `call` is set on the block of a subroutine, and `opens_frame` on that of any call: names are not looked up below it.
    """

    body: Body
    frame: Frame
    guard: Event | None = None
    variables: dict[str, StoredVariable] = field(default_factory=dict)
    opens_frame: bool = False
    branch: int = 0
    call: Call | None = None
    index: int = 0
    turn: int = 0
    plan: Sequence[object] | None = None
    results: dict[Expression, tuple[Value | None, tuple[Event, ...]]] | None = None

    @property
    def statement(self) -> Statement:
        return self.body[self.index]

    @property
    def is_at_while(self) -> bool:
        return self.index < len(self.body) and isinstance(self.body[self.index], While)

    def advance(self) -> None:
        self.index += 1
        self.turn, self.plan, self.results = 0, None, None

    def remember(self, node: Expression, value: Value | None, sources: tuple[Event, ...]) -> None:
        self.results = {**(self.results or {}), node: (value, sources)}

    def copy(self) -> BlockCursor:
        variables = {name: variable.copy() for name, variable in self.variables.items()}
        progress = self.index, self.turn, self.plan, self.results
        return BlockCursor(
            self.body, self.frame, self.guard, variables, self.opens_frame, self.branch, self.call, *progress
        )


class BlockPosition(NamedTuple):
    """The next statement is `body[position]`, unless the block has ended. Under `inv`, `body` is in running order.

    A statement that is under way has entered `turn` blocks, and `is_resumed` after a call or measurement inside it.
    """

    body: Body
    position: int
    turn: int
    is_resumed: bool


class ActiveCall:
    """A call that is under way, or the program itself. Its blocks go from `first_depth` to `depth`.

    `entry` is the event that began it, and `node` the expression that called it, if it is a subroutine.
    """

    def __init__(self, blocks: Sequence[BlockCursor], depth: int) -> None:
        self._blocks, self.depth = blocks, depth
        self.first_depth = depth + 1 - len(blocks)
        self.frame, self.entry, self.node = blocks[0].frame, blocks[0].guard, blocks[0].call

    @property
    def statement(self) -> Statement | None:
        """The statement that is next or under way in this call; None at the end of the program."""
        last = self._blocks[-1]
        return last.statement if last.index < len(last.body) else None

    @property
    def variables(self) -> dict[str, StoredVariable]:
        """The variables of all its blocks. An inner one hides an outer one of the same name."""
        return {name: variable for block in self._blocks for name, variable in block.variables.items()}

    @property
    def scopes(self) -> list[dict[str, StoredVariable]]:
        """The variables of each of its blocks, the outermost first. That has the parameters, or else the globals."""
        return [block.variables for block in self._blocks]


def stack_key(
    stack: Sequence[BlockCursor],
    outcome_key: Callable[[Collapse], Hashable],
    is_dead: Callable[[str, int | None], bool],
) -> Hashable:
    """All that the stack holds besides its place in the program. A measurement is there as its `outcome_key`.

    A global variable is left out if it `is_dead`. That is asked of each bit of a register, and with None of all else.
    """

    def content(name: str, variable: StoredVariable, is_global: bool) -> Hashable:
        value, unread = variable.value, variable.unread or {}
        if is_global and not isinstance(value, Bits) and is_dead(name, None):
            return None
        if not isinstance(value, Bits) or variable.aliased:
            return value, variable.aliased, variable.origin
        live = (k for k in range(value.width) if not (is_global and is_dead(name, k)))
        return tuple(outcome_key(unread[k]) if k in unread else value.value >> k & 1 for k in live)

    def progress(cursor: BlockCursor, is_global: bool) -> Hashable:
        results = tuple(
            (node, value, tuple(outcome_key(event) for event in sources if isinstance(event, Collapse)))
            for node, (value, sources) in (cursor.results or {}).items()
        )
        plan = tuple(cursor.plan) if isinstance(cursor.plan, list) else cursor.plan
        return plan, results, tuple(content(name, each, is_global) for name, each in cursor.variables.items())

    return tuple(progress(cursor, depth == 0) for depth, cursor in enumerate(stack))
