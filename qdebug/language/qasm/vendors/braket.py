"""Braket's `unitary` and `noise` pragmas, and the feed-forward statements of its IQM machines."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import count, product
from typing import TypeVar

import numpy as np

from qdebug.language.gates import matrices
from qdebug.language.gates.channel import Channel, kraus_channel, pauli_channel
from qdebug.language.gates.gate import Unitary
from qdebug.language.gates.standard_names import FEED_FORWARD
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, rewrite
from qdebug.language.qasm.findings import Findings, ParseError
from qdebug.language.qasm.parser.cursor import Cursor
from qdebug.language.qasm.parser.statements import Parser
from qdebug.language.source.diagnostics import Diagnostic, did_you_mean
from qdebug.language.source.prose import counted
from qdebug.language.source.text import Span

T = TypeVar("T")

_ACTING_PRAGMA = re.compile(r"#?pragma\s+braket\s+(unitary|noise)\b")
_PAIRS = ["".join(pair) for pair in product("IXYZ", repeat=2)][1:]


class BraketForms:
    """Rewrites Braket's statements as ordinary ones, and declares the gates and bits that those need."""

    def __init__(self, program: Program, findings: Findings) -> None:
        self._program, self._findings = program, findings
        self._taken = {each.name for each in program.statements if isinstance(each, s.Named)}
        self._own = {each.name for each in program.statements if isinstance(each, s.Definition)}
        self._rotation = "r" if "prx" in self._own else "prx"
        self._variables: dict[int, str] = {}
        self._needed: list[s.Statement] = []

    def plain_statements(self) -> s.Body:
        """What a new statement needs declared comes just before the top-level statement that holds it."""
        found: list[s.Statement] = []
        for statement in self._program.statements:
            plain = rewrite((statement,), self._plain)
            found += [*self._needed, *plain]
            self._needed.clear()
        return tuple(found)

    def _plain(self, statement: s.Statement) -> s.Statement:
        try:
            if type(statement) is s.Directive and (pragma := _ACTING_PRAGMA.match(statement.span.text)):
                if pragma[1] == "noise":
                    return self._noise(statement.span, statement.span.start + pragma.end())
                return self._unitary(statement.span, statement.span.start + pragma.end())
            if type(statement) is s.GateCall and self._is_feed_forward(statement.name):
                return self._feed_forward(statement)
        except ParseError as error:
            self._findings.add(error.diagnostic)
            self._findings.excused.update(FEED_FORWARD)
        return statement

    def _is_feed_forward(self, name: str) -> bool:
        return name in FEED_FORWARD and name not in self._own and self._program.vendor == "Braket"

    def _fresh(self, wanted: str) -> str:
        names = (f"{wanted}_{k}" if k > 1 else wanted for k in count(1))
        name = next(each for each in names if each not in self._taken)
        self._taken.add(name)
        return name

    def _feed_forward(self, call: s.GateCall) -> s.Statement:
        key, written = _key(call), call.arguments[-1].span
        if call.name == "measure_ff":
            if key not in self._variables:
                name = self._variables[key] = self._fresh(f"feedback_{key}")
                self._needed.append(
                    s.Declaration(call.span, name, written, e.TypeSpec(written, "bit"), None, "scratch")
                )
            result = e.Reference(written, self._variables[key])
            return s.Assignment(call.span, result, e.Measure(call.span, call.operands[0]))
        if key not in self._variables:
            raise _error("undefined-name", f"no `measure_ff` above stores a result under the key {key}", written)
        gate = s.GateCall(call.span, self._rotation, call.name_span, call.arguments[:2], call.operands)
        return s.If(call.span, e.Reference(written, self._variables[key]), (gate,))

    def _unitary(self, span: Span, start: int) -> s.GateCall:
        """A call of a new gate that has the pragma's matrix, in which the first qubit is the most significant bit."""

        parser = self._parser(span, start)
        parser.cursor.expect("(")
        rows = _rows(parser)
        parser.cursor.expect(")")
        operands = _operands(parser)
        size = 1 << len(operands)
        if len(rows) != size or any(len(row) != size for row in rows):
            message = f"a matrix on {counted(len(operands), 'qubit')} needs {size} rows of {size} entries"
            raise _error("invalid-matrix", message, span)
        matrix = matrices.nearest_unitary(matrices.matrix(rows))
        if matrix is None:
            raise _error("invalid-matrix", "this matrix is not unitary", span)
        gate = self._new_gate(span, Span(span.source, start - len("unitary"), start), operands)
        gate.unitary = Unitary(matrices.with_operands_reversed(matrix), gate.name)
        return s.GateCall(span, gate.name, gate.name_span, (), operands)

    def _noise(self, span: Span, start: int) -> s.GateCall:
        """A call of a new gate that is the pragma's channel."""
        parser = self._parser(span, start)
        kind, name_span = parser.cursor.word, parser.cursor.here()
        try:
            channel = _channel(parser)
        except ValueError as error:
            raise _error("invalid-noise", f"this `{kind}` is no channel: {error}", span) from None
        operands = _operands(parser)
        if len(operands) != channel.width:
            raise _error("operand-count", f"this `{kind}` acts on {counted(channel.width, 'qubit')}", span)
        gate = self._new_gate(span, name_span, operands)
        gate.channel = channel
        return s.GateCall(span, gate.name, name_span, (), operands)

    def _new_gate(self, span: Span, name_span: Span, operands: tuple[e.Reference, ...]) -> s.GateDefinition:
        """Declares a gate without a body, which is named after the word at `name_span`."""
        qubits = tuple(s.Parameter(operand.span, f"q{k}") for k, operand in enumerate(operands))
        gate = s.GateDefinition(span, self._fresh(name_span.text), name_span, (), qubits, None)
        self._needed.append(gate)
        return gate

    def _parser(self, span: Span, start: int) -> Parser:
        parser = Parser(span.source, self._program.version, self._findings, Span(span.source, start, span.end))
        parser.cursor.whole = "pragma"
        return parser


def _channel(parser: Parser) -> Channel:

    cursor, kind = parser.cursor, parser.cursor.word
    if kind != "kraus" and kind not in _CHANNELS:
        raise _error("invalid-noise", f"Braket has no noise `{kind}`{did_you_mean(kind, _CHANNELS)}", cursor.here())
    cursor.advance()
    cursor.expect("(")
    if kind == "kraus":
        operators = cursor.listed(lambda: _rows(parser), ")")
        cursor.advance()
        channel = kraus_channel(kind, operators)
        return kraus_channel(kind, [matrices.with_operands_reversed(each) for each in channel.kraus])
    arguments = cursor.listed(parser.expressions.expression, ")")
    cursor.advance()
    wanted, build = _CHANNELS[kind]
    odds = [each.value for each in arguments if isinstance(each, e.Literal) and isinstance(each.value, (int, float))]
    if not len(odds) == len(arguments) == wanted or not all(0 <= each <= 1 for each in odds):
        raise ValueError(f"it takes {counted(wanted, 'number')} from 0 to 1")
    return build(*odds)


def _rows(parser: Parser) -> list[list[complex]]:
    def row() -> list[complex]:
        return _bracketed(parser.cursor, lambda: _number(parser.expressions.expression()))

    return _bracketed(parser.cursor, row)


def _operands(parser: Parser) -> tuple[e.Reference, ...]:
    """Reads the qubits, which come last in the pragma."""
    cursor = parser.cursor
    operands = cursor.one_or_more(parser.expressions.reference)
    cursor.accept(";")
    if cursor.kind != "end":
        raise cursor.unexpected("`,` or the end of the line")
    return operands


def _bracketed(cursor: Cursor, item: Callable[[], T]) -> list[T]:
    cursor.expect("[")
    items = cursor.listed(item, "]")
    cursor.advance()
    return list(items)


def _number(node: e.Expression) -> complex:
    if isinstance(node, e.Literal) and isinstance(node.value, (int, float, complex)) and abs(node.value) < 2:
        return complex(node.value)
    if isinstance(node, e.Unary) and node.operator == "-":
        return -_number(node.operand)
    if isinstance(node, e.Binary) and node.operator in ("+", "-") and not isinstance(node.left, e.Binary):
        left, right = _number(node.left), _number(node.right)
        return left + right if node.operator == "+" else left - right
    raise _error("invalid-matrix", "expected an entry of a unitary matrix, such as `0.5 - 0.5im`", node.span)


def _key(call: s.GateCall) -> int:
    parameters = FEED_FORWARD[call.name]
    if call.modifiers or len(call.arguments) != len(parameters) or len(call.operands) != 1:
        message = f"this is written `{call.name}({', '.join(parameters)}) qubit;`, without modifiers"
        raise _error("wrong-call-form", message, call.span)
    key = call.arguments[-1]
    if not (isinstance(key, e.Literal) and type(key.value) is int and key.value.bit_length() < 64):
        raise _error("type-mismatch", "a feedback key is a whole number, such as `0`", key.span)
    return key.value


def _error(code: str, message: str, span: Span) -> ParseError:
    return ParseError(Diagnostic(code, message, span))


def _even(name: str, errors: Sequence[str]) -> Callable[[float], Channel]:
    return lambda probability: pauli_channel(name, [(letters, probability / len(errors)) for letters in errors])


def _damping(gamma: float, to_zero: float = 1.0) -> Channel:
    down = np.sqrt(np.array([[[1, 0], [0, 1 - gamma]], [[0, gamma], [0, 0]]]))
    return kraus_channel("damping", [*down * np.sqrt(to_zero), *down[:, ::-1, ::-1] * np.sqrt(1 - to_zero)])


def _phase_damping(gamma: float) -> Channel:
    return kraus_channel("phase damping", np.sqrt(np.array([[[1, 0], [0, 1 - gamma]], [[0, 0], [0, gamma]]])))


# name: how many probabilities it takes, and the channel for them
_CHANNELS: dict[str, tuple[int, Callable[..., Channel]]] = {
    "bit_flip": (1, _even("bit flip", "X")),
    "phase_flip": (1, _even("phase flip", "Z")),
    "depolarizing": (1, _even("depolarising", "XYZ")),
    "two_qubit_depolarizing": (1, _even("depolarising", _PAIRS)),
    "two_qubit_dephasing": (1, _even("dephasing", ["IZ", "ZI", "ZZ"])),
    "pauli_channel": (3, lambda *odds: pauli_channel("Pauli noise", list(zip("XYZ", odds, strict=True)))),
    "amplitude_damping": (1, _damping),
    "generalized_amplitude_damping": (2, _damping),
    "phase_damping": (1, _phase_damping),
}
