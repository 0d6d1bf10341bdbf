"""What follows the qubits of an `assert-op`."""

from __future__ import annotations

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import all_statements
from qdebug.language.qasm.parser.cursor import Cursor
from qdebug.language.qasm.parser.expressions import ExpressionParser

_ASSIGNING = frozenset({"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "**="})


def read_contract(parser: ExpressionParser, node: s.Assertion) -> None:
    """The `where` may also stand before the blocks."""
    cursor = parser.cursor
    start = cursor.start
    where = _where(parser)
    body = _block(parser, "`,` or the gates to check, in braces")
    if not cursor.accept("=="):
        raise cursor.unexpected("`==` and what the gates should do, in braces")
    version = cursor.version
    # Version 2 has no assignments, and its `^` and `/` are for angles.
    cursor.version = 3 if _assigns(cursor) else version
    try:
        specification = _block(parser, "what the gates should do, in braces")
    finally:
        cursor.version = version
    is_circuit = any(map(_acts_on_qubits, all_statements(specification.body)))
    node.contract = s.ContractBlocks(cursor.since(start), body, specification, is_circuit, where)


def read_where(parser: ExpressionParser, node: s.Assertion) -> None:
    cursor, blocks = parser.cursor, node.contract
    # On a line of its own, this may be a variable of the program.
    if blocks and blocks.where is None and not (cursor.on_new_line() and "where" in cursor.declared):
        blocks.where = _where(parser)
        blocks.span = cursor.since(blocks.span.start)


def _where(parser: ExpressionParser) -> e.Expression | None:
    if not parser.cursor.accept("where"):
        return None
    parser.in_logic = True
    try:
        return parser.expression()
    finally:
        parser.in_logic = False


def _block(parser: ExpressionParser, expected: str) -> s.Block:
    start = parser.cursor.start
    if parser.cursor.word != "{":
        raise parser.cursor.unexpected(expected)
    body = parser.block()
    return s.Block(parser.cursor.since(start), body)


def _assigns(cursor: Cursor) -> bool:
    """Whether the block that opens here holds an assignment."""
    depth = 1
    for _, word in cursor.upcoming():
        depth += (word == "{") - (word == "}")
        if word in _ASSIGNING or not depth:
            return depth > 0
    return False


def _acts_on_qubits(statement: s.Statement) -> bool:
    if isinstance(statement, s.GateCall):
        return bool(statement.operands)
    return isinstance(statement, s.ExpressionStatement) and isinstance(statement.value, e.Call)
