"""What the specification of version 3 forbids is an error, unless the manual lists it as an extension."""

import pytest

from tests.support.qasm_trees import read

HEAD = 'OPENQASM 3.0; include "stdgates.inc"; qubit[3] q; bit[3] c; int k = 1; float f; input int n;\n'

# The reference parser refuses these too.
MALFORMED = [
    ("output int[8] o = 3;", "syntax-error"),
    ("switch (k) { default { } case 1 { } }", "syntax-error"),
    ("def g() -> qubit { }", "syntax-error"),
    ("extern g(qubit);", "syntax-error"),
    ("def g(readonly int v) { }", "syntax-error"),
    ("array[stretch, 2] v;", "syntax-error"),
    ("complex[32] v;", "syntax-error"),
    ("ctrl() @ x q[0], q[1];", "syntax-error"),
    ("inv() @ x q[0];", "syntax-error"),
    ("@label", "syntax-error"),
]
MEANINGLESS = [
    ("qubit[k] w;", "not-constant"),
    ("bit[n + 1] w;", "not-constant"),
    ("array[int, k] w;", "not-constant"),
    ("k = int[k](f);", "not-constant"),
    ("def g(int m) { bit[m] w; }", "not-constant"),
    ("switch (n) { case k { } }", "not-constant"),
    ("switch (f) { case 1 { } }", "type-mismatch"),
    ("switch (k) { }", "syntax-error"),
    ("ctrl(0) @ x q[0];", "operand-count"),
    ("negctrl(0) @ x q[0];", "operand-count"),
    ('{ include "stdgates.inc"; }', "misplaced-statement"),
    ('{ defcalgrammar "openpulse"; }', "misplaced-statement"),
]


@pytest.mark.parametrize(("text", "code"), MALFORMED + MEANINGLESS)
def test_invalid_text_is_one_error(text, code):
    assert [(found.code, found.line) for found in read(HEAD + text).errors] == [(code, 2)]


@pytest.mark.parametrize("text", [text for text, _ in MALFORMED])
def test_the_reference_parser_agrees(text):
    parser = pytest.importorskip("openqasm3.parser")
    with pytest.raises(parser.QASM3ParsingError):
        parser.parse(HEAD + text)


@pytest.mark.parametrize(
    "text",
    [
        "const int m = 2; qubit[m + 1] w; bit[sizeof(c)] v; switch (k) { case m { } }",
        "switch (c) { default { } }",
        "ctrl(k) @ x q[0], q[1]; { const int m = k; }",
        "def g(const array[int, 2] v) { array[int, 2] w; } extern e(int named);",
        "if (measure q[0]) reset q[1], q[2];; c = '101'; k = +1; h q[::];",
    ],
)
def test_valid_text_and_listed_extensions_are_read(text):
    assert read(HEAD + text).errors == []
