"""All that a repair must satisfy: tests, references that depend on the path, and assertions as they were meant."""

import pytest

import qdebug
from qdebug.checks.assertions.claim import Claim
from qdebug.checks.assertions.kinds import claim_class
from qdebug.repair.fixing import find_repairs
from qdebug.repair.verify.verifier import Verifier
from qdebug.runtime.options import Options
from tests.support.commands import qdebug as command
from tests.support.faulty import V3, broken, statements, working


def fixed(text, reference=None, **arguments):
    good = reference and qdebug.load(V3 + reference)
    return find_repairs(qdebug.load(V3 + text), Options(), seconds=300, most_repairs=1, reference=good, **arguments)


def in_test(body, name="test_it"):
    return f"def {name}() {{\n{body}\n}}\n"


TESTS = {
    "a gate that the test calls": "gate copy a, b { cx «a, b¦b, a»; }\n"
    + in_test("qubit[2] q; bit[2] m;\nx q[0];\ncopy q[0], q[1];\nm = measure q;\n//% expect output m == 3"),
    "what is tested, though an edit of the test would do": "gate copy a, b { «cx a, b; ¦»barrier a; }\n"
    + in_test("qubit[2] q; bit[2] m;\nx q[0];\ncopy q[0], q[1];\nm = measure q;\n//% expect output m == 3")
    + in_test("qubit[2] r; bit[2] n;\ncopy r[0], r[1];\nn = measure r;\n//% expect output n == 0", "test_zero"),
    "an assertion in a test": in_test("qubit[2] q;\n«h¦x» q[0];\ncx q[0], q[1];\nassert-eq q { |00> + |11> }"),
    "an angle": in_test('qubit q; bit m;\nry(«pi/3¦0.4») q;\nm = measure q;\n//% expect probability "1" == 0.25'),
    "a branch that the likeliest path skips": in_test(
        "qubit[2] q; bit a; bit b;\nry(1) q[0];\na = measure q[0];\nif (a) «x¦z» q[1];\nb = measure q[1];\n"
        '//% expect probability "00" ~= 0.77\n//% expect probability "11" ~= 0.23'
    ),
    "two tests, each with a fault": in_test("qubit q; bit m;\n«x¦z» q;\nm = measure q;\n//% expect output m == 1")
    + in_test("qubit r; bit n;\n«x¦s» r;\nn = measure r;\n//% expect output n == 1", "test_other"),
}


@pytest.mark.parametrize("name", TESTS)
def test_a_failing_test_is_mended(name, tmp_path):
    result = fixed(broken(TESTS[name]))
    assert statements(result.repairs[0].source) == statements(V3 + working(TESTS[name]))
    (tmp_path / "a.qasm").write_text(result.repairs[0].source)
    assert command("test", tmp_path / "a.qasm", "--exact").code == 0
    assert fixed(working(TESTS[name])).status == "pass"


def test_a_repair_of_the_program_may_not_break_a_test():
    text = "gate turn a { x a; }\nqubit r;\nturn r;\nassert-sup r;\n"
    text += in_test("qubit q; bit m;\nturn q;\nm = measure q;\n//% expect output m == 1")
    repairs = find_repairs(qdebug.load(V3 + text), Options(), most_repairs=10).repairs
    assert repairs
    assert all("gate turn a { x a; }" in repair.source for repair in repairs)


def test_what_a_test_computes_from_its_bits_is_not_edited():
    check = "m = measure q;\nok = popcount(m) == ones;\n//% expect output ok == 1"
    text = "const int ones = 2;\n" + in_test(f"qubit[2] q; bit[2] m; bit ok;\nx q[0];\n{check}")
    repairs = find_repairs(qdebug.load(V3 + text), Options(), most_repairs=10).repairs
    assert repairs
    assert all(check in repair.source and "ones = 2" in repair.source for repair in repairs)


@pytest.mark.parametrize(
    "text",
    [
        "qubit q; h q;",
        in_test("qubit q; h q;"),
        "qubit r; h r; assert-sup r;\n" + in_test("qubit q; h q;"),
        "qubit q; h q; assert-sup q;\n"
        + in_test("//% backend hardware\nqubit r; bit m; m = measure r;\n//% expect output m == 1"),
    ],
)
def test_a_program_that_was_not_fully_judged_is_undecided(text, tmp_path):
    (tmp_path / "a.qasm").write_text(V3 + text)
    ran = command("fix", tmp_path / "a.qasm")
    assert ran.code == 3
    assert "nothing to mend" not in ran.out


REFERENCES = {
    "the state on one path": "qubit[3] q; bit c;\nry(1) q[0];\nc = measure q[0];\nif (c) «x¦h» q[2];\nh q[1];\n",
    "which path has which state": "qubit[2] q; bit c;\nh q[0];\nc = measure q[0];\nreset q[0];\nif («c¦!c») h q[1];\n",
    "the odds of the paths": "qubit[2] q; bit c;\nry(«pi/3¦1.3») q[0];\nc = measure q[0];\nif (c) x q[1];\n",
}


@pytest.mark.parametrize("name", REFERENCES)
def test_a_reference_whose_qubits_depend_on_the_path_is_compared_in_full(name):
    good = working(REFERENCES[name])
    assert fixed(good, reference=good).status == "pass"
    assert fixed(broken(REFERENCES[name]), reference=good).repairs[0].source == V3 + good


def test_a_measurement_may_come_later_than_in_the_reference():
    good = "qubit[2] q; bit c; h q[0]; c = measure q[0]; if (c) x q[1];"
    assert fixed("qubit[2] q; bit c; h q[0]; cx q[0], q[1]; c = measure q[0];", reference=good).status == "pass"


@pytest.mark.parametrize(
    "marked",
    [
        "const int k = «1¦2»; qubit[3] q; h q[1]; assert-sup q[k];",
        "gate probe a { assert-sup a; } qubit[2] q; h q[0]; probe q[«0¦1»];",
        "qubit[3] q; h q[0:1]; for int k in [«0:1¦1:2»] { assert-sup q[k]; }",
    ],
)
def test_no_repair_points_an_assertion_at_other_qubits(marked):
    verifier = Verifier(qdebug.load(V3 + broken(marked)), Options())
    assert qdebug.check(V3 + working(marked)).ok
    assert not verifier.accepts(verifier.judge(qdebug.load(V3 + working(marked))))


def test_no_repair_makes_an_assertion_less_likely_to_run():
    text = V3 + "qubit[3] q; bit[2] c; h q[0:1]; c = measure q[0:1]; if (c[1]) h q[2]; if (c[0]) { assert-sup q[2]; }"
    rarer = text.replace("if (c[0])", "if (c == 3)")
    verifier = Verifier(qdebug.load(text), Options())
    assert qdebug.check(rarer).ok
    assert not verifier.accepts(verifier.judge(qdebug.load(rarer)))


def test_a_kind_of_assertion_without_a_score_is_mended_all_the_same(monkeypatch):
    monkeypatch.setattr(claim_class("ent"), "score", Claim.score)
    marked = "qubit[3] q;\nh q[0];\ncx «q[0], q[1]¦q[1], q[0]»;\ncx q[1], q[2];\nassert-ent q;\n"
    assert fixed(broken(marked)).repairs[0].source == V3 + working(marked)
