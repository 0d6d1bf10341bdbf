import pytest

from qdebug.language.program.evaluation import Evaluator
from qdebug.language.program.values import as_number
from qdebug.language.qasm.assertions.state import ExpectedState, Kets, Threshold
from tests.support.qasm_trees import problems, read

HEAD = "OPENQASM 3;\nqubit[3] q;\nqubit[2] r;\nbit[3] c;\nconst int n = 2;\nint k;\n"
# Each statement is first seen sound, so that the checker's shortcut is open when the faulty one comes.
WARM_UP = "h q[0]; cx q[0], q[1]; rx(1) q[0]; c[0] = measure q[0];\n"

FAULTS = {
    "undefined-name": [
        ("h w;", "w"),
        ("gphase(1) w;", "w"),
        ("h w[0]; x w[1];", "w"),
        ("h later; qubit later;", "later"),
        ("{ int inner; } k = inner;", "inner"),
        ("for i in [0:1] { } k = i;", "i"),
        ("gate g a { rx(t) a; }", "t"),
        ("k = f(1);", "f"),
        ("assert-sup w", "w"),
    ],
    "undefined-gate": [("foo q;", "foo"), ("gate g a { foo a; }", "foo")],
    "duplicate-name": [
        ("bit q;", "q"),
        ("gate g a, a { }", "a"),
        ("gate g(a) a { }", "a"),
        ("gate g a { } gate g b { }", "g"),
        ("def f(int a) { int a; }", "a"),
    ],
    "not-in-scope": [("gate g a { cx a, q[0]; }", "q[0]"), ("gate g a { h $0; }", "$0")],
    "parameter-count": [("rx q[0];", "rx q[0];"), ("gate g(t) a { } g(1, 2) q;", "g(1, 2) q;")],
    "operand-count": [
        ("cx q[0];", "cx q[0];"),
        ("ctrl(n) @ x q[0], q[1];", "ctrl(n) @ x q[0], q[1];"),
        ("ctrl @ h q[0];", "ctrl @ h q[0];"),
        ("ctrl(-1) @ h q[0];", "ctrl(-1)"),
        ("rx(1);", "rx(1)"),
    ],
    "argument-count": [("def f(int a) { } f();", "f()"), ("rx(sin(1, 2)) q;", "sin(1, 2)")],
    "index-out-of-range": [
        ("h q[3];", "q[3]"),
        ("h q[-4];", "q[-4]"),
        ("h q[n + 1];", "q[n + 1]"),
        ("h q[0:3];", "q[0:3]"),
        ("c[3] = measure q[0];", "c[3]"),
        ("c[0] = measure r[2];", "r[2]"),
        ("let a = q[0:1]; h a[2];", "a[2]"),
        ("array[int, 2, 3] t; k = t[k, 3];", "t[k, 3]"),
        ("array[int, 2] t; h r[sizeof(t)];", "r[sizeof(t)]"),
        ("def f(qubit[2] a) { h a[2]; }", "a[2]"),
    ],
    "size-mismatch": [
        ("cx q, r;", "r"),
        ("c = measure r;", "measure r"),
        ("bit b = measure q;", "measure q"),
        ("array[int, 2] t = {1, 2, 3};", "{1, 2, 3}"),
    ],
    "repeated-operand": [
        ("cx q[1], q[1];", "q[1]"),
        ("cx q, q;", "q"),
        ("cx q[2], q;", "q"),
        ("cx q[k], q[k];", "q[k]"),
        ("let a = q[1:2]; cx q[2], a[1];", "a[1]"),
        ("cx q[0:2], q[2:-1:0];", "q[2:-1:0]"),
        ("gate g a, b { cx a, a; }", "a"),
        ("def f(qubit[3] a, qubit b) { } f(q, q[0]);", "q[0]"),
        ("assert-ent q[0], q[0];", "q[0]"),
        ("assert-sup q[{0, 0}];", "q[{0, 0}]"),
    ],
    "type-mismatch": [
        ("h c[0];", "c[0]"),
        ("h pi;", "pi"),
        ("rx(q[0]) q[1];", "q[0]"),
        ("if (q[0] == 1) x r;", "q[0]"),
        ("measure q[0] -> r[0];", "r[0]"),
        ("rx(1im) q[0];", "1im"),
        ("rx(10ns) q[0];", "10ns"),
        ("rx(pi^2) q[0];", "pi^2"),
        ("h q[0.5];", "0.5"),
        ('c = "01";', '"01"'),
        ("float f; k = f[0];", "f[0]"),
        ("float f; f <<= 1;", "f <<= 1;"),
        ("array[int, 2] t; k = t;", "t"),
        ("let a = q ++ c;", "c"),
        ("gate g a { h a[0]; }", "a[0]"),
        ("def f(qubit[2] a) { } f(q);", "q"),
        ("def f(qubit a) { } f(1);", "1"),
        ("def f() { } k = f();", "f()"),
        ("def f() { return 1; }", "return 1;"),
        ("def f() -> int { return; }", "return;"),
        ("for int i in 3 { }", "3"),
        ("assert-sup c;", "c"),
    ],
    "arithmetic": [("rx(pi/0) q[0];", "pi/0"), ("rx(sqrt(-1)) q[0];", "sqrt(-1)"), ("h q[0:0:1];", "0:0:1")],
    "invalid-size": [("qubit[-1] w;", "-1"), ("int[0] w;", "0")],
    "not-constant": [("const int m = k + 1;", "k")],
    "read-only": [
        ("n = 3;", "n"),
        ("pi = 3;", "pi"),
        ("const bit b = 0; b = measure q[0];", "b"),
        ("gate g(t) a { t = 1; }", "t"),
        ("def f(readonly array[int, 2] a) { a[0] = 1; }", "a[0]"),
    ],
    "misplaced-statement": [
        ("break;", "break;"),
        ("return;", "return;"),
        ("while (k == 1) { assert-eq r { continue; } }", "continue;"),
        ("if (k == 1) { qubit w; }", "qubit w;"),
        ("def f() { gate g a { } }", "gate g a { }"),
        ("def f() { input int w; }", "input int w;"),
    ],
    "duplicate-case": [("switch (k) { case 2 { } case n { } }", "n")],
    "not-unitary": [
        ("gate g a { reset a; }", "reset a;"),
        ("gate g a { measure a -> c[0]; }", "measure a"),
        ("gate g a { k = 1; }", "k"),
        ("def f(qubit a) { e(a); } def e(qubit a) { reset a; } gate g a { f(a); }", "f(a)"),
        ("assert-eq r { reset r; }", "reset r;"),
    ],
    "recursive-gate": [("gate g a { g a; }", "g a;"), ("gate f a { g a; } gate g b { inv @ f b; }", "inv @ f b;")],
    "assertion-targets": [("assert-ent q[0];", "assert-ent q[0];")],
    "invalid-threshold": [("assert-eq 1.5, q[0] { 1, 0 }", "1.5"), ("assert-eq n, q[0] { 1, 0 }", "n")],
    "invalid-state": [("assert-eq q[0] { 0, 0 }", "{ 0, 0 }")],
    "state-size": [
        ("assert-eq r { 1, 0 }", "{ 1, 0 }"),
        ("assert-eq r { |00> + |1> }", "{ |00> + |1> }"),
        ("assert-eq r { qubit[3] r; }", "{ qubit[3] r; }"),
        ("assert-eq r { h q[0]; }", "q[0]"),
    ],
    "integer-division": [("pow(1/2) @ x q;", "1/2"), ("rx(1/n*pi) q[0];", "1/n"), ("k = 1/2;", "1/2")],
    "controlled-u-phase": [
        ("ctrl @ U(pi, 0, pi) q[0], q[1];", "ctrl @ U(pi, 0, pi) q[0], q[1];"),
        ("gate f(t) a { U(t, 0, 0) a; } gate g a { f(1) a; } negctrl @ g r[0], r[1];", "negctrl @ g r[0], r[1];"),
        ("ctrl @ u3(0, 0, pi) q[0], q[1];", "ctrl @ u3(0, 0, pi) q[0], q[1];"),
        ("gate f a { u2(0, pi) a; } ctrl @ f r[0], r[1];", "ctrl @ f r[0], r[1];"),
        ("u2(0, pi) q[0]; gate f a { u2(0, pi) a; } ctrl @ f r[0], r[1];", "ctrl @ f r[0], r[1];"),
    ],
    "unsupported": [],
    "imaginary-unit": [("for i in [0:1] assert-eq q[0] { cos(i), 1 }", "i")],
    "no-effect": [("k == 1;", "k == 1")],
}
WARNINGS = {"integer-division", "controlled-u-phase", "imaginary-unit", "no-effect"}


@pytest.mark.parametrize(("code", "text", "place"), [(code, *row) for code, rows in FAULTS.items() for row in rows])
def test_fault(code, text, place):
    analysis = read(HEAD + WARM_UP + text)
    assert [(found.code, found.span.text) for found in analysis.diagnostics] == [(code, place)]
    assert (analysis.errors == []) == (analysis.program.warnings != []) == (code in WARNINGS)


@pytest.mark.parametrize(
    "text",
    [
        "g q[0]; f(); gate g a { h a; } def f() { h q; k = 1; }",
        "gate h(t) a, b { cx a, b; } h(1) q[0], q[1];",
        "qubit[4] x; x x[0]; bit s; s x; qubit p; p(1) p;",
        "def f() -> bit { qubit a; h a; return measure a; } c[0] = f();",
        "def f(int m) -> int { if (m == 0) return 1; return m * f(m - 1); }",
        "gate g(t) a { const float u = t / 2; for i in [0:n] { if (i == 1) break; rx(u) a; } }",
        "gate g() a { x() a; } g() q;",
        "mcx q[0], q[1], q[2], r[0]; cccz q[0], q[1], q[2], r[0]; ctrl(k) @ x q[0], q[1];",
        "cx q[0], r; cx q[0:1], q[1:2]; barrier q, q[0]; barrier;",
        "defcal pulse $0 { } pulse $0;",
        "if (n > 2) h r[n]; for i in [3:n] h r[n]; if (n < 2 && c[n + 1]) x q;",
        "h q[(n + 1) / 2]; const int half = (n + 1) / 2; rx(4 / 2) q; rx(1.0 / 2) q;",
        "ctrl @ U(0, 1, 2) q[0], q[1]; ctrl @ U(4 * pi, 1, 2) q[0], q[1]; inv @ U(1, 2, 3) q;",
        "ctrl @ u3(1, 2, -2) q[0], q[1]; cu3(1, 2, 3) q[0], q[1]; u3(1, 2, 3) q;",
        "#pragma braket result probability all\n#pragma braket verbatim\nbox { x $0; }",
        "gate g a { U(1, 0, 0) a; h a; inv @ U(1, 0, 0) a; } ctrl @ g q[0], q[1];",
        "{ float k = 0.5; { bit k; } } for a in r h a;",
        "gate g(t) a { assert-eq a { cos(t), sin(t) } assert-ent a, q[0] }",
        "gate g a { h a; assert-eq a { g a; } }",
        "assert-eq r { qubit[2] q; h q; } assert-eq r { rx(n) r[0]; } assert-eq r { }",
        "x[10ns] q[0]; nop $0; int[4] w; w[0] = measure q[0]; bool b = measure q[0];",
    ],
)
def test_accepted(text):
    assert problems(HEAD + text) == []


@pytest.mark.parametrize(
    "word", ["input", "output", "in", "end", "angle", "bit", "for", "true", "box", "ctrl", "pragma"]
)
def test_version_2_may_use_the_words_of_version_3_as_names(word):
    assert problems(f"qreg {word}[2]; creg c[2]; cx {word}[0], {word}[1]; measure {word} -> c;") == []
    assert problems(f"qreg q[1]; creg {word}[1]; {word}[0] = measure q[0]; if ({word} == 1) x q;") == []
    assert problems(f"qreg q[1]; gate g({word}) a {{ rx({word} / 2) a; }} gate {word} a {{ }} {word} q;") == []


def test_version_2_has_no_warnings_about_division_or_phase():
    assert problems("OPENQASM 2.0; qreg q[2]; rx(1/2) q; ctrl @ U(1, 2, 3) q[0], q[1];") == []


def test_messages_name_what_is_wrong():
    both = read("measure w[0] -> out[0];").errors
    assert [(found.column, found.message) for found in both] == [
        (9, "`w` is not declared"),
        (17, "`out` is not declared"),
    ]
    assert "`q[2]` is used twice" in read(HEAD + "let a = q[1:2]; cx q[2], a[1];").errors[0].message
    assert "f -> g -> f" in read("gate f a { g a; } gate g a { f a; }").errors[0].message
    assert "Qiskit" in read(HEAD + "ctrl @ U(1, 0, 0) r[0], r[1];").diagnostics[0].message


def test_physical_qubits_are_those_used():
    assert read("h $7; cx $7, $02; gate g a { } def f() { reset $5; }").program.physical_qubits == (2, 5, 7)


class Constants(Evaluator):
    def read(self, reference):
        raise AssertionError(reference)

    measure = read


@pytest.mark.parametrize(
    ("state", "amplitudes"),
    [
        ("1/2, 0.5-0.5i, 1j, -i", [0.5, 0.5 - 0.5j, 1j, -1j]),
        ("0.6|01> - 0.8i|10>", {"01": 0.6, "10": -0.8j}),
        ("-|00⟩ + i*|11⟩", {"00": -1, "11": 1j}),
        ("(|00> - 2|11>)/4", {"00": 0.25, "11": -0.5}),
        ("1/sqrt(4)(|00> - (1+i)|11>) - 1/2|01>", {"00": 0.5, "11": -0.5 - 0.5j, "01": -0.5}),
    ],
)
def test_expected_states(state, amplitudes):
    analysis = read(f"qubit[2] q; assert-eq q {{ {state} }}")
    assert analysis.diagnostics == []
    expected, evaluator = analysis.program.statements[-1].part(ExpectedState), Constants()
    if isinstance(expected, Kets):
        assert {bits: as_number(evaluator.evaluate(factor)) for factor, bits in expected.terms} == amplitudes
    else:
        assert [evaluator.evaluate(value) for value in expected.values] == amplitudes


def test_a_named_threshold_is_not_a_target():
    assertion = read("qubit q; const float s = 0.9; assert-eq s, q { 1, 0 }").program.statements[-1]
    assert (assertion.part(Threshold).value.name, [target.name for target in assertion.targets]) == ("s", ["q"])


def test_symbols_link_each_use_to_its_definition():
    text = "qubit[2] a; gate a(t) a { rx(t) a; } a(1) a[0]; a(1) a[1]; { bit a; a = 1; }"
    analysis = read(text)
    symbols, source = analysis.symbols, analysis.program.source
    described = [
        (symbol.name, symbol.kind, symbol.fact and str(symbol.fact.type), len(symbols.uses(symbol)))
        for symbol in sorted(symbols.definitions, key=lambda symbol: symbol.span.start)
    ]
    assert described == [
        ("a", "qubit", "qubit[2]", 2),
        ("a", "gate", None, 2),
        ("t", "parameter", "float", 1),
        ("a", "parameter", "qubit", 1),
        ("a", "variable", "bit", 1),
    ]
    assert symbols.at(source, text.index("a = 1")).span.start == text.index("a; a = 1")
    assert {symbol.kind for symbol in symbols.visible_at(source, text.index("rx"))} == {"gate", "parameter"}
