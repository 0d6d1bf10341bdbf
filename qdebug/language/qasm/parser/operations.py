"""Gate calls, measurements, assignments and the other statements that hold no block."""

from __future__ import annotations

from qdebug.language.program.expressions import REAL_DIVISION, Call, Expression, Literal, Measure, Reference
from qdebug.language.program.statements import (
    Assignment,
    ExpressionStatement,
    GateCall,
    Idle,
    Jump,
    Modifier,
    Reset,
    Return,
    Statement,
)
from qdebug.language.program.values import Duration
from qdebug.language.qasm.assertions.near_misses import unknown_assertion
from qdebug.language.qasm.findings import ParseError, misspelt, syntax_error
from qdebug.language.qasm.lexer import ASSIGNMENTS, KEYWORDS, MODIFIERS, NUMBERED_MEASURE
from qdebug.language.qasm.parser.cursor import Cursor
from qdebug.language.qasm.parser.expressions import ExpressionParser
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.text import Span


class OperationParser:
    """Reads the statements that hold no block. Each method starts at its statement's first word."""

    def __init__(self, cursor: Cursor, expressions: ExpressionParser) -> None:
        self.cursor, self.expressions = cursor, expressions

    def named_statement(self) -> Statement:
        """One that starts with a name: a gate call, an assignment or an expression."""
        first = self.cursor.here()
        if self._is_numbered_measurement() or self._is_draft_call():
            return self.expression_statement()
        try:
            return self._named_statement()
        except ParseError as error:
            raise self._misspelt_keyword(first, error) or error from None

    def _is_numbered_measurement(self) -> bool:
        """Without an arrow, `measure_2 q;` could call a gate that is defined further on."""
        if not NUMBERED_MEASURE.fullmatch(self.cursor.word):
            return False
        return next((word for _, word in self.cursor.upcoming() if word in ("->", ";")), "") == "->"

    def _is_draft_call(self) -> bool:
        return self.cursor.word in self.cursor.draft_subroutines

    def _misspelt_keyword(self, first: Span, error: ParseError) -> ParseError | None:
        """`measur q -> c;` reads as a gate call up to the arrow, but the fault is in its first word."""
        from qdebug.language.gates.table import lookup

        name = first.text
        if (
            error.diagnostic.code != "syntax-error"
            or name in KEYWORDS
            or name in self.cursor.declared
            or self.cursor.findings.full
        ):
            return None
        if name == "assert":
            return ParseError(unknown_assertion(first))
        found = misspelt("syntax-error", f"`{name}` is not a keyword", first, KEYWORDS)
        return ParseError(found) if found.replacement and not lookup(name) else None

    def _named_statement(self) -> Statement:
        start, name, name_span = self.cursor.start, self.cursor.word, self.cursor.here()
        head = self.expressions.reference("a statement")
        if self.cursor.word in ASSIGNMENTS:
            return self._assignment(head)
        if head.subscripts:
            if not self.cursor.at_operand() or self.cursor.on_new_line():
                return self._expression_statement(head, start)
            self._check_duration(name_span, head.subscripts[0][0])
        arguments = self.expressions.arguments() if self.cursor.word == "(" else None
        if (
            self.cursor.word in ("@", "[")
            or self.cursor.at_operand()
            or name == "gphase"
            or (arguments is None and self.cursor.word in ";")
        ):
            return self._gate_call(start, name_span, arguments or ())
        left = head if arguments is None else Call(self.cursor.since(start), name, name_span, arguments)
        return self._expression_statement(left, start)

    def _check_duration(self, name_span: Span, duration: Expression | None) -> None:
        """A gate may be given a duration, which changes nothing. A plain number shows that something else was meant."""
        if isinstance(duration, Literal) and not isinstance(duration.value, Duration):
            raise syntax_error(f"`{name_span.text}` is not a type", name_span)

    def _gate_call(self, start: int, name_span: Span, arguments: tuple[Expression, ...]) -> GateCall:
        modifiers = []
        while self.cursor.word == "@":
            modifiers.append(self._modifier(name_span, arguments))
            self.cursor.advance()
            if self.cursor.kind != "name" or self.cursor.word in self.cursor.reserved:
                raise self.cursor.unexpected("a gate")
            name_span = self.cursor.here()
            self.cursor.advance()
            arguments = self.expressions.arguments() if self.cursor.word == "(" else ()
        name = name_span.text
        if name in MODIFIERS and name not in self.cursor.keywords_as_gates:
            raise self.cursor.unexpected(f"`@` after the modifier `{name}`")
        self._check_duration(name_span, self.expressions.size())
        operands = self._operands()
        call = GateCall(self._finish_operands(start), name, name_span, arguments, operands, tuple(modifiers))
        is_global_phase = name == "gphase" and name not in self.cursor.declared
        if is_global_phase and all(modifier.kind in ("inv", "pow") for modifier in modifiers):
            call.operands, call.bystanders = (), operands
        return call

    def _modifier(self, name_span: Span, arguments: tuple[Expression, ...]) -> Modifier:
        kind, span = name_span.text, self.cursor.since(name_span.start)
        if kind not in MODIFIERS:
            raise ParseError(misspelt("syntax-error", f"`{kind}` is not a gate modifier", name_span, MODIFIERS))
        counts = {"inv": (0,), "pow": (1,)}.get(kind, (0, 1))
        if len(arguments) not in counts or (not arguments and span.text.endswith(")")):
            takes = {"inv": "no argument", "pow": "one argument, as in `pow(2) @`"}.get(
                kind, "one argument, or no brackets"
            )
            raise syntax_error(f"`{kind}` takes {takes}", span)
        return Modifier(span, kind, arguments[0] if arguments else None)  # type: ignore[arg-type]

    def _operands(self) -> tuple[Reference, ...]:
        operands = []
        if self.cursor.at_operand():
            operands.append(self.expressions.reference())
            while self.cursor.accept(",") and self.cursor.word != ";":
                operands.append(self.expressions.reference())
        elif self.cursor.word not in (";", "") and not self.cursor.on_new_line():
            raise self.cursor.unexpected("a qubit")
        return tuple(operands)

    def _finish_operands(self, start: int) -> Span:
        return self.cursor.finish(start, "`,` or `;`")

    def _assignment(self, target: Reference) -> Assignment:
        operator, self.expressions.in_logic = (
            self.cursor.word[:-1] or None,
            target.name in self.expressions.bit_registers,
        )
        if operator == "/" and self.cursor.version == 2 and not self.expressions.in_logic:
            operator = REAL_DIVISION
        self.cursor.advance()
        value = self.expressions.value()
        self.expressions.in_logic = False
        return Assignment(self.cursor.finish(target.span.start), target, value, operator)

    def expression_statement(self) -> Statement:
        start = self.cursor.start
        value = self.expressions.expression()
        if isinstance(value, Measure) and self.cursor.accept("->"):
            target = self.expressions.reference("the bits that take the result")
            return Assignment(self.cursor.finish(start), target, value)
        return ExpressionStatement(
            self.cursor.finish(start, "`->` or `;`" if isinstance(value, Measure) else "`;`"), value
        )

    def _expression_statement(self, left: Expression, start: int) -> Statement:
        if isinstance(left, Reference) and not left.subscripts:
            self._reject_lone_word(left)
        value = self.expressions.operations(self.expressions.subscripted(left, start), start)
        return ExpressionStatement(self.cursor.finish(start), value)

    def _reject_lone_word(self, word: Reference) -> None:
        """Says what was probably meant when neither an operand nor an operator follows a statement's first word."""
        if word.name == "assert" and self.cursor.word == "-":
            message = "an assertion's name is one word, such as `assert-eq`"
            raise ParseError(Diagnostic("unknown-assertion", message, word.span))
        if self.cursor.word == "++" and self.cursor.peek() == ";":
            message = "there is no increment operator; did you mean `+= 1`?"
            raise syntax_error(message, self.cursor.here(), replacement=" += 1")
        if self.cursor.kind in ("number", "string"):
            raise self.cursor.unexpected("a qubit", "parameters go in brackets, and qubits have names: `rx(0.5) q[0];`")

    def reset(self) -> Reset:
        start = self.cursor.start
        self.cursor.advance()
        if not self.cursor.at_operand():
            raise self.cursor.unexpected("a qubit")
        operands = self._operands()
        return Reset(self._finish_operands(start), operands)

    def idle(self) -> Idle:
        start, kind, duration = self.cursor.start, self.cursor.word, None
        self.cursor.advance()
        if kind == "delay":
            duration = self.expressions.parenthesised() if self.cursor.word == "(" else self.expressions.size()
            if duration is None:
                raise self.cursor.unexpected("a duration in square brackets")
        operands = self._operands()
        return Idle(self._finish_operands(start), kind, operands, duration)  # type: ignore[arg-type]

    def jump(self) -> Jump:
        start, kind = self.cursor.start, self.cursor.word
        self.cursor.advance()
        return Jump(self.cursor.finish(start), kind)  # type: ignore[arg-type]

    def return_statement(self) -> Return:
        start = self.cursor.start
        self.cursor.advance()
        value = None if self.cursor.word in (";", "}") else self.expressions.expression()
        return Return(self.cursor.finish(start), value)
