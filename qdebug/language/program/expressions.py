"""Expression and type nodes. Nodes compare by identity, and nothing changes one after checking."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar, dataclass_transform

from qdebug.language.source.text import Span

if TYPE_CHECKING:
    from qdebug.language.program.statements import Statement
    from qdebug.language.program.values import Value

T = TypeVar("T")


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def tree_node(kind: type[T]) -> type[T]:
    """Makes a class of nodes: a small dataclass that compares by identity."""
    # For a class without a docstring, `dataclass` works one out, which would double the time to import the tree.
    kind.__doc__ = kind.__doc__ or kind.__name__
    return dataclass(slots=True, eq=False, repr=False)(kind)


@tree_node
class Node:
    span: Span

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.span!r}>"


class Expression(Node):
    __slots__ = ()


# What stands in one pair of square brackets: an entry for each dimension.
Subscript = tuple[Expression, ...]


@tree_node
class Literal(Expression):
    value: Value


@tree_node
class Reference(Expression):
    """A name with any subscripts: `theta`, `q[0]`, `a[1, 2][0:3]`, `$4`, `pi`. Operands and targets are these."""

    name: str
    subscripts: tuple[Subscript, ...] = ()

    @property
    def name_span(self) -> Span:
        return Span(self.span.source, self.span.start, min(self.span.end, self.span.start + len(self.name)))

    @property
    def plain_index(self) -> int | None:
        """The 3 of `q[3]`. None unless the only subscript is such a number."""
        subscripts = self.subscripts
        if len(subscripts) != 1 or len(subscripts[0]) != 1:
            return None
        entry = subscripts[0][0]
        return entry.value if type(entry) is Literal and type(entry.value) is int and entry.value >= 0 else None


@tree_node
class Subscripted(Expression):
    """A subscript on something other than a name: `f(x)[0]`."""

    base: Expression
    subscript: Subscript


@tree_node
class Range(Expression):
    """`start:step:stop`, with `stop` included. Only in a subscript or after `for … in`."""

    start: Expression | None
    step: Expression | None
    stop: Expression | None


@tree_node
class Braces(Expression):
    """`{a, b, c}`: an array's value, a set of indices, or the values of a loop."""

    items: tuple[Expression, ...]


@tree_node
class Unary(Expression):
    """`-`, `!` or `~`."""

    operator: str
    operand: Expression


@tree_node
class Binary(Expression):
    """Operators are spelt as in version 3, where `/` truncates two integers, and `++` joins.

    Version 2's `^` is stored as `**`. Its division, and that in an assertion's state, is stored as `REAL_DIVISION`.
    A long chain `a + b + …` leans left and does not count as nesting, so walk it with `chain`.
    """

    operator: str
    left: Expression
    right: Expression

    def chain(self) -> list[Binary]:
        """This operation and those down its left side, in the order that they apply."""
        found = [self]
        while isinstance(left := found[-1].left, Binary):
            found.append(left)
        return found[::-1]


REAL_DIVISION = "/."
_LEVELS = ("++", "||", "&&", "|", "^", "&", "== != ~=", "< <= > >=", "<< >>", "+ -", f"* / % {REAL_DIVISION}", "", "**")
PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS, 1) for operator in operators.split()}
UNARY_PRECEDENCE = PRECEDENCE["**"] - 1


def operands_of(root: Expression, operator: str) -> list[Expression]:
    """What one operator joins, from left to right and however it is bracketed: `a`, `b` and `c` of `a && b && c`."""
    found, waiting = [], [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, Binary) and node.operator == operator:
            waiting += node.right, node.left
        else:
            found.append(node)
    return found


@tree_node
class Call(Expression):
    """A call of a built-in function, a `def` or an `extern`."""

    name: str
    name_span: Span
    arguments: tuple[Expression, ...]


@tree_node
class TypeSpec(Node):
    """A type as written. `creg` is the kind `bit`, and `qreg` the kind `qubit`.

    `kind` is bool, bit, int, uint, float, angle, complex, duration, stretch, qubit or array. `size` is the number in
    its brackets (that of the float, for a complex). An array has `element` and either `dimensions` or, as a
    parameter, `rank` (`#dim = 2`).
    """

    kind: str
    size: Expression | None = None
    element: TypeSpec | None = None
    dimensions: tuple[Expression, ...] = ()
    rank: Expression | None = None
    mutable: bool = False


@tree_node
class Cast(Expression):
    type: TypeSpec
    operand: Expression


@tree_node
class Measure(Expression):
    operand: Reference


@tree_node
class Ket(Expression):
    """`|01>`. It exists only until its assertion's state is split into terms."""

    bits: str


@tree_node
class DurationOf(Expression):
    """`durationof({…})`, whose body never runs."""

    body: tuple[Statement, ...]
