"""A shortcut for the statements that fill exported files. It builds exactly the nodes that the parser would."""

from __future__ import annotations

import re

from qdebug.program.expressions import REAL_DIVISION, Binary, Expression, Literal, Measure, Reference, Unary
from qdebug.program.statements import Assignment, GateCall, Statement
from qdebug.qasm.lexer import KEYWORDS
from qdebug.source.text import Source, Span

# Each has two groups: a name and an index.
_OPERAND = r"([A-Za-z_]\w*+|\$(?:0|[1-9]\d{0,8}))(?:\[(\d{1,9})\])?"
_GATE_CALL = re.compile(
    rf"\s*+([A-Za-z_]\w*+)(?: ?\(([-\w.*/, ]++)\) ?| ++){_OPERAND}(?:, ?{_OPERAND}((?:, ?[\w$\[\]]++)*+))?;", re.ASCII
)
_FURTHER_OPERAND = re.compile(rf", ?{_OPERAND}(?=[,;])", re.ASCII)
_ARROW_MEASUREMENT = re.compile(rf"\s*+(measure {_OPERAND}) ?-> ?{_OPERAND};", re.ASCII)
_ASSIGNED_MEASUREMENT = re.compile(rf"\s*+{_OPERAND} = (measure {_OPERAND});", re.ASCII)
# A factor of an argument, and what follows it: (sign) (integer | float | pi) (separator).
_FACTOR = re.compile(r" ?(-)?(?:(\d{1,18})|(\d{1,18}\.\d*(?:e-\d+)?|\de-\d+)|(pi))(?: ?([*/,)]))", re.ASCII)


def read_simple_statements(source: Source, position: int, version: int, into: list[Statement]) -> int:
    """Appends the plain gate calls and measurements from `position` on, and returns where the last one ends."""
    text, division = source.text, REAL_DIVISION if version == 2 else "/"
    match_call = _GATE_CALL.match
    while True:
        match = match_call(text, position)
        statement = _gate_call(source, match, division) if match else _measurement(source, position)
        if statement is None:
            return position
        into.append(statement)
        position = statement.span.end


def _gate_call(source: Source, match: re.Match[str], division: str) -> GateCall | None:
    name, argument_text, first_name, _, second_name, _, further = match.groups()
    if name in KEYWORDS or first_name in KEYWORDS or second_name in KEYWORDS:
        return None
    arguments = _arguments(source, match.start(2), division) if argument_text else ()
    if arguments is None:
        return None
    operands: tuple[Reference, ...]
    operands = (
        (_operand(source, match, 3), _operand(source, match, 5)) if second_name else (_operand(source, match, 3),)
    )
    if further:
        matches = list(_FURTHER_OPERAND.finditer(source.text, match.start(7), match.end()))
        if len(matches) != further.count(",") or any(each.group(1) in KEYWORDS for each in matches):
            return None
        operands += tuple([_operand(source, each, 1) for each in matches])
    start, name_end = match.span(1)
    return GateCall(Span(source, start, match.end()), name, Span(source, start, name_end), arguments, operands)


def _operand(source: Source, match: re.Match[str], group: int) -> Reference:
    start, end = match.span(group)
    index = match[group + 1]
    if index is None:
        return Reference(Span(source, start, end), match[group])
    close = end + 1 + len(index)
    return Reference(
        Span(source, start, close + 1), match[group], ((Literal(Span(source, end + 1, close), int(index)),),)
    )


def _arguments(source: Source, position: int, division: str) -> tuple[Expression, ...] | None:
    """Products and quotients of numbers and `pi`, up to the closing bracket; None for anything else."""
    arguments = []
    left: Expression | None = None
    operator = ""
    while match := _FACTOR.match(source.text, position):
        sign, integer, real, _, separator = match.groups()
        span = Span(source, *match.span(2 if integer else 3 if real else 4))
        factor = (
            Literal(span, int(integer)) if integer else Literal(span, float(real)) if real else Reference(span, "pi")
        )
        signed = Unary(Span(source, span.start - 1, span.end), "-", factor) if sign else factor
        left = Binary(Span(source, left.span.start, span.end), operator, left, signed) if left else signed
        position = match.end()
        if separator in "*/":
            operator = "*" if separator == "*" else division
            continue
        arguments.append(left)
        if separator == ")":
            return tuple(arguments)
        left = None
    return None


def _measurement(source: Source, position: int) -> Assignment | None:
    if match := _ARROW_MEASUREMENT.match(source.text, position):
        measure, target = 1, 4
    elif match := _ASSIGNED_MEASUREMENT.match(source.text, position):
        measure, target = 3, 1
    else:
        return None
    if match[target] in KEYWORDS or match[measure + 1] in KEYWORDS or match[target][0] == "$":
        return None
    value = Measure(Span(source, *match.span(measure)), _operand(source, match, measure + 1))
    return Assignment(Span(source, match.start(1), match.end()), _operand(source, match, target), value)
