"""A shortcut for the statements that fill exported files. It gives exactly the nodes that the parser would.

A gate call with constant parameters is read into its plain form, and its nodes are made only if something reads them.
"""

from __future__ import annotations

import math
import re
from functools import partial

from qdebug.language.program.expressions import REAL_DIVISION, Binary, Expression, Literal, Measure, Reference, Unary
from qdebug.language.program.statements import Assignment, GateCall, Idle, PlainCall, Reset, Statement
from qdebug.language.qasm.lexer import KEYWORDS
from qdebug.language.source.text import Source, Span

# Each has two groups: a name and an index.
_OPERAND = r"([A-Za-z_]\w*+|\$(?:0|[1-9]\d{0,8}))(?:\[(\d{1,9})\])?"
_ONE_OPERAND = re.compile(_OPERAND, re.ASCII)
_REAL = r"\d{1,18}\.\d*+(?:e-\d++)?|\de-\d++"
# Its groups are the name, the arguments if all are real numbers, any other arguments, and the operands.
_OPERATION = re.compile(
    r"\s*+(?!measure |gphase)([A-Za-z_]\w*+)"
    rf"(?: ?\((?:((?:-?(?:{_REAL})(?:, ?(?!\))|(?=\))))++)|([-\w.*/, ]++))\) ?| ++)"
    r"([\w$\[\], ]++);",
    re.ASCII,
)
_ARROW_MEASUREMENT = re.compile(rf"\s*+(measure {_OPERAND}) ?-> ?{_OPERAND};", re.ASCII)
_ASSIGNED_MEASUREMENT = re.compile(rf"\s*+{_OPERAND} = (measure {_OPERAND});", re.ASCII)
_COMMENT = re.compile(r"\s*+(//(?!%)[^\r\n]*)", re.ASCII)
# A factor of an argument, and what follows it: (sign) (integer | float | pi) (separator).
_FACTOR = re.compile(rf" ?(-)?(?:(\d{{1,18}})|({_REAL})|(pi))(?: ?([*/,)]))", re.ASCII)
# No gate's formula can overflow on parameters up to this.
_LARGEST_VALUE = 1e30


class Shortcut:
    """Reads one source."""

    def __init__(self, source: Source, version: int) -> None:
        self._source = source
        self._division = REAL_DIVISION if version == 2 else "/"
        self._written_at = partial(_call_at, self._division)
        # What texts that were seen before stand for.
        self._operands: dict[str, tuple[Reference, ...]] = {}
        self._operand: dict[str, Reference] = {}
        self._parameters: dict[str, tuple[float, ...]] = {}

    def read(self, position: int, into: list[Statement], comments: list[Span]) -> int:
        """Appends the plain operations from `position` on, and returns where the last one ends."""
        source, text = self._source, self._source.text
        match_operation, comment = _OPERATION.match, None
        end = position
        while True:
            match = match_operation(text, position)
            statement = self._operation(match) if match else _measurement(source, position)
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

    def _operation(self, match: re.Match[str]) -> Statement | None:
        name, reals, formulas, operand_text = match.groups()
        if name in KEYWORDS:
            return _with_nodes(self._source, match, self._division)
        parameters: tuple[float, ...] | None = ()
        if reals:
            parameters = tuple(map(float, reals.split(",")))
        elif formulas:
            parameters = self._parameters.get(formulas) or self._new_parameters(formulas)
        operands = self._operands.get(operand_text) or self._new_operands(operand_text, match.start(4))
        if parameters is None or operands is None:
            return _with_nodes(self._source, match, self._division)
        span = Span(self._source, match.start(1), match.end())
        return GateCall.of_plain(name, PlainCall(parameters, operands, span, self._written_at))

    def _new_parameters(self, text: str) -> tuple[float, ...] | None:
        values = _values(text + ")")
        if values:
            self._parameters[text] = values
        return values

    def _new_operands(self, text: str, start: int) -> tuple[Reference, ...] | None:
        operands = _operands(self._source, text, start, self._operand)
        if operands:
            self._operands[text] = operands
        return operands


def read_lone_call(source: Source, version: int) -> GateCall | None:
    """The gate call that is the whole text, if the shortcut can read it."""
    match = _OPERATION.fullmatch(source.text)
    call = match and _with_nodes(source, match, REAL_DIVISION if version == 2 else "/")
    return call if isinstance(call, GateCall) else None


def _call_at(division: str, span: Span) -> GateCall:
    match = _OPERATION.match(span.source.text, span.start)
    call = match and _with_nodes(span.source, match, division)
    assert isinstance(call, GateCall)
    return call


def _with_nodes(source: Source, match: re.Match[str], division: str) -> Statement | None:
    name, reals, formulas, operand_text = match.groups()
    operands = _operands(source, operand_text, match.start(4))
    if operands is None:
        return None
    start, name_end = match.span(1)
    span = Span(source, start, match.end())
    if name in KEYWORDS:
        if reals or formulas or name not in ("reset", "barrier"):
            return None
        return Reset(span, operands) if name == "reset" else Idle(span, "barrier", operands)
    arguments = _arguments(source, match.start(2 if reals else 3), division) if reals or formulas else ()
    return None if arguments is None else GateCall(span, name, Span(source, start, name_end), arguments, operands)


def _operands(
    source: Source, text: str, start: int, shared: dict[str, Reference] | None = None
) -> tuple[Reference, ...] | None:
    """The operands in `text`, which stands at `start`. With `shared`, one that was seen before is the same node."""
    operands = []
    for part in text.split(","):
        operand = shared.get(part) if shared else None
        if operand is None:
            match = _ONE_OPERAND.fullmatch(part, part.startswith(" "))
            if match is None or match[1] in KEYWORDS:
                return None
            operand = _operand(source, start + match.start(), *match.groups())
            if shared is not None:
                shared[part] = operand
        operands.append(operand)
        start += len(part) + 1
    return tuple(operands)


def _operand(source: Source, start: int, name: str, index: str | None) -> Reference:
    end = start + len(name)
    if index is None:
        return Reference(Span(source, start, end), name)
    close = end + 1 + len(index)
    return Reference(Span(source, start, close + 1), name, ((Literal(Span(source, end + 1, close), int(index)),),))


def _values(text: str) -> tuple[float, ...] | None:
    """The values of the arguments that `_arguments` would read, without making nodes.

    None also for a huge result, and where two integers meet, since their arithmetic depends on the version.
    """
    values: list[float] = []
    left: float | None = None
    operator, position = "", 0
    while match := _FACTOR.match(text, position):
        sign, integer, real, _, separator = match.groups()
        factor = int(integer) if integer else float(real) if real else math.pi
        if sign:
            factor = -factor
        if left is None:
            left = factor
        elif (integer and isinstance(left, int)) or not factor:
            return None
        else:
            left = left * factor if operator == "*" else left / factor
        if abs(left) > _LARGEST_VALUE:
            return None
        operator, position = separator, match.end()
        if separator in ",)":
            values.append(float(left))
            left = None
        if separator == ")":
            return tuple(values)
    return None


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
