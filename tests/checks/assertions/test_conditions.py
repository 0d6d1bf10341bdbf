"""`assert-that` and `assert-counts` in OpenQASM."""

import math

import pytest

import qdebug
from qdebug.language.qasm.frontend import parse_statement
from qdebug.report.checks.check_json import hit_json
from tests.support.qasm_trees import format_statement

HEAD = 'OPENQASM 3.0; include "stdgates.inc";\n'
BELL = "qubit[2] q; bit[2] c; h q[0]; cx q[0], q[1];\n"


def hits(text, **options):
    result = qdebug.check(HEAD + text, **options)
    assert result.errors == []
    return result.assertions


def verdicts(text, **options):
    return [hit.verdict for hit in hits(text, **options)]


def ghz(width):
    return f"qubit[{width}] q; h q[0]; for int i in [1:{width - 1}] cx q[i - 1], q[i];\n"


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("prob(q == 0) == 0.5", True),
        ("prob(q == 0) >= 1/2 && prob(q == 0) <= 0.5", True),
        ("prob(q == 0) > 0.5", False),
        ("prob(q == 0) < 0.5", False),
        ("prob(q == 0) != 0.5", False),
        ("prob(q == 1) > 0", False),
        ("prob(q == 0) == prob(q == 3)", True),
        ("prob(q == 0) == 0.5 + 1e-10", False),
        ("prob(q == 0) ~= 0.5 + 1e-10", True),
        ("prob(q == 0) ~= 0.5 + 1e-8", False),
        ("prob(q == 0) ~= 0.51 atol=0.01", True),
        ("1e9 * prob(q == 0) == 5e8", True),
        ("floor(2 * prob(q == 0)) == 0", False),
        ("sqrt(prob(q == 1)) == 0", True),
        ('prob(q) == 0.5 && prob(q[0]) == 0.5 && prob(q, "01") == 0 && prob(q[1], q[0], 3) == 0.5', True),
        ("expval(X(q)) == 1 && expval(Y(q)) == -1 && expval(Z(q[0])) == 0", True),
        ("expval(Z(q[0])) > 0 || expval(Z(q[0])) < 0", False),
        ("expval((Z(q[0]) + Z(q[1]))**2 / 4 - 1/2) == 0.5", True),
        ("expval(1im * X(q[0]) * Y(q[0]) * Z(q[1])) == -1", True),
        ("negativity(q[0], q[1]) == 0.5", True),
        ("0.1 + 0.2 ~= 0.3 && 7 / 2 == 3", True),
    ],
)
def test_rounding_never_decides(condition, holds):
    wobble = "for int i in [1:20] { ry(0.3) q[0]; rz(0.7) q[1]; } ry(-6) q[0]; rz(-14) q[1];\n"
    assert verdicts(f"{BELL}{wobble}assert-that {condition};") == ["pass" if holds else "fail"]


@pytest.mark.parametrize(
    ("test", "probability"),
    [
        ("(int[3](3) ^ q) == -4", 1),
        ("(int[3](3) ^ q) == 4", 0),
        ("(int[3](3) ^ q) < 3", 1),
        ("(int[3](2) ^ q) % 2 == 1", 0),
        ("(q ^ int[3](3)) == 4", 1),
        ("(uint[3](3) ^ q) == 4", 1),
    ],
)
def test_an_xor_of_qubits_has_the_type_that_one_of_bits_has(test, probability):
    of_qubits = f"qubit[3] q; x q; assert-that prob({test}) == {probability};"
    of_bits = f"bit[3] c = measure q; assert-that int({test.replace('q', 'c')}) == {probability};"
    assert verdicts(of_qubits + of_bits) == ["pass", "pass"]


@pytest.mark.parametrize("mask", ["int[32]", "int[60]", "int[64]"])
def test_an_xor_that_cannot_be_negative_suits_any_width(mask):
    assert verdicts(f"qubit[60] q; h q; {mask} mask = 5; assert-that prob((q ^ mask) < 2**59) ~= 0.5;") == ["pass"]


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("(four || zero) == 4", False),
        ("(four || zero) == 1", True),
        ("(four || prob(q) > 0) + 0 == 1", True),
        ("~(zero && prob(q) > 0) == 1", True),
        ("prob(q == 0) * (four || zero) == 0.5", True),
        ("prob(q == (four || zero) - 1) == 0.5", True),
    ],
)
def test_a_condition_that_stops_early_is_true_or_false(condition, holds):
    text = f"{BELL}int four = 4; int zero = 0; assert-that {condition};"
    assert verdicts(text) == ["pass" if holds else "fail"]


def test_a_small_probability_is_not_noise():
    assert verdicts("qubit q; ry(2e-8) q; assert-that prob(q) > 0; assert-that prob(q) == 0;") == ["pass", "fail"]


def test_negativity_is_of_just_those_two_parts():
    assert verdicts(ghz(3) + "assert-that negativity(q[0], q[1]) > 0; assert-that negativity(q[0], q[1:2]) > 0;") == [
        "fail",
        "pass",
    ]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("assert-that prob(q == 0);", "this is a number"),
        ("assert-that q == 0;", "is quantum"),
        ("assert-that c = 1;", "did you mean `==`"),
        ("assert-that 0.4 < prob(q) < 2;", "do not chain"),
        ("assert-that prob(q) ~= 1/2^3;", "binds less tightly"),
        ("assert-that prob(c == 1) > 0;", "`prob` takes"),
        ("assert-that prob(q == 11) < 0.1;", "11 is no outcome of 2 qubits"),
        ('assert-that prob(q == "011") < 0.1;', "no outcome of 2 qubits"),
        ("assert-that expval(X(q[0]) * Y(q[0])) ~= 0;", "not Hermitian"),
        ("assert-that expval(sin(Z(q))) ~= 0;", "can only be added"),
        ("assert-that expval(1) ~= 1;", "`expval` takes"),
        ("assert-that expval(z(q)) ~= 1;", "did you mean `Z`"),
        ("assert-that Z(q) == 1;", "only inside `expval"),
        ("assert-that negativity(q, q[0]) > 0;", "used twice"),
        ("assert-that prob(q) > 0.4 atol=0.1;", "only to `~=`"),
        ("assert-that prob(q) ~= 0.4 atol=-1;", "cannot be negative"),
        ("assert-that measure q[0];", "cannot measure"),
        ("def prob(qubit a) -> float { return 1; } assert-that prob(q[0]) > 0;", "cannot call a subroutine"),
        ("if (c ~= 1) x q;", "only in an `assert-that`"),
        ('assert-counts c { "0": 1 }', "has 1 bit"),
        ('assert-counts c { "00": 0.5, "00": 0.5 }', "listed twice"),
        ('assert-counts c { "00": 0.5 }', "add up to 0.5"),
        ('assert-counts c { "00": 500, "11": 500 }', "between 0 and 1"),
        ("assert-counts c { 00: 1 }", "in quotes"),
        ('assert-counts c[0], q[0] { "00": 1 }', "either bits or qubits"),
        ('assert-counts c + 1 { "00": 1 }', "is neither"),
    ],
)
def test_a_claim_that_means_nothing_is_an_error(statement, message):
    try:
        found = qdebug.check(HEAD + BELL + statement).errors[0]
    except qdebug.InputError as error:
        found = error.diagnostics[0]
    assert message in found.message
    assert found.line == 3


def test_a_programs_own_names_win():
    text = "qubit X; float prob = 0.5; int atol = 1; h X; assert-that expval(X(X)) == 2 * prob\natol = 2;"
    assert verdicts(text) == ["pass"]


def test_version_2_in_comments():
    text = """OPENQASM 2.0; include "qelib1.inc"; qreg q[2]; creg c[2]; h q[0]; cx q[0], q[1];
    //% assert-that expval(Z(q[0]) * Z(q[1]) +
    //%    X(q)) ~= 2 && prob(q[0] ^ q[1]) == 0 && prob(q) ~= 2^-1
    measure q -> c;
    //% assert-that (c[0] ^ c[1]) == 0
    //% assert-counts c { "00": 1/2,
    //%    "11": 1/2 } atol=1e-6
    """
    assert [hit.verdict for hit in qdebug.check(text).assertions] == ["pass"] * 3


@pytest.mark.parametrize(
    "text",
    [
        "assert-that prob(q == 5) ~= 0.9 atol=1e-3;",
        "assert-that a == b;",
        'assert-counts a, b { "0 1": 0.5, "1 0": 0.5 }',
        'assert-counts a { "0": 1 } atol=0.1;',
    ],
)
def test_printing_gives_the_text_back(text):
    assert format_statement(parse_statement(text, 3)) == text


def test_wide_stabilizers_and_simple_predicates():
    claims = (
        "expval(X(q)) == 1",
        "expval(Z(q[0]) * Z(q[299]) + Y(q[0:1]) * X(q[2:299])) == 0",
        "prob(q == 0) == 0.5",
        "prob(popcount(q) == 300) == 0.5",
        "negativity(q[0], q[299]) == 0 && negativity(q[0:99], q[100:299]) == 0.5",
    )
    assert verdicts(ghz(300) + "".join(f"assert-that {each};" for each in claims)) == ["pass"] * 5
    pairs = "qubit[100] a; qubit[100] b; h a; cx a, b;"
    claims = ("prob(a == b) == 1", "prob(a < 2**98) == 1/4", "prob(popcount(a) % 2 == 0) == 1/2")
    assert verdicts(pairs + "".join(f"assert-that {each};" for each in claims)) == ["pass"] * 3
    (hit,) = hits(pairs + "assert-that prob(a % 3 == 0) > 0.3;")
    assert hit.verdict == "undecided"
    assert "outcomes of 100 qubits" in hit.message


def test_a_long_string_on_a_sparse_state():
    (hit,) = hits(ghz(80) + "t q[0]; assert-that expval(X(q)) > 0;")
    assert hit.value == pytest.approx(math.sqrt(0.5))


def test_each_term_of_a_wide_sum_has_its_own_cone():
    layers = "for int i in [0:2:78] cz q[i], q[i + 1]; for int i in [1:2:77] cz q[i], q[i + 1];"
    total = " + ".join(f"X(q[{k}])" for k in range(1, 79))
    (hit,) = hits(f"qubit[80] q; ry(1) q; {layers} assert-that expval({total}) > 0;", engine="dense")
    assert hit.value == pytest.approx(78 * math.sin(1) * math.cos(1) ** 2)


def test_a_conserved_count_with_too_many_outcomes_to_list():
    pairs = "qubit[48] q; for int i in [0:2:46] { ry(1) q[i]; cx q[i], q[i + 1]; x q[i]; }"
    claims = "assert-that prob(popcount(q) == 24) ~= 1; assert-that prob(popcount(q) == 23) > 0;"
    text = pairs + claims + "h q[0]; assert-that prob(popcount(q) == 24) ~= 1;"
    assert verdicts(text, limits=qdebug.Limits(max_outcomes=1000)) == ["pass", "fail", "undecided"]


def test_under_a_control_it_speaks_of_that_part():
    text = "gate flip a { x a; assert-that prob(a) == 1; } qubit[2] q; h q[0]; ctrl @ flip q[0], q[1];"
    assert verdicts(text) == ["pass"]


def test_a_broken_symmetry_names_the_outcomes_and_the_line():
    (hit,) = hits(
        """gate hop(t) a, b { cx a, b; cry(t) b, a; cx a, b; }
        qubit[3] q; x q[0];
        hop(1) q[0], q[1];
        cx q[1], q[2];
        hop(1) q[0], q[2];
        assert-that prob(popcount(q) == 1) ~= 1;"""
    )
    assert hit.value == pytest.approx(math.cos(0.5) ** 2)
    assert hit.notes[0] == "it holds before line 5, and no longer holds after it"
    assert hit.notes[1].endswith("break the condition: 110 (0.177) and 011 (0.0528)")
    assert (hit_json(hit)["kind"], hit_json(hit)["value"]) == ("that", hit.value)


def test_a_breaking_statement_that_shares_its_line_is_quoted():
    (hit,) = hits("qubit[2] q;\nx q[0]; h q[1];\nassert-that prob(q == 1) >= 0.9;")
    assert hit.notes[0].startswith("it holds before `h q[1]` at line")


def test_an_expectation_names_the_terms_that_moved_it():
    (hit,) = hits(BELL + "z q[0];\nassert-that expval(2 * X(q) + Z(q)) ~= 3;")
    assert (hit.value, hit.notes[1:]) == (-1, ["X(q[0])*X(q[1]) went from 1 to -1, which moved it by -4"])


def test_a_classical_failure_gives_the_values_and_the_odds():
    (hit,) = hits("qubit q; bit a; bit b; h q; a = measure q; h q; b = measure q; assert-that a == b;")
    assert (hit.verdict, hit.failure_probability) == ("fail", pytest.approx(0.5))
    assert hit.message in ("`a` is 0, but should be `b`, which is 1", "`a` is 1, but should be `b`, which is 0")
    assert [hit.value for hit in hits("int n = 4; assert-that n > 3; assert-that n + 1 == 3;")] == [4, 5]


def test_a_probability_after_the_measurement_says_so():
    (hit,) = hits(BELL + "c = measure q;\nassert-that prob(q == 0) ~= 0.5;")
    assert "was measured (line 3)" in hit.notes[-1]


@pytest.mark.parametrize(
    ("registers", "table", "slip"),
    [
        ("c", '"1100": 1', "with the bits reversed"),
        ("c", '"0101": 1', "with c[1] and c[2] exchanged"),
        ("spare, c", '"0011": 1', "without the unwritten spare"),
        ("c[0:1], c[3], c[2]", '"0 0 11": 1', None),
    ],
)
def test_counts_name_the_slip(registers, table, slip):
    (hit,) = hits(
        f"qubit[4] q; bit[2] spare; bit[4] c; x q[0:1]; c = measure q; assert-counts {registers} {{ {table} }}"
    )
    assert hit.verdict == ("fail" if slip else "pass")
    assert not slip or f"these would match {slip}" in hit.notes


def test_counts_are_over_the_runs_that_get_there():
    text = (
        'c[0] = measure q[0]; if (c[0]) { h q[1]; c[1] = measure q[1]; assert-counts c { "01": 0.5, "11": 0.5 } }'
        'assert-counts c { "00": 0.5, "01": 0.25, "11": 0.25 } assert-counts c[1] ++ c[1] { "00": 0.75, "11": 0.25 }'
    )
    assert verdicts(BELL + text) == ["pass"] * 3


def test_counts_after_a_loop_that_repeats_until_success():
    loop = "qubit[2] q; bit ok; bit b; while (!ok) { reset q; h q[0]; cry(1) q[0], q[1]; ok = measure q[0]; }"
    claim = 'b = measure q[1]; assert-counts b {{ "0": cos({0})**2, "1": sin({0})**2 }}'
    assert verdicts(loop + claim.format(0.5)) + verdicts(loop + claim.format(0.501)) == ["pass", "fail"]


def test_counts_of_sampled_paths_are_undecided():
    text = "qubit[6] q; bit[6] c; h q; c = measure q; qubit r; bit b; rx(c * 0.1) r; b = measure r;"
    (hit,) = hits(text + 'assert-counts b { "0": 1 }', limits=qdebug.Limits(max_paths=4))
    assert hit.verdict == "undecided"


def test_wide_counts_make_no_paths():
    table = f'"{"0" * 200}": 0.5, "{"1" * 200}": 0.5'
    result = qdebug.check(HEAD + ghz(200) + f"bit[200] c = measure q; assert-counts c {{ {table} }}")
    assert (result.ok, result.paths) == (True, 1)


def test_one_outcome_among_very_many_is_no_noise():
    claims = ("prob(q == 0) > 0", "prob(q == 0) == 2.0**-100", "prob(q == 0) == 2.0**-101", "prob(q == 0) == 0")
    text = "qubit[100] q; h q;" + "".join(f"assert-that {each};" for each in claims)
    assert verdicts(text) == ["pass", "pass", "fail", "fail"]


def test_counts_fail_though_the_outcomes_are_too_many_to_list():
    (hit,) = hits(
        f'qubit[40] q; h q; cz q[0:19], q[20:39]; bit[40] c = measure q; assert-counts c {{ "{"0" * 40}": 1 }}',
        limits=qdebug.Limits(max_outcomes=1000),
    )
    assert hit.verdict == "fail"


def test_counts_of_many_rounds_with_feedback():
    rounds = "for int i in [0:11] { reset a; h a; cx a, q[0]; m = measure a; if (m) x q[1]; }"
    text = f"qubit[2] q; qubit a; bit m; bit[2] c; {rounds} c = measure q;"
    claims = 'assert-counts c { "00": 0.5, "11": 0.5 } assert-counts c, m { "000": 0.5, "111": 0.5 }'
    assert verdicts(text + claims + "assert-that c[0] == c[1];") == ["pass", "fail", "pass"]


def test_the_debugger_asks_the_same_questions():
    session = qdebug.Session(
        HEAD
        + BELL
        + 'c = measure q;\nassert-counts c { "00": 0.5, "11": 0.5 }\nassert-counts c { "00": 0.4, "11": 0.6 }'
    )
    session.add_breakpoint(qdebug.LineBreakpoint(3, condition="expval(X(q)) ~= 1"))
    assert session.resume().reason == "breakpoint"
    asked = ("prob(q[0] == q[1])", 'prob(q, "11")', "expval(Y(q) + 1/2)", "negativity(q[0], q[1])", "prob(q) > 0.5")
    assert [session.evaluate(each).value for each in asked] == [1, 0.5, -0.5, 0.5, False]
    stop = session.resume()
    assert (stop.span.line, stop.hit.message) == (5, '"00" has probability 0.5, but should have 0.4')
    assert session.evaluate('assert-counts c[1] { "0": 0.5, "1": 0.5 }').value == "pass"
