"""Expression and type nodes. Nodes compare by identity, and nothing changes one after checking."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from qdebug.language.source.text import Span

if TYPE_CHECKING:
    from qdebug.language.program.statements import Statement
    from qdebug.language.program.values import Value


@dataclass(slots=True, eq=False, repr=False)
class Node:
    span: Span

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.span!r}>"


class Expression(Node):
    __slots__ = ()


# What stands in one pair of square brackets: an entry for each dimension.
Subscript = tuple[Expression, ...]


@dataclass(slots=True, eq=False, repr=False)
class Literal(Expression):
    value: Value


@dataclass(slots=True, eq=False, repr=False)
class Reference(Expression):
    """A name with any subscripts: `theta`, `q[0]`, `a[1, 2][0:3]`, `$4`, `pi`. Operands and targets are these."""

    name: str
    subscripts: tuple[Subscript, ...] = ()

    @property
    def name_span(self) -> Span:
        return Span(self.span.source, self.span.start, min(self.span.end, self.span.start + len(self.name)))


@dataclass(slots=True, eq=False, repr=False)
class Subscripted(Expression):
    """A subscript on something other than a name: `f(x)[0]`."""

    base: Expression
    subscript: Subscript


@dataclass(slots=True, eq=False, repr=False)
class Range(Expression):
    """`start:step:stop`, with `stop` included. Only in a subscript or after `for … in`."""

    start: Expression | None
    step: Expression | None
    stop: Expression | None


@dataclass(slots=True, eq=False, repr=False)
class Braces(Expression):
    """`{a, b, c}`: an array's value, a set of indices, or the values of a loop."""

    items: tuple[Expression, ...]


@dataclass(slots=True, eq=False, repr=False)
class Unary(Expression):
    """`-`, `!` or `~`."""

    operator: str
    operand: Expression


@dataclass(slots=True, eq=False, repr=False)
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


def joined_parts(register: Expression) -> list[Expression]:
    """The operands of `a ++ b ++ …`, the least significant first."""
    parts, waiting = [], [register]
    while waiting:
        node = waiting.pop()
        if isinstance(node, Binary) and node.operator == "++":
            waiting += node.right, node.left
        else:
            parts.append(node)
    return parts


@dataclass(slots=True, eq=False, repr=False)
class Call(Expression):
    """Of a built-in function, a `def` or an `extern`."""

    name: str
    name_span: Span
    arguments: tuple[Expression, ...]


@dataclass(slots=True, eq=False, repr=False)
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


@dataclass(slots=True, eq=False, repr=False)
class Cast(Expression):
    type: TypeSpec
    operand: Expression


@dataclass(slots=True, eq=False, repr=False)
class Measure(Expression):
    operand: Reference


@dataclass(slots=True, eq=False, repr=False)
class Ket(Expression):
    """`|01>`. It exists only until its assertion's state is split into terms."""

    bits: str


@dataclass(slots=True, eq=False, repr=False)
class DurationOf(Expression):
    """Its body never runs."""

    body: tuple[Statement, ...]
