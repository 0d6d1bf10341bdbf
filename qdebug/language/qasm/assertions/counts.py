"""The parts of an `assert-counts`: the registers that it counts, and the table of their outcomes.

The checker applies the rules for a table where it knows the numbers, and the run applies them again.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.conditions import (
    DEFAULT_TOLERANCE,
)
from qdebug.language.qasm.assertions.condition import Tolerance
from qdebug.language.qasm.assertions.part import AssertionScope, Part, PartRole
from qdebug.language.qasm.checker.facts import is_kind, width_of
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted, quoted
from qdebug.language.source.text import Span

if TYPE_CHECKING:
    from qdebug.language.qasm.parser.expressions import ExpressionParser
    from qdebug.language.qasm.printer import Printer


@e.tree_node
class CountedRegisters(Part):
    """The registers to count: bits or qubits, perhaps joined by `++`. The first is rightmost in an outcome."""

    registers: tuple[e.Expression, ...]

    usage = "bits"
    lists_bits = True

    @classmethod
    def read(cls, parser: ExpressionParser, assertion: s.Assertion) -> Self:
        start = parser.cursor.start
        if parser.cursor.word == "{":
            raise parser.cursor.unexpected("the bits to count")
        registers = parser.cursor.one_or_more(parser.expression)
        return cls(parser.cursor.since(start), registers)

    def check(self, scope: AssertionScope) -> None:
        self.widths(scope)

    def widths(self, scope: AssertionScope) -> list[int] | None:
        """The width of each register, or None unless all are known. Reports one that cannot be counted."""
        known = []
        for register in self.registers:
            fact = scope.expressions.fact(register)
            is_named = all(isinstance(part, e.Reference) for part in e.operands_of(register, "++"))
            if not is_named or (fact and not is_kind(fact, "bit", "qubit")):
                counts = f"`{scope.assertion.form.keyword}` counts `bit` variables or qubits"
                message = f"{counts}, and {quoted(register.span.text)} is neither"
                scope.context.error("type-mismatch", message, register.span)
            elif (width := width_of(fact)) is not None:
                known.append(width)
        return known if len(known) == len(self.registers) else None

    def text(self, printer: Printer) -> str:
        return ", ".join(map(printer.register, self.registers))


@e.tree_node
class OutcomeOdds(e.Node):
    """One entry of the table. `key` is bits, the highest first, perhaps with spaces between registers."""

    key: str
    probability: e.Expression

    @property
    def bits(self) -> str:
        return self.key.replace(" ", "")


@e.tree_node
class CountsTable(Part):
    """Outcomes with their probabilities. In a form, it comes after `CountedRegisters`."""

    entries: tuple[OutcomeOdds, ...]

    usage = '{ "outcome": probability, … }'
    role = PartRole.EXPECTATION

    @classmethod
    def read(cls, parser: ExpressionParser, assertion: s.Assertion) -> Self:
        cursor = parser.cursor
        start = cursor.start
        cursor.open_brace()
        if cursor.word == "}":
            raise cursor.unexpected('outcomes with their probabilities, such as `"00": 0.5, "11": 0.5`')
        entries = cursor.listed(lambda: _read_entry(parser), "}")
        cursor.close_brace()
        return cls(cursor.since(start), entries)

    def check(self, scope: AssertionScope) -> None:
        widths = scope.assertion.part(CountedRegisters).widths(scope)
        if widths and (error := self.keys_problem(widths)):
            scope.context.report(error.diagnostics[0])
            return
        values = [scope.expressions.real(entry.probability) for entry in self.entries]
        written = scope.assertion.find(Tolerance)
        tolerance = scope.expressions.real(written.value) if written else DEFAULT_TOLERANCE
        if not widths or tolerance is None or tolerance < 0 or None in values:
            return
        if problem := table_problem([value or 0 for value in values], sum(widths), tolerance):
            scope.context.error("invalid-counts", problem, scope.assertion.span)

    def text(self, printer: Printer) -> str:
        entries = ", ".join(f'"{each.key}": {printer.real(each.probability)}' for each in self.entries)
        return f"{{ {entries} }}"

    def has_space_between(self, before: Span, after: Span) -> bool | None:
        """A space follows the `:` after a key, unlike that of a range."""
        if before.text != ":":
            return None
        entry = self.entries[bisect_right(self.entries, before.start, key=lambda each: each.span.start) - 1]
        return True if before.end <= entry.probability.span.start else None

    def keys_problem(self, widths: Sequence[int]) -> InputError | None:
        """Why the keys do not suit registers with these widths.

        Where a register too many or too few may be the program's fault, keys of another width make the assertion
        fail, and are no error.
        """
        width, seen = sum(widths), set[str]()
        first = self.entries[0]
        may_differ = len(widths) > 1 or first.span.source.is_generated
        for entry in self.entries:
            groups, problem = [len(group) for group in entry.key.split()], None
            if sum(groups) != width and not (may_differ and len(entry.bits) == len(first.bits)):
                problem = f'"{entry.key}" has {counted(sum(groups), "bit")}, but the assertion is on {width:,}'
            elif len(entry.bits) != len(first.bits):
                problem = f'"{entry.key}" and "{first.key}" differ in length'
            elif sum(groups) == width and len(groups) == len(widths) and groups != list(reversed(widths)):
                shape = " ".join("0" * each for each in reversed(widths))
                problem = f'the spaces in "{entry.key}" do not fall between the registers; outcomes look like "{shape}"'
            elif entry.bits in seen:
                problem = f'"{entry.key}" is listed twice'
            if problem:
                return InputError("invalid-counts", problem, entry.span)
            seen.add(entry.bits)
        return None


def _read_entry(parser: ExpressionParser) -> OutcomeOdds:
    cursor = parser.cursor
    if cursor.kind != "string" or not re.fullmatch(r"[01_ ]*[01][01_ ]*", cursor.word[1:-1]):
        raise cursor.unexpected('an outcome as bits in quotes, such as "01"')
    start, key = cursor.start, " ".join(cursor.word[1:-1].replace("_", "").split())
    cursor.advance()
    cursor.expect(":")
    probability = parser.real()
    return OutcomeOdds(cursor.since(start), key, probability)


def table_problem(probabilities: Sequence[float], width: int, tolerance: float) -> str | None:
    """Why no program could have these probabilities."""
    if stray := [each for each in probabilities if not -1e-12 <= each <= 1 + 1e-12]:
        return f"a probability lies between 0 and 1, but one of these is {stray[0]:g}"
    total = sum(probabilities)
    most, least = 1 + tolerance * len(probabilities), 1 - tolerance * 2.0 ** min(width, 100)
    if not least - 1e-12 <= total <= most + 1e-12:
        return f"these probabilities add up to {total:.12g}, not 1; outcomes that are left out have 0"
    return None
