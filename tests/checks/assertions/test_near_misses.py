import pytest

import qdebug
from tests.support.programs import V3, first_error, verdicts

QASM = V3 + "qubit[2] q; h q;\n{}\nassert-sup q;\n"
QUIL = "H 0\n{}\nH 1\nPRAGMA ASSERT-SUP 0\n"


@pytest.fixture
def quil(tmp_path):
    def written(line):
        (tmp_path / "a.quil").write_text(QUIL.format(line), encoding="utf-8")
        return tmp_path / "a.quil"

    return written


@pytest.mark.parametrize(
    "line",
    [
        "// % assert-ent q;",
        "//%% assert-ent q;",
        "///% assert-ent q;",
        "//%: assert-ent q;",
        "//\uff05 assert-ent q;",
        "//\u200b% assert-ent q;",
        "//%\u200b assert-ent q;",
        "//% as\u00adsert-ent q;",
        "//% assertEnt q;",
        "// % ASSERT_ENT q;",
        "// % assert ent q;",
        "//%% asert-entangled q;",
        "//# assert-ent q;",
        "/*% assert-ent q; */",
        "pragma assert-ent q;",
        "#pragma qdebug ASSERT_ENT q;",
        "@assert_ent q;",
    ],
)
def test_openqasm_that_is_nearly_an_assertion_shows_the_spelling(line):
    error = first_error(QASM.format(line))
    assert (error.code, error.line, error.replacement) == ("unknown-assertion", 2, "//% assert-ent q;")
    assert "`//% assert-ent q;`" in error.message


@pytest.mark.parametrize(
    "line",
    [
        "// assert-ent q;",
        "// //% assert-ent q;",
        "////% assert-ent q;",
        "// we assert equality below, with 99% fidelity",
        "//%% assert the state here",
        "//%% assertions follow",
        "// % assert entanglement of the two qubits",
        "//% asserts nothing",
        "//# assert-ent is used in the next file",
        "// % insert entanglement",
        "pragma assertions off",
    ],
)
def test_prose_and_assertions_that_are_commented_out_stay_comments(line):
    assert verdicts(QASM.format(line)) == ["pass"]


@pytest.mark.parametrize(
    ("line", "spelling"),
    [
        ("PRAGMA ASSERT_ENT 0 1", "PRAGMA ASSERT-ENT 0 1"),
        ("PRAGMA ASSERTENT 0 1", "PRAGMA ASSERT-ENT 0 1"),
        ("PRAGMA ASSERT ENT 0 1", "PRAGMA ASSERT-ENT 0 1"),
        ('PRAGMA ASSERT_EQ 0 "{|0>}"', 'PRAGMA ASSERT-EQ 0 "{|0>}"'),
        ("PRAGMA \u200bASSERT-ENT 0 1", "PRAGMA ASSERT-ENT 0 1"),
        ("# assert_ent 0, 1", "# assert-ent 0, 1"),
        ("# assert ent 0 1", "# assert-ent 0 1"),
        ("#\u200b assert-ent 0, 1", "# assert-ent 0, 1"),
        ("# assert\u2011ent 0, 1", "# assert-ent 0, 1"),
        ("X 0 # assert-equal 0 { |1> }", "# assert-eq 0 { |1> }"),
    ],
)
def test_quil_that_is_nearly_an_assertion_shows_the_spelling(quil, line, spelling):
    error = first_error(quil(line))
    assert (error.line, error.replacement) == (2, spelling)


@pytest.mark.parametrize(
    "line",
    [
        "# assert-based testing",
        "# assert that 0 and 1 agree",
        "# # assert-ent 0, 1",
        "## assert-ent 0, 1",
        "PRAGMA INITIAL_REWIRING",
    ],
)
def test_prose_in_quil_stays_a_comment(quil, line):
    assert verdicts(quil(line)) == ["pass"]


def test_each_mistyped_line_is_reported(quil):
    for program in (
        QASM.format("// % assert-ent q;\n//%% assert-sup q;"),
        quil("PRAGMA ASSERT_ENT 0 1\n# assert_sup 0"),
    ):
        with pytest.raises(qdebug.InputError) as raised:
            qdebug.load(program)
        assert [error.line for error in raised.value.diagnostics] == [2, 3]


@pytest.mark.parametrize("line", ["#pragma assert-that 1 == 2", "@assert_that 1 == 2", "//# assert-that 1 == 2"])
def test_a_condition_that_is_nearly_an_assertion_shows_the_spelling(line):
    assert first_error(QASM.format(line)).replacement == "//% assert-that 1 == 2"


def test_a_condition_in_quil_that_is_nearly_an_assertion_shows_the_spelling(quil):
    assert first_error(quil("# assert_that prob(q[0] == 1) > 0.9")).replacement == "# assert-that prob(q[0] == 1) > 0.9"


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("assert-that prob(q[0]) ~= 0.51", "atol=0.1", "pass"),
        ("assert-that prob(q[0]) > 0.4", "* 2", "fail"),
        ("assert-that 1", "< 0", "fail"),
        ("assert-that 1 <", "0", "fail"),
        ("assert-ent q[0], q[1]", ", q[2]", "fail"),
        ("assert-ent q[0], q[1]", "--- the end ---", "pass"),
    ],
)
def test_the_next_line_of_a_comment_is_read_as_it_would_be_in_code(first, second, verdict):
    assert verdicts(V3 + f"qubit[3] q; h q[0]; cx q[0], q[1];\n//% {first}\n//% {second}\n") == [verdict]


@pytest.mark.parametrize("between", ["// why", "// //% && 2 == 2", "/* why\n*/", "\n  // one\n\n  // two"])
def test_other_comments_do_not_cut_an_assertion_short(between):
    assert verdicts(V3 + f"//% assert-that 1 == 1\n{between}\n//% && 1 == 2\n") == ["fail"]


def test_the_rest_of_an_assertion_that_is_switched_off_joins_no_other():
    assert verdicts(V3 + "//% assert-that 1 == 1\n// //% assert-that 2 == 2\n//% && 1 == 2\n") == ["pass"]


@pytest.mark.parametrize("rest", ["== 3", "!= 1", "> 3", "<= 0"])
def test_a_comparison_after_the_end_of_an_assertion_is_an_error(rest):
    assert first_error(V3 + f"//% assert-that 1;\n//% {rest}\n").code == "unknown-assertion"


@pytest.mark.parametrize("word", ["and", "or"])
def test_a_clause_joined_as_in_python_is_not_skipped(word):
    assert first_error(V3 + f"//% assert-that 1 == 1\n//% {word} 1 == 2\n").code == "unknown-assertion"
