"""The rules for the table of an `assert-counts`. The checker applies them where it can, and the run where it cannot."""

from __future__ import annotations

from collections.abc import Sequence

from qdebug.language.program.expressions import Binary, Expression
from qdebug.language.program.statements import Assertion
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted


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


def keys_problem(assertion: Assertion, widths: Sequence[int]) -> InputError | None:
    """For registers with these widths, of which the first is rightmost.

    Keys of another width are a failure, and no error, where a register too many or too few may be the program's fault.
    """
    width, seen = sum(widths), set[str]()
    first = assertion.counts[0]
    may_differ = len(widths) > 1 or first.span.source.is_generated
    for entry in assertion.counts:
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


def table_problem(probabilities: Sequence[float], width: int, tolerance: float) -> str | None:
    """Why no program could have these probabilities."""
    if stray := [each for each in probabilities if not -1e-12 <= each <= 1 + 1e-12]:
        return f"a probability lies between 0 and 1, but one of these is {stray[0]:g}"
    total = sum(probabilities)
    most, least = 1 + tolerance * len(probabilities), 1 - tolerance * 2.0 ** min(width, 100)
    if not least - 1e-12 <= total <= most + 1e-12:
        return f"these probabilities add up to {total:.12g}, not 1; outcomes that are left out have 0"
    return None
