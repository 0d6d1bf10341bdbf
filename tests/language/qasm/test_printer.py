import random

import pytest

from qdebug.language.program import expressions as e
from qdebug.language.program.expressions import PRECEDENCE
from qdebug.language.qasm.frontend import parse_expression, parse_statement
from tests.support.qasm_trees import ASSERTING, TOUR, format_expression, format_statement, read, shape


@pytest.mark.parametrize("text", [TOUR, ASSERTING], ids=["tour", "assertions"])
def test_printed_programs_read_back_the_same(text):
    program = read(text).program
    lines = [format_statement(statement) for statement in program.statements]
    again = read("\n".join(["OPENQASM 3;", *lines]))
    assert again.diagnostics == []
    assert shape(again.program.statements) == shape(program.statements)


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "2", "0.50", "b[1:2]", "f(a, 1)", "1im", "int[8](a)[0]", "3dt", "true"])
    if rng.random() < 0.2:
        return f"{rng.choice('-!~')}({random_expression(rng, depth - 1)})"
    operator = rng.choice([each for each in PRECEDENCE if each != e.REAL_DIVISION])
    return f"({random_expression(rng, depth - 1)}) {operator} ({random_expression(rng, rng.randrange(depth))})"


def test_brackets_keep_the_meaning():
    rng = random.Random(3)
    for _ in range(400):
        tree = parse_expression(random_expression(rng, 4), 3)
        assert shape(parse_expression(format_expression(tree), 3)) == shape(tree)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("qreg q[2];", "qubit[2] q;"),
        ("creg c[2];", "bit[2] c;"),
        ("measure q -> c;", "c = measure q;"),
        ("rx(pi/2 + a^2) q;", "rx(pi/2 + a**2) q;"),
        ("if (c == 1) x q;", "if (c == 1) {\n  x q;\n}"),
        ("assert-eq q { 0.500|0> - 1/2|1> }", "assert-eq q { 0.500|0> - 1/2|1> }"),
    ],
)
def test_version_2_is_printed_as_version_3(old, new):
    assert format_statement(parse_statement(old, 2)) == new


def test_division_keeps_its_meaning_between_versions():
    assert format_expression(parse_expression("1/2", 2)) == "1*1.0/2"


def test_literals_that_were_not_parsed():
    span = parse_expression("7", 3).span
    power = e.Binary(span, "**", e.Literal(span, -0.5), e.Literal(span, 1 + 2j))
    assert format_expression(power) == "(-0.5)**(1.0 + 2.0im)"
