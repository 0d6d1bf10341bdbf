import random

import pytest

import qdebug
from qdebug.runtime.explorer import Explorer
from qdebug.runtime.options import Options
from qdebug.runtime.path_errors import errors_on_any_path
from tests.support.programs import V3

WIDE = V3 + "qubit[40] q; bit[40] c; qubit z; h z; h q; for int k in [0:38] { cz q[k], q[k + 1]; } c = measure q;"


def codes(text, **options):
    result = qdebug.check(text, **options)
    return result.exit_code, [error.code for error in result.errors]


@pytest.mark.parametrize(
    "fault",
    [
        "int k = 1 / int(c[7]);",
        "if (c[3] && c[30]) { int n = 0; n = 1 / n; }",
        "int n = 0; for int k in [0:5] { if (c[k]) n += 1; } array[int, 6] a; a[n] = 1;",
        "def f(bit b) -> int { if (b) { return 1; } } int n = f(c[0]);",
        "def g(int n) -> float { return sqrt(n); } float r = g(1 - 2 * int(c[9]));",
        "int n = 39; if (c[1]) n = 40; if (c[2]) x q[n];",
    ],
)
@pytest.mark.parametrize("order", ["{} assert-sup z;", "assert-sup z; {}"], ids=["before", "after"])
def test_an_error_on_some_path_is_found_at_any_width_and_with_any_seed(fault, order):
    assert [codes(WIDE + order.format(fault), seed=seed)[0] for seed in range(3)] == [2] * 3


@pytest.mark.parametrize(
    "harmless",
    [
        "for int k in [0:39] { if (c[k]) { for int j in [k:39] { p(pi / 2**(j - k)) q[j]; } } }",
        "int n = 0; for int k in [0:39] { if (c[k]) n += 1; } if (n > 20) x q[0];",
        "for int k in [0:39] { while (true) { h q[k]; if (measure q[k]) break; } }",
        "float r = sqrt(popcount(c)) + floor(uint[40](c) ** 2 / 3.0) + mod(uint[40](c), 7);",
        "def fix(qubit a, bit b) { if (b) x a; } for int k in [0:39] { fix(q[k], c[k]); }",
    ],
)
def test_feed_forward_that_cannot_go_wrong_needs_no_paths(harmless):
    assert codes(WIDE + "assert-sup z;" + harmless, limits=qdebug.Limits(max_paths=4)) == (0, [])


def test_an_error_that_only_impossible_outcomes_lead_to_is_none():
    text = V3 + "qubit[2] q; qubit z; h z; assert-sup z; h q[0]; cx q[0], q[1]; bit[2] c = measure q;"
    assert codes(text + "int k = 1 / (1 + int(c[0]) - int(c[1]));") == (0, [])


def test_an_error_that_cannot_be_settled_is_undecided():
    result = qdebug.check(WIDE + "assert-sup z; int k = 1 / popcount(c);", limits=qdebug.Limits(max_paths=8))
    assert result.exit_code == 3
    assert "cannot tell whether" in result.errors[0].message


def random_statement(rng, depth=0, in_loop=False):
    def bit():
        return f"c[{rng.randrange(3)}]"

    def block(in_loop=in_loop):
        return "{" + " ".join(random_statement(rng, depth + 1, in_loop) for _ in range(rng.randint(1, 2))) + "}"

    a, b = rng.choice("nm"), rng.choice("nm")
    simple = [
        f"{a} += 1;",
        f"{a} = {b} + int({bit()});",
        f"{a} = f({bit()}, {b});",
        f"x q[{a}];",
        f"r = 1.0 / ({a} - 2);",
        f"h q[1]; {bit()} = measure q[1];",
        f"ry({a}) q[{rng.randrange(3)}];",
        "break;" if in_loop else "z q[0];",
        "continue;" if in_loop else "x q[2];",
    ]
    if depth == 2 or rng.random() < 0.55:
        return rng.choice(simple)
    kind = rng.randrange(4)
    if kind == 0:
        return f"for int k{depth} in [0:1] {block(True)}"
    condition = rng.choice([bit(), f"{a} == 1", f"{bit()} && 4 / ({a} - 1) > 0", "measure q[2]"])
    return f"if ({condition}) {{ end; }}" if kind == 1 and depth else f"if ({condition}) {block()} else {block()}"


def test_the_search_agrees_with_running_every_path():
    start = V3 + (
        "qubit[3] q; int n; int m; float r; def f(bit b, int v) -> int { if (b) { return v; } return 0; }"
        "h q[0]; h q[2]; cx q[0], q[1]; bit[3] c = measure q;"
    )
    rng, seen = random.Random(1), set()
    for _ in range(60):
        text = start + "\n".join(random_statement(rng) for _ in range(4))
        program = qdebug.load(text)
        everything = Explorer(program, Options())
        everything.explore()
        seen.add(bool(everything.errors))
        assert bool(errors_on_any_path(program, Options())) == bool(everything.errors), text
    assert seen == {False, True}
