"""A shortcut for the statements that fill exported files. It builds exactly the nodes that the parser would."""

from __future__ import annotations

import re

from qdebug.language.program.expressions import REAL_DIVISION, Binary, Expression, Literal, Measure, Reference, Unary
from qdebug.language.program.statements import Assignment, GateCall, Idle, Reset, Statement
from qdebug.language.qasm.lexer import KEYWORDS
from qdebug.language.source.text import Source, Span

# Each has two groups: a name and an index.
_OPERAND = r"([A-Za-z_]\w*+|\$(?:0|[1-9]\d{0,8}))(?:\[(\d{1,9})\])?"
_OPERATION = re.compile(
    rf"\s*+(?!measure |gphase)([A-Za-z_]\w*+)(?: ?\(([-\w.*/, ]++)\) ?| ++)"
    rf"{_OPERAND}(?:, ?{_OPERAND}((?:, ?[\w$\[\]]++)*+))?;",
    re.ASCII,
)
_FURTHER_OPERAND = re.compile(rf", ?{_OPERAND}(?=[,;])", re.ASCII)
_ARROW_MEASUREMENT = re.compile(rf"\s*+(measure {_OPERAND}) ?-> ?{_OPERAND};", re.ASCII)
_ASSIGNED_MEASUREMENT = re.compile(rf"\s*+{_OPERAND} = (measure {_OPERAND});", re.ASCII)
_COMMENT = re.compile(r"\s*+(//(?!%)[^\r\n]*)", re.ASCII)
# A factor of an argument, and what follows it: (sign) (integer | float | pi) (separator).
_FACTOR = re.compile(r" ?(-)?(?:(\d{1,18})|(\d{1,18}\.\d*(?:e-\d+)?|\de-\d+)|(pi))(?: ?([*/,)]))", re.ASCII)


def read_simple_statements(
    source: Source, position: int, version: int, into: list[Statement], comments: list[Span]
) -> int:
    """Appends the plain operations from `position` on, and returns where the last one ends."""
    text, division = source.text, REAL_DIVISION if version == 2 else "/"
    match_operation, comment = _OPERATION.match, None
    end = position
    while True:
        match = match_operation(text, position)
        statement = _operation(source, match, division) if match else _measurement(source, position)
        if statement is None:
            if comment or not (comment := _COMMENT.match(text, position)):
                return end
            position = comment.end()
            continue
        if comment:
            comments.append(Span(source, *comment.span(1)))
            comment = None
        into.append(statement)
        position = end = statement.span.end


def _operation(source: Source, match: re.Match[str], division: str) -> Statement | None:
    name, argument_text, first_name, first_index, second_name, second_index, further = match.groups()
    if first_name in KEYWORDS or second_name in KEYWORDS:
        return None
    first = _operand(source, match.start(3), first_name, first_index)
    operands: tuple[Reference, ...]
    operands = (first, _operand(source, match.start(5), second_name, second_index)) if second_name else (first,)
    if further:
        matches = list(_FURTHER_OPERAND.finditer(source.text, match.start(7), match.end()))
        if len(matches) != further.count(",") or any(each[1] in KEYWORDS for each in matches):
            return None
        operands += tuple([_operand(source, each.start(1), each[1], each[2]) for each in matches])
    start, name_end = match.span(1)
    span = Span(source, start, match.end())
    if name in KEYWORDS:
        if argument_text or name not in ("reset", "barrier"):
            return None
        return Reset(span, operands) if name == "reset" else Idle(span, "barrier", operands)
    arguments = _arguments(source, match.start(2), division) if argument_text else ()
    return None if arguments is None else GateCall(span, name, Span(source, start, name_end), arguments, operands)


def _operand(source: Source, start: int, name: str, index: str | None) -> Reference:
    end = start + len(name)
    if index is None:
        return Reference(Span(source, start, end), name)
    close = end + 1 + len(index)
    return Reference(Span(source, start, close + 1), name, ((Literal(Span(source, end + 1, close), int(index)),),))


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
        _, qubits, qubit_index, bits, bit_index = match.groups()
        (start, end), bits_start = match.span(1), match.start(4)
    elif match := _ASSIGNED_MEASUREMENT.match(source.text, position):
        bits, bit_index, _, qubits, qubit_index = match.groups()
        (start, end), bits_start = match.span(3), match.start(1)
    else:
        return None
    if bits in KEYWORDS or qubits in KEYWORDS or bits[0] == "$":
        return None
    value = Measure(Span(source, start, end), _operand(source, start + len("measure "), qubits, qubit_index))
    return Assignment(Span(source, match.start(1), match.end()), _operand(source, bits_start, bits, bit_index), value)
