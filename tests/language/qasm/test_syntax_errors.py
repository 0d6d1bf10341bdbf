import random
import re

import pytest

from qdebug.language.qasm.frontend import load_program
from qdebug.language.qasm.lexer import tokenize
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.language.source.text import Source
from tests.support.qasm_trees import ASSERTING, TOUR, problems, read

HEAD = "OPENQASM 3;\nqubit[2] q;\nbit[2] c;\n"


@pytest.mark.parametrize(
    ("text", "code", "place", "says"),
    [
        ("cx q[0] q[1];", "syntax-error", "q", "expected `,` or `;`"),
        ("rx(pi q[0];", "syntax-error", "q", "expected `,` or `)`"),
        ("rx 0.5 q;", "syntax-error", "0.5", "expected a qubit"),
        ("h q[];", "syntax-error", "]", "an index"),
        ("}", "syntax-error", "}", "a statement"),
        ("else { x q; }", "syntax-error", "else", "does not belong"),
        ("ctrl x q[0], q[1];", "syntax-error", "x", "`@`"),
        ("pow @ x q;", "syntax-error", "pow", "one argument"),
        ("for int i in [0] { h q[i]; }", "syntax-error", "[0]", "both ends"),
        ("gate g(float t) a { rx(t) a; }\ng(1) q;", "syntax-error", "float", "no types"),
        ("gate g a { h a[; }\ng q;", "syntax-error", ";", "an expression"),
        ("if (c ==) { x q; } else { y q; }", "syntax-error", ")", "an expression"),
        ("bit a, b;\na = b;", "syntax-error", ",", "`;`"),
        ("qubit[2 r;\nh r;", "syntax-error", "r", "`]`"),
        ("switch (1) { x q; }", "syntax-error", "x", "`case`"),
        ("int for = 1;", "reserved-word", "for", "keyword"),
        ("rx(1e999) q;", "invalid-number", "1e999", "too large"),
        ("rx(0b12) q;", "invalid-number", "0b12", "not a number"),
        ('c = "12";', "invalid-string", '"12"', "bit string"),
        ('c = "10;', "invalid-string", '"10', "no closing"),
        ("h q?;", "unexpected-character", "?", "`?`"),
        ("OPENQASM 3;", "misplaced-statement", "OPENQASM 3;", "first statement"),
        ("gate g a {\n  h a;\nqubit r;\ng r;\nreset r;", "unclosed-brace", "{", "file ends"),
        ("gate g a {\nh a;\nqubit r;\ng r;", "unclosed-brace", "{", "file ends"),
        ("assert-ent q { 1 }", "syntax-error", "{", "`;`"),
        ("assert-eq q;", "syntax-error", ";", "expected state"),
        ("assert eq q { 1 }", "unknown-assertion", "assert eq", "assert-eq"),
        ("assert-eq q { |0+> }", "invalid-state", "|", "only 0 and 1"),
        ("assert-eq 1*|0>, q { 1 }", "invalid-state", "1*|0>", "in braces"),
        ("assert-eq q { 0.5 + 0.5i|00> }", "invalid-state", "0.5", "no ket"),
        ("assert-eq q { |0>|1> }", "invalid-state", "|0>|1>", "all the bits in one"),
        ("assert-eq q { |00>, |11> }", "invalid-state", "|11>", "not by commas"),
        ("//% assert-ent q[0],", "unexpected-end", ",", "comment ends"),
        ("//% assert-sup q; h q;", "unknown-assertion", "h", "not an assertion"),
    ],
)
def test_one_mistake_gives_one_error(text, code, place, says):
    (found,) = read(HEAD + text + "\nh q;\n").diagnostics
    assert (found.code, found.span.text) == (code, place)
    assert says in found.message


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("H q[0];", "did you mean `h`?"),
        ("CCCZ q[0], q[1], $0, $1;", "did you mean `cccz`?"),
        ("toffoli q[0], q[1], $0;", "did you mean `ccx`?"),
        ("qubit anc; h acn;", "did you mean `anc`?"),
        ("rx(PI) q;", "did you mean `pi`?"),
        ("rx(sqr(2)) q;", "did you mean `sqrt`?"),
        ("rx(2pi) q;", "did you mean `2*pi`?"),
        ("qbit r; h r;", "did you mean `qubit`?"),
        ("qbit[2] r; h r;", "did you mean `qubit`?"),
        ("measur q -> c;", "did you mean `measure`?"),
        ("gat g a { h a; } g q;", "did you mean `gate`?"),
        ("flaot t = 1; rx(t) q;", "did you mean `float`?"),
        ("whlie (c == 1) { reset q; }", "did you mean `while`?"),
        ('inculde "stdgates.inc";', "did you mean `include`?"),
        ("crtl @ x q[0], q[1];", "did you mean `ctrl`?"),
        ("if (c = 1) x q;", "did you mean `==`?"),
        ("int k; k++;", "`+= 1`"),
        ("h q[0]\nx q[1];", "expected `;` after `h q[0]`"),
        ("assert-entt q;", "did you mean `assert-ent`?"),
        ("assert_ent q;", "did you mean `assert-ent`?"),
        ("//% asert-ent q", "did you mean `assert-ent`?"),
        ("//% assert–ent q", "U+2013"),
        ("rx(−1) q;", "`−` (U+2212 MINUS SIGN)"),
        ("include “stdgates.inc”;", "`“` (U+201C LEFT DOUBLE QUOTATION MARK)"),
        ("h q；", "FULLWIDTH SEMICOLON"),
        ("h\u200b q;", "U+200B ZERO WIDTH SPACE is an invisible character"),
        ("measure q → c;", "write `->`"),
        ("# note", "a comment starts with `//`"),
        ('#include "stdgates.inc";', "without `#`"),
        ('include "stdgate.inc";', "did you mean `stdgates.inc`?"),
        ("def f(int n, qubit a) { }\nf(1) q[0];", "`f(1, q[0]);`"),
        ("rx(0.5, q[0]);", "`rx(0.5) q[0];`"),
        ("rx(1/2) q;", "`1/2` is 0"),
    ],
)
def test_the_replacement_mends_the_program(text, says):
    text = f"{HEAD}{text}\nh q;\n"
    (found,) = read(text).diagnostics
    assert says in found.message
    assert problems(text[: found.span.start] + found.replacement + text[found.span.end :]) == []


def test_many_errors_come_in_one_run_in_order():
    text = HEAD + "gate g a { cx a; }\nh q[2];\nrx(*) q;\nfoo q;\nh q\nmeasure q -> d;\n"
    with pytest.raises(InputError) as caught:
        load_program(Source("test.qasm", text))
    assert [found.line for found in caught.value.diagnostics] == [4, 5, 6, 7, 8, 9]


def test_a_flood_of_errors_is_cut_short():
    diagnostics = read(HEAD + "h q[5];\n" * 500).diagnostics
    assert len(diagnostics) == 101
    assert diagnostics[-1].code == "too-many-problems"


@pytest.mark.parametrize(("text", "says"), [("", "is empty"), (" \n", "is empty"), ("// a\n", "only comments")])
def test_empty_files(text, says):
    (found,) = read(text).diagnostics
    assert found.code == "empty-file"
    assert says in found.message


@pytest.mark.parametrize("text", ["cx q[0], q[", "cx q[0]", "rx(1 +", "/* a", 'include "std', "if (c == 1) { cx q[0],"])
def test_a_truncated_file_says_so_once(text):
    (found,) = read(HEAD + text).diagnostics
    assert (found.code, found.line) == ("unexpected-end", 4)
    assert "the file ends" in found.message


def test_an_unknown_version():
    assert problems("OPENQASM 4.0; qubit q;") == [("unsupported-version", "4.0")]


@pytest.mark.parametrize("text", [TOUR, ASSERTING], ids=["tour", "assertions"])
def test_every_prefix_loads_or_has_one_error(text):
    for length in range(len(text)):
        analysis = read(text[:length])
        # Half a `//%` marker is a stray `/`, besides leaving the assertion above it unfinished.
        assert len(analysis.errors) <= 1 + text[:length].endswith("\n/"), text[:length]
        ends_a_statement = re.search(r"(;|}|\n|(//|pragma|@b|assert-sup ).*) *\Z|\*/\Z", text[:length])
        assert analysis.errors or ends_a_statement, text[:length]


def mutated(text, rng):
    spans = [token.span for token in tokenize(Source("test.qasm", text))]
    extra = ["0", "-1", "1e308", "2**70", "9" * 400, "1im", '"1"', "{}", "|0>", "$0", "pi", "'", "\n//%", "", "", ""]
    for span in sorted(rng.sample(spans, rng.randint(1, 4)), key=lambda each: -each.start):
        same_kind = [other for other in spans if other.text[0].isalnum() == span.text[0].isalnum()]
        new = rng.choice([rng.choice(extra), rng.choice(spans).text, *(rng.choice(same_kind).text for _ in "ab")])
        text = text[: span.start] + new + text[span.end :]
    return text


@pytest.mark.parametrize("original", [TOUR, ASSERTING], ids=["tour", "assertions"])
def test_mutations_give_diagnostics_and_never_crash(original):
    rng, rejected = random.Random(7), 0
    for _ in range(200):
        text = mutated(original, rng)
        try:
            analysis = read(text)
        except LimitError:
            continue
        assert all(0 <= found.span.start <= found.span.end <= len(text) for found in analysis.diagnostics)
        assert all(span.text == symbol.name for span, symbol in analysis.symbols.references.items())
        rejected += bool(analysis.errors)
    assert rejected > 150
