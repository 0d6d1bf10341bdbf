"""What a kind of assertion is made of: a form, and parts that each say how they are read, checked and printed."""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s

if TYPE_CHECKING:
    from qdebug.language.qasm.checker.context import Context
    from qdebug.language.qasm.checker.expressions import ExpressionChecker, OperandChecker
    from qdebug.language.qasm.checker.facts import Fact
    from qdebug.language.qasm.parser.expressions import ExpressionParser
    from qdebug.language.qasm.printer import Printer
    from qdebug.language.source.text import Span


class PartRole(Enum):
    """What the names in a part are for. Tools that know no kind, such as the linter, go by this."""

    # A plain list of qubits.
    OPERANDS = auto()
    # Expressions that ask about the program's qubits and bits.
    SUBJECT = auto()
    # The numbers or the state that the answer is compared with.
    EXPECTATION = auto()
    # Gates that the assertion runs by itself, apart from the program's state.
    CIRCUIT = auto()


class AssertionScope(NamedTuple):
    """What a part is checked with. `targets` is what is known of each target, and `width` of their total size."""

    assertion: s.Assertion
    context: Context
    expressions: ExpressionChecker
    operands: OperandChecker
    check_statements: Callable[[s.Body], None]
    targets: list[Fact | None]
    width: int | None


class Part(e.Node):
    """One piece of an assertion's text. A subclass is a `tree_node`, and whatever walks the tree reaches its fields.

    It must define `read`, `check` and `text`. The rest have safe defaults.
    """

    __slots__ = ()

    # How a manual shows it, with what may be left out in square brackets.
    usage: ClassVar[str]
    # Its own words, such as `where`, which are no names of the program.
    words: ClassVar[tuple[str, ...]] = ()
    role: ClassVar[PartRole] = PartRole.SUBJECT
    # For an editor to offer: the functions that only this part can call, and whether it lists bit registers.
    functions: ClassVar[tuple[str, ...]] = ()
    lists_bits: ClassVar[bool] = False

    @classmethod
    def read(cls, parser: ExpressionParser, assertion: s.Assertion) -> Part | None:
        """Reads it at the parser's place, or gives None if it is left out. `assertion` has the parts before it."""
        raise NotImplementedError

    def disambiguate(self, context: Context, assertion: s.Assertion) -> None:
        """Corrects what the parser could not know without the declarations. It runs before any part is checked."""

    def check(self, scope: AssertionScope) -> None:
        """Reports to `scope.context` what is wrong before the program runs."""
        raise NotImplementedError

    def text(self, printer: Printer) -> str:
        """Text that `read` takes. A translation passes a printer that puts values in the place of names."""
        raise NotImplementedError

    def has_space_between(self, before: Span, after: Span) -> bool | None:
        """Tells the formatter how two of its tokens are spaced. With None, the usual rules apply."""
        return None

    @property
    def targets(self) -> tuple[e.Reference, ...]:
        """The qubits that it names as the assertion's targets."""
        return ()


class Form(NamedTuple):
    """One row of the grammar: `parts` follow the keyword, in order. `summary` is what editors show."""

    kind: str
    parts: tuple[type[Part], ...]
    summary: str
    least_qubits: int = 1

    @property
    def keyword(self) -> str:
        return f"assert-{self.kind}"

    @property
    def words(self) -> list[str]:
        return [word for part in self.parts for word in part.words]

    @property
    def usage(self) -> str:
        return " ".join([self.keyword, *(part.usage for part in self.parts)])

    @property
    def required_usage(self) -> str:
        """What must follow the keyword."""
        return re.sub(r" \[[^\]]*\]", "", self.usage).removeprefix(f"{self.keyword} ")
