import random

import pytest

import qdebug
from qdebug.checks.testing.suite import EXPECTATIONS, SETTINGS, read_suite
from tests.support.suites import run_body, suite_text

BODY = "qubit[2] q; bit[2] m; m = measure q;"


def problems(*pragmas):
    return read_suite(qdebug.load(suite_text(BODY, *pragmas))).diagnostics


def test_every_example_in_a_hint_is_valid():
    assert problems(*SETTINGS.values(), *EXPECTATIONS.values(), "expect distribution kl < 1 // a remark") == []


@pytest.mark.parametrize(
    ("pragma", "at", "words"),
    [
        ("shot 5", "shot", "did you mean `shots`"),
        ("shots 0", "0", "from 1 to"),
        ("shots 1.5", "1.5", "a whole number"),
        ("backend nosy", "nosy", "did you mean `noisy`"),
        ('runtime_version "1.0; rm -rf x"', '"1.0; rm -rf x"', "not an exact version"),
        ("expect entrpy > 1", "entrpy", "did you mean `entropy`"),
        ("expect entropy = 1", "=", "a comparison"),
        ("expect entropy > 1 atol=0.1", "atol=", "goes with"),
        ("expect depth < 3 4", "4", "too many"),
        ("expect probability “00” > 0", "“", "straight quotes"),
        ('expect distribution ref {"00": 0.5, "11": 0.4}', "}", "add up to 0.9"),
        ('expect distribution ref {"00": 0.5, "1": 0.5}', '"1"', "differ in length"),
        ('expect observable "X0" > 0', '"X0"', "product of Z"),
        ("expect entangled [0] [0]", "]", "twice"),
        ("expect distribution kl < 1", "//% expect distribution kl < 1", "needs a reference"),
        ("expect output n == 1", "//% expect output n == 1", "no bit register `n`"),
    ],
)
def test_a_bad_pragma_is_marked_at_the_word(pragma, at, words):
    error = next(each for each in problems(pragma) if each.severity == "error")
    assert (error.span.text, words in error.message) == (at, True), error
    assert run_body(BODY, pragma).status == "error"


@pytest.mark.parametrize(
    "pragma", ['probability "0" > 0', "marginal m[2] p1 > 0", "marginal m p1 > 0", "entangled [0] [2]"]
)
def test_an_expectation_of_the_wrong_width_is_an_error_and_others_are_still_judged(pragma):
    result = run_body(BODY, f"expect {pragma}", "expect output m == 0")
    assert (result.exit_code, [each.verdict for each in result.expectations]) == (2, ["undecided", "pass"])


def test_pragmas_that_would_silently_do_nothing():
    text = "OPENQASM 3;\n//% shots 5\ndef test_a() { qubit q;\n//%: expect depth < 1\n// % seed 4\n// shots fired\n}"
    found = [(each.line, each.code) for each in read_suite(qdebug.load(text)).diagnostics]
    assert found == [(2, "misplaced-pragma"), (3, "empty-test"), (4, "garbled-pragma"), (5, "garbled-pragma")]


def test_mangled_pragmas_give_diagnostics_and_never_crash():
    rng, examples = random.Random(0), [*SETTINGS.values(), *EXPECTATIONS.values()]
    outcomes = set()
    for _ in range(400):
        text, place = rng.choice(examples[:3] + examples[5:]), rng.randrange(30)
        mangled = text[:place] + rng.choice(["", "9", '"', "[", "-", "1e999", " "]) + text[place + rng.randrange(3) :]
        outcomes.add(run_body(BODY, mangled).status)
    assert outcomes == {"pass", "fail", "error"}


@pytest.mark.parametrize(
    ("marker", "status"),
    [("// %", "error"), ("//%%", "error"), ("//%:", "error"), ("//\u200b%", "error"), ("//", "pass")],
)
def test_an_expectation_with_a_mistyped_marker_is_an_error(marker, status):
    result = run_body(f"{BODY}\n{marker} expect output m == 3\n", "expect output m == 0")
    assert result.status == status
    assert all(error.replacement == "//% expect output m == 3" for error in result.errors)


def test_a_test_whose_assertions_never_run_is_undecided():
    assert run_body("qubit q; if (false) { assert-sup q; }").exit_code == 3
