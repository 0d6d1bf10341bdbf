"""Assertions, and the three ways to write an expected state."""

from __future__ import annotations

import re
from collections.abc import Callable

from qdebug.language.program.assertion_forms import ASSERTIONS, Part
from qdebug.language.program.conditions import (
    ABOUT,
    COMPARISONS,
    ORDERINGS,
    asks_state,
    divide_as_reals,
    use_real_division,
)
from qdebug.language.program.expressions import REAL_DIVISION, Binary, Expression, Literal, Unary
from qdebug.language.program.program import all_nodes
from qdebug.language.program.statements import Amplitudes, Assertion, Kets, OutcomeOdds, Preparation
from qdebug.language.qasm.findings import misspelt, quoted
from qdebug.language.qasm.lexer import ASSERTION_KINDS
from qdebug.language.qasm.parser.contracts import read_contract, read_where
from qdebug.language.qasm.parser.cursor import Cursor, ParseError
from qdebug.language.qasm.parser.expressions import ExpressionParser, Ket
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.prose import listed
from qdebug.language.source.text import Span

_Term = tuple[Expression | None, Ket]
_NEXT_PRAGMA = re.compile(r"\s*//%([^\r\n]*)")


def parse_assertion(parser: ExpressionParser) -> Assertion:
    cursor = parser.cursor
    start, word = cursor.start, cursor.word
    if word not in ASSERTIONS:
        raise ParseError(unknown_assertion(cursor.here()))
    cursor.advance()
    form = ASSERTIONS[word]
    node = Assertion(cursor.since(start), form.kind, (), in_comment=cursor.in_comment)
    for part in form.parts:
        _READERS[part](parser, node)
    ends_in_brace = cursor.text[cursor.previous_end - 1] == "}"
    is_last = cursor.word == "}" or (cursor.kind == "end" and not cursor.open_braces)
    if not (cursor.accept(";") or ends_in_brace or is_last or cursor.on_new_line()):
        with_state = listed([f"`{each.keyword}`" for each in ASSERTIONS.values() if Part.STATE in each.parts])
        expected = "`,` or `;`" if node.targets else "`;`"
        raise cursor.unexpected(expected, f"only {with_state} take a state" if cursor.word == "{" else None)
    node.span = cursor.since(start)
    return node


def _read_threshold(parser: ExpressionParser, node: Assertion) -> None:
    if not _at_threshold(parser.cursor):
        return
    parser.in_state = True
    node.threshold = parser.expression()
    parser.in_state = False
    if _has_ket(node.threshold):
        raise _invalid("the expected state goes in braces, after the qubits", node.threshold.span)
    parser.cursor.expect(",")


def _read_qubits(parser: ExpressionParser, node: Assertion) -> None:
    targets = [parser.reference()]
    while parser.cursor.accept(","):
        targets.append(parser.reference())
    node.targets = tuple(targets)


def _read_state(parser: ExpressionParser, node: Assertion) -> None:
    node.expected = _expected_state(parser)


def _read_condition(parser: ExpressionParser, node: Assertion) -> None:
    cursor = parser.cursor
    node.condition = parser.expression()
    if cursor.word == "=":
        raise ParseError(Diagnostic("syntax-error", "`=` assigns; did you mean `==`?", cursor.here(), replacement="=="))
    for each in all_nodes(node.condition):
        if isinstance(each, Binary):
            _refuse_misreading(each)
    if "/" in node.condition.span.text:
        use_real_division(node.condition)


def _refuse_misreading(node: Binary) -> None:
    """These would treat a truth value as a number, and so could pass whatever the state."""
    compared = [side for side in (node.left, node.right) if isinstance(side, Binary) and side.operator in COMPARISONS]
    if not compared:
        return
    other = node.right if compared[0] is node.left else node.left
    is_number = isinstance(other, (Literal, Unary)) and other.span.text.lstrip("-")[:1].isdigit()
    if node.operator in (*ORDERINGS, ABOUT):
        message, hint = "comparisons do not chain", "write `a < x && x < b`"
    elif node.operator in ("^", "&", "|") and len(compared) == 1 and (is_number or asks_state(compared[0])):
        message, hint = f"`{node.operator}` binds less tightly than a comparison", "add brackets; a power is `**`"
    else:
        return
    raise ParseError(
        Diagnostic("syntax-error", f"{message}: this takes a truth value for a number", node.span, help=hint)
    )


def _read_registers(parser: ExpressionParser, node: Assertion) -> None:
    if parser.cursor.word == "{":
        raise parser.cursor.unexpected("the bits to count")
    registers = [parser.expression()]
    while parser.cursor.accept(","):
        registers.append(parser.expression())
    node.registers = tuple(registers)


def _read_counts(parser: ExpressionParser, node: Assertion) -> None:
    cursor = parser.cursor

    def entry() -> OutcomeOdds:
        if cursor.kind != "string" or not re.fullmatch(r"[01_ ]*[01][01_ ]*", cursor.word[1:-1]):
            raise cursor.unexpected('an outcome as bits in quotes, such as "01"')
        start, key = cursor.start, " ".join(cursor.word[1:-1].replace("_", "").split())
        cursor.advance()
        cursor.expect(":")
        probability = _real_number(parser)
        return OutcomeOdds(cursor.since(start), key, probability)

    cursor.open_brace()
    if cursor.word == "}":
        raise cursor.unexpected('outcomes with their probabilities, such as `"00": 0.5, "11": 0.5`')
    node.counts = cursor.listed(entry, "}")
    cursor.close_brace()


def _read_tolerance(parser: ExpressionParser, node: Assertion) -> None:
    cursor = parser.cursor
    if cursor.word == "," and cursor.peek() == "atol":
        cursor.advance()
    # On a line of its own, this may be an assignment to the program's own `atol`.
    if cursor.word != "atol" or (cursor.on_new_line() and "atol" in cursor.declared):
        return
    start = cursor.start
    cursor.advance()
    cursor.expect("=")
    node.tolerance = _real_number(parser)
    if node.condition and not any(isinstance(n, Binary) and n.operator == ABOUT for n in all_nodes(node.condition)):
        message = "`atol` applies only to `~=`, which this condition does not use"
        raise ParseError(Diagnostic("syntax-error", message, cursor.since(start)))


def _real_number(parser: ExpressionParser) -> Expression:
    """One in which `1/2` is a half."""
    number = parser.expression()
    divide_as_reals(number)
    return number


_READERS: dict[Part, Callable[[ExpressionParser, Assertion], None]] = {
    Part.THRESHOLD: _read_threshold,
    Part.QUBITS: _read_qubits,
    Part.STATE: _read_state,
    Part.CONTRACT: read_contract,
    Part.WHERE: read_where,
    Part.CONDITION: _read_condition,
    Part.REGISTERS: _read_registers,
    Part.COUNTS: _read_counts,
    Part.TOLERANCE: _read_tolerance,
}


def unknown_assertion(first: Span) -> Diagnostic:
    written = re.compile(rf"\w+(?:[^\w\s]\w+| (?:{ASSERTION_KINDS})\b)?").match(first.source.text, first.start)
    span = Span(first.source, first.start, written.end() if written else first.end)
    message = f"{quoted(span.text)} is not an assertion"
    if odd := next((character for character in span.text if not character.isascii()), None):
        message += f" (it holds `{odd}`, U+{ord(odd):04X})"
    return misspelt("unknown-assertion", message, span, ASSERTIONS)


def _at_threshold(cursor: Cursor) -> bool:
    """A threshold that is a bare name reads as a target here; the checker moves it."""
    if cursor.kind != "name":
        return cursor.kind == "number" or cursor.word in ("(", "-", "+")
    return cursor.peek() == "(" or cursor.after_brackets()[1] in ("+", "-", "*", "/", "**", "^")


def _expected_state(parser: ExpressionParser) -> Amplitudes | Kets | Preparation:
    cursor = parser.cursor
    start = cursor.start
    if cursor.word != "{":
        raise cursor.unexpected("`,` or the expected state in braces")
    if _at_circuit(cursor):
        body = parser.block()
        return Preparation(cursor.since(start), body)
    cursor.open_brace()
    parser.in_state = True
    values = cursor.listed(parser.expression, "}")
    parser.in_state = False
    cursor.close_brace()
    span = cursor.since(start)
    if "|" not in span.text or not any(map(_has_ket, values)):
        return Amplitudes(span, values)
    if len(values) > 1:
        raise _invalid("kets are joined by `+` and `-`, not by commas", values[1].span)
    return Kets(span, tuple([(factor or Literal(ket.span, 1), ket.bits) for factor, ket in _terms(values[0])]))


def _at_circuit(cursor: Cursor) -> bool:
    """A statement starts with a word and goes on, after any brackets, in a way that no expression does."""
    tokens = cursor.upcoming()
    kind, word = next(tokens, ("end", ""))
    if kind != "name":
        return kind == "assertion" or word in ("{", "}")
    depth = 0
    for kind, word in tokens:
        depth += (word in ("(", "[")) - (word in (")", "]"))
        if word == ";" or (depth <= 0 and word not in (")", "]")):
            return kind in ("name", "physical", "string", "number") or word in ("@", ";", "{", "=")
    return False


def _has_ket(node: Expression) -> bool:
    return any(isinstance(inner, Ket) for inner in all_nodes(node))


def _terms(node: Expression) -> list[_Term]:
    """A sum of kets, multiplied out. A coefficient of None is 1."""
    steps = []
    while isinstance(node, Binary) and (node.operator in ("+", "-") or not _has_ket(node.right)):
        steps.append(node)
        node = node.left
    if not _has_ket(node):
        whole = next((step.left for step in reversed(steps) if step.operator in ("+", "-")), node)
        raise _invalid(f"{quoted(whole.span.text)} has no ket; put a sum that multiplies a ket in brackets", whole.span)
    terms = _product_terms(node)
    for step in reversed(steps):
        if step.operator == "+":
            terms += _terms(step.right)
        elif step.operator == "-":
            terms += _negated(_terms(step.right))
        elif step.operator in ("*", REAL_DIVISION):
            terms = [(Binary(step.span, step.operator, k or Literal(ket.span, 1), step.right), ket) for k, ket in terms]
        else:
            raise _not_linear(step)
    return terms


def _product_terms(node: Expression) -> list[_Term]:
    if isinstance(node, Ket):
        return [(None, node)]
    if isinstance(node, Unary) and node.operator == "-":
        return _negated(_terms(node.operand))
    if isinstance(node, Binary) and node.operator == "*" and not _has_ket(node.left):
        return [(Binary(node.span, "*", node.left, k) if k else node.left, ket) for k, ket in _terms(node.right)]
    raise _not_linear(node)


def _negated(terms: list[_Term]) -> list[_Term]:
    return [(Unary((k or ket).span, "-", k or Literal(ket.span, 1)), ket) for k, ket in terms]


def _not_linear(node: Expression) -> ParseError:
    return _invalid("kets can only be added, subtracted and scaled; write all the bits in one, as in `|01>`", node.span)


def _invalid(message: str, span: Span) -> ParseError:
    return ParseError(Diagnostic("invalid-state", message, span))


def comment_extent(comment: Span) -> Span:
    """A `//%` assertion with the `//%` lines that continue it: inside brackets, or at a comma or an operator."""
    text, end, line, depth = comment.source.text, comment.end, comment.text[3:], 0
    while following := _NEXT_PRAGMA.match(text, end):
        code = line.partition("//")[0].rstrip()
        depth += code.count("{") + code.count("(") - code.count("}") - code.count(")")
        line = following.group(1)
        is_open = depth > 0 or code.endswith((",", "+", "-", "*", "&&", "||", "==", "where"))
        if not is_open and not line.lstrip().startswith(("{", "+", "&&", "||", "~=", "==", "where ")):
            break
        end = following.end()
    return Span(comment.source, comment.start, end)
