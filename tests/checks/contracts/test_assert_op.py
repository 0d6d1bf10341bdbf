"""`assert-op` in programs: its forms, its verdicts, and what the other commands make of it."""

import json

import pytest

import qdebug
from benchmarks.reach_rows.arithmetic import adder, multiplier
from qdebug.checks.contracts import proving
from qdebug.repair.fixing import find_repairs
from qdebug.report.checks.check_json import check_json
from qdebug.runtime.options import Options
from tests.support.qasm_trees import format_statement

START = 'OPENQASM 3.0;\ninclude "stdgates.inc";\nqubit[2] a;\nqubit[2] b;\nqubit t;\n'
CALL = "assert-op a, b { add a[0], a[1], b[0], b[1]; } == { b = a + b; }\n"
ADD = "ccx a[0], b[0], b[1]; cx a, b;"


def hit(text, start=START):
    (found,) = qdebug.check(start + text).assertions
    return found


@pytest.mark.parametrize(
    "text",
    [
        f"assert-op a, b {{ {ADD} }} == {{ b = a + b; }}",
        f"assert-op a, b {{ {ADD} }} == {{ b += a; }};",
        f"//% assert-op a, b {{\n//%   {ADD}\n//% }}\n//% == {{ b = a + b; }}\n//% where a < 3\n",
        "assert-op a, b where a < 2 && b[0] == 0 { cx a, b; } == { b = a + b; }",
        "assert-op a, b { swap a, b; } == { uint[2] old = a; a = b; b = old; }",
        "assert-op a, b { swap a, b; } == { a ^= b; b ^= a; a ^= b; }",
        "assert-op a { cx a[0], a[1]; cx a[1], a[0]; cx a[0], a[1]; } == { swap a[0], a[1]; }",
        "assert-op a { swap a[0], a[1]; } == { a = rotl(a, 1); }",
        "assert-op a { ccx a[0], a[1], t; } == { t = a == 3; }",
        "assert-op a { x a; cx a, b; x a; } == { b = ~a; }",
        "assert-op a { cx a, t; } == { for int i in [0:1] { if (a[i]) t = !t; } }",
        "assert-op a { cx a, t; } == { t = popcount(a) % 2; }",
        "assert-op a { cz a[0], a[1]; } == { if (a == 3) gphase(pi); }",
        "assert-op a { s a[0]; z a[1]; } == { gphase(a * pi / 2); }",
        "assert-op a { h a; h a; gphase(1); } == { }",
        "const array[int, 4] next = {1, 2, 3, 0}; assert-op a { cx a[0], a[1]; x a[0]; } == { a = next[a]; }",
        "assert-op b { x b[0]; } == { b = (b - 1) % 2; } where b < 2",
        "let both = a ++ b; assert-op both { cx a, b; } == { both[2:3] ^= a; }",
        "def f(qubit q) { qubit s; cx q, s; z s; cx q, s; } assert-op t { f(t); } == { z t; }",
    ],
)
def test_contracts_that_hold(text):
    assert hit(text).verdict == "pass"
    assertion = qdebug.load(START + text).statements[-1]
    printed = text[: text.index("assert-op")].removesuffix("//% ") + format_statement(assertion) + "\n"
    assert hit(printed).verdict == "pass"


def test_version_2_reads_assignments_as_integers():
    start = 'OPENQASM 2.0;\ninclude "qelib1.inc";\nqreg a[2];\nqreg b[2];\n'
    assert hit("assert-op a, b { cx a, b; } == { b = a ^ b; } where a / 2 < 2;", start).verdict == "pass"


def test_a_failure_names_the_input_the_results_and_the_line():
    result = qdebug.check(START + "gate add a0, a1, b0, b1 {\n  cx a0, b0;\n  cx a1, b1;\n}\n" + CALL)
    (found,) = result.failures
    assert (found.kind, found.counterexample, found.found) == ("op", {"a": 1, "b": 1}, "b ends as 0, not 2")
    assert [(cause.line, cause.message) for cause in found.causes] == [(8, "last writes b[1]")]
    assert json.loads(json.dumps(check_json(result)))["assertions"][0]["counterexample"] == {"a": 1, "b": 1}


def test_scratch_must_end_clean_and_phases_count():
    assert hit("assert-op a { cx a[1], t; } == { }").found == "t ends as 1, not 0"
    phase = hit("assert-op a, t { rccx a[0], a[1], t; } == { ccx a[0], a[1], t; }")
    assert (phase.verdict, phase.counterexample) == ("fail", None)
    assert "gains a phase of pi/2" in phase.found
    assert hit("assert-op a { h a[0]; } == { }").counterexample == {"a": 0}
    assert hit("assert-op a { h t; h t; } == { a = 0; }").verdict == "fail"


def test_the_scratch_of_each_call_is_shown_apart():
    found = hit("def f(qubit q) { qubit s; x q; cx q, s; } assert-op t { f(t); f(t); } == { }")
    assert found.notes[0] == "came out:  t = 0, s = 1, s#2 = 0"


def test_the_program_is_left_alone():
    text = "h t; assert-op t, a[0] { cx t, a[0]; } == { a[0] ^= t; }"
    assert qdebug.check(START + text + " assert-eq a { |00> } assert-eq t { 1, 1 }").ok


def test_a_contract_is_judged_on_each_path_and_in_each_call():
    result = qdebug.check(START + "h t; bit c = measure t; assert-op a { if (c) x a[0]; } == { }")
    assert result.failures[0].failure_probability == pytest.approx(0.5)
    looped = qdebug.check(START + "for int i in [0:1] { assert-op a[i] { x a[0]; } == { x a[i]; } }")
    assert [each.verdict for each in looped.assertions] == ["pass", "fail"]


def test_a_precondition_that_nothing_meets_proves_nothing():
    assert hit("assert-op a { x a; } == { } where a > 3").verdict == "undecided"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("assert-op a { x a; }", "`==`"),
        ("assert-op a { reset a; } == { }", "must be unitary"),
        ("int n; assert-op a { x a; } == { n = 1; }", "change `n`"),
        ("assert-op a { x a; } == { a = c; }", "`c` is not declared"),
        ("assert-op a { x a; } == { while (a < 3) a += 1; }", "block of assignments"),
        ("assert-op a { x a; } == { a = a[2]; }", "out of range"),
    ],
)
def test_a_contract_that_is_written_wrongly(text, message):
    with pytest.raises(qdebug.InputError, match=message):
        qdebug.load(START + text)


def test_an_input_without_a_result_is_an_error_that_names_it():
    (error,) = qdebug.check(START + "assert-op a, b { } == { b = b / a * a; }").errors
    assert error.message == "division by zero, on the input a = 0, b = 0"


def test_a_wide_adder_is_proved_and_a_rare_fault_found():
    assert qdebug.check(adder(64)).ok
    (found,) = qdebug.check(adder(64, rare_fault=True)).failures
    assert found.counterexample["a"] % 2**40 == 2**20 - 1


def test_a_wide_circuit_against_a_circuit():
    start = 'include "stdgates.inc"; qubit[40] q; def f() { for int i in [0:38] { h q[i]; cp(0.3) q[i], q[i+1]; } }'
    assert hit("assert-op q { f(); rx(1) q[3]; } == { f(); h q[3]; rz(1) q[3]; h q[3]; }", start).verdict == "pass"
    assert hit("assert-op q { f(); t q[3]; } == { f(); }", start).verdict == "fail"


def test_what_is_not_proved_is_undecided(monkeypatch):
    monkeypatch.setattr(proving, "_SEARCHING_SECONDS", 0.02)
    start = 'include "stdgates.inc"; qubit[30] q;'
    found = hit("assert-op q { h q; cz q[0:28], q[1:29]; cz q[0:28], q[1:29]; h q; } == { }", start)
    assert found.verdict == "undecided"
    assert "tried, but is not proved for all 2^30" in found.message


def test_the_debugger_opens_on_the_counterexample():
    session = qdebug.Session(START + "h a;\nconst int k = 1;\nassert-op a, b {\n  cx a[k], b[k];\n} == { }\n")
    assert session.replay_failure().line == 8
    assert (session.stop.span.line, session.evaluate("prob(a == 2)").value) == (9, 1)
    assert "b ends as 2, not 0" in session.resume().hit.message
    assert session.evaluate("prob(b == 2)").value == 1
    session.restart()
    assert session.resume().hit.counterexample == {"a": 2, "b": 0}


def test_fix_edits_the_gates_and_never_the_specification():
    definitions = "gate mine p, q { cx p, q; cx p, q; cx p, q; }\ngate theirs p, q { swap p, q; }\n"
    program = qdebug.load(START + definitions + "assert-op a { mine a[0], a[1]; } == { theirs a[0], a[1]; }\n")
    assert {repair.line for repair in find_repairs(program, Options(), seconds=300).repairs} == {6}
    inline = qdebug.load(START + "assert-op a, b {\n  ccx a[0], b[0], b[1];\n  cx b, a;\n} == { b = a + b; }\n")
    assert find_repairs(inline, Options(), seconds=300).repairs[0].line == 8


@pytest.mark.parametrize("product", ["a * b", "b * a"])
def test_a_wide_multiplier_is_proved(product):
    start, _, rest = multiplier(16).partition("h a;\nh b;\n")
    gates = rest.partition("assert-eq")[0]
    assert hit(f"assert-op a, b {{ {gates} }} == {{ p = {product}; }}", start).verdict == "pass"
