"""Each line that should get the warning ends with `// !`, and no other line may get it."""

import re
from pathlib import Path

import pytest
from qiskit import QuantumCircuit, qasm2, transpile
from qiskit.synthesis import adder_ripple_c04, synth_qft_full

import qdebug
from qdebug.checks.lint.linting import lint
from qdebug.checks.lint.rules import QUANTUM_RULES

START = "OPENQASM 3.0; qubit[2] q; bit[2] c; "


def assert_warns_where_marked(rule, text, start=START):
    marked = [number for number, line in enumerate(text.split("\n"), 1) if line.endswith("// !")]
    assert [each.line for each in lint(qdebug.load(start + text)) if each.code == rule] == marked


@pytest.mark.parametrize(
    "text",
    [
        "h q; c[0] = measure q[0]; barrier q; x q[1];\nc[1] = measure q[0]; // !",
        "measure q[0];\nc = measure q; // !",
        "def read(qubit a) -> bit {\nreturn measure a; // !\n} measure q[0]; c[0] = read(q[0]);",
        "measure q[0];\nmeasure q[0]; // !\nx q; while (true) { x q; }",
        "measure q[0]; h q[0]; measure q[0]; reset q[0]; measure q[0];",
        "measure q[0]; delay[10us] q[0]; measure q[0];",
        "h q; c[0] = measure q[0]; if (c[0]) x q[0]; c[1] = measure q[0];",
        "def read(qubit a) -> bit { return measure a; } read(q[0]); read(q[0]);",
        "input bool b; measure q[0]; if (b) x q[0]; measure q[0];",
        "measure q[0]; int k; while (true) { measure q[0]; k += 1; if (k > 50000) h q[0]; }",
    ],
)
def test_double_measurement(text):
    assert_warns_where_marked("double-measurement", text)


@pytest.mark.parametrize(
    "text",
    [
        "c = measure q;\nh q[0]; // !",
        "gate g a, b { h a; cx a, b; } c = measure q;\ng q[0], q[1]; // !",
        "h q; c = measure q; if (c == 3)\nx q; // !",
        "c[0] = measure q[0]; h q[1];",
        "c[0] = measure q[0]; h q[0]; cx q[0], q[1]; c[1] = measure q[1];",
        "c = measure q; h q[0]; assert-sup q[0];",
        "c = measure q; reset q; h q;",
        "for int i in [0:2] { c = measure q; h q; }",
        "h q; c = measure q; h q[0]; if (c == 2) measure q[0];",
        "c = measure q; h q; for int i in [0:99999] { id q[1]; } c = measure q;",
    ],
)
def test_gate_after_measurement(text):
    assert_warns_where_marked("gate-after-measurement", text)


@pytest.mark.parametrize(
    "text",
    [
        "if (c == 1) x q; // !",
        "c[0] = measure q[0];\nif (c[1]) x q; // !",
        "if (c[0]) x q; // !\nc = measure q;",
        "def f() { bit m;\nwhile (m) { } // !\n}",
        "while (true) { x q; }\nswitch (int(c)) { default { } } // !",
        "c[0] = measure q[0]; if (c == 1) x q;",
        "for int i in [0:1] { if (c[0]) x q; c[i] = measure q[i]; }",
        "bit done; while (!done) { h q[0]; done = measure q[0]; }",
        'bit set = 0; input bit given; c = "01"; if (set || given || c[0]) x q;',
        "let part = c[0:1]; part = measure q; if (c[1]) x q;",
        "def f(bit[2] c) { if (c == 1) { } } if (sizeof(c) == 2) x q;",
    ],
)
def test_unmeasured_condition(text):
    assert_warns_where_marked("unmeasured-condition", text)


@pytest.mark.parametrize(
    "text",
    [
        "c[0] = measure q[0];\nc[0] = measure q[1]; // !",
        "for int i in [0:1] {\nc[0] = measure q[i]; // !\n}",
        'c = measure q;\nc = "00"; // !',
        "let first = c[0]; first = measure q[0];\nc = measure q; // !",
        "c[0] = measure q[0]; if (c[0]) x q[1]; c[0] = measure q[1];",
        "c[0] = measure q[0]; bit kept = c[0]; c[0] = measure q[1];",
        "h q; c = measure q; c = ~c; c ^= c;",
        "h q; c = measure q; if (c[1]) c[0] = measure q[1];",
        "h q; c = measure q; if (c[1]) { if (c[0]) x q; } c[0] = measure q[0];",
        "h q; c[0] = measure q[0]; c[0] = measure q[int(c[0])];",
        "h q; c[0] = measure q[0]; assert-eq q[0] { if (c[0]) x q[0]; } c[0] = measure q[1];",
        'c = "11"; c = measure q;',
    ],
)
def test_overwritten_bit(text):
    assert_warns_where_marked("overwritten-bit", text)


@pytest.mark.parametrize(
    "text",
    [
        "qubit a; // !\nqubit b; barrier a, b; h b;",
        "qubit[3] r; // !\nfor int i in [0:1] { h r[i]; }",
        "qubit[2] r; // !\ngate g r { h r; } g r[0]; while (true) { }",
        "const int n = 2; qubit[n] r; // !\nh r[0];",
        "def f() {\nqubit inner; // !\n}",
        "input float t; qubit[3] r; // !\nfor int i in [0:1] { rx(t) r[i]; }",
        "qubit[3] r; measure r[0]; reset r[1]; assert-eq r[2] { |0> }",
        "qubit[2] r; let last = r[1]; def f(qubit[1] a) { h a; } h last; f(r[0:0]);",
        "qubit a; if (false) h a;",
        "input int n; qubit[3] r; h r[n];",
        "qubit[2] r; for int i in [0:999999] { h r[i / 999999]; }",
        "qubit[2] a; qubit[2] b; cx a[0], b[0]; assert-op a { cx a, b; } == { b = a; }",
    ],
)
def test_unused_qubit(text):
    assert_warns_where_marked("unused-qubit", text, start="OPENQASM 3.0; ")


@pytest.mark.parametrize(
    "text",
    [
        "cx q[0], q[1]; // !",
        "h q[0]; h q[0];\ncz q[0], q[1]; // !",
        "x q[0]; gate g a { h a; }\nnegctrl @ g q[0], q[1]; // !",
        "qubit t; h q[0]; x q[1]; cx q[0], q[1];\nccx q[0], q[1], t; // !",
        "h q[0]; c[0] = measure q[0]; if (c[0]) x q[0];\ncx q[0], q[1]; // !",
        "qubit[200] w; h w[0]; for int i in [0:197] { cx w[i], w[i + 1]; }\ncx w[199], w[0]; // !",
        "cx q[0], q[1]; // !\nx q; while (true) { x q; }",
        "gate g a, b { cx a, b; } g q[0], q[1]; def test_a() { qubit[2] r; x r[0]; g r[0], r[1]; }",
        "def test_a() { qubit[2] r;\n//% backend noisy\ncx r[0], r[1]; }",
        "for int i in [0:1] { cx q[0], q[1]; x q[0]; }",
        "ry(0.001) q[0]; cx q[0], q[1];",
        "ry(0.01) q[1]; c[0] = measure q[1]; if (c[0]) x q[0]; cx q[0], q[1];",
        "input float t; rx(t) q[0]; cx q[0], q[1];",
        "qubit[3] r; x r[1]; x r[2]; cx r[{1, 2}], r[{0, 1}];",
        "gate g a, b { cx a, b; } g q[0], q[1]; x q[0]; pow(0.5) @ g q[0], q[1];",
        "int k; while (true) { cx q[0], q[1]; k += 1; if (k == 9000) x q[0]; }",
        "int k; h q[1]; while (measure q[1]) { h q[1]; k += 1; } if (k > 45) x q[0]; cx q[0], q[1];",
    ],
)
def test_control_never_fires(text):
    assert_warns_where_marked("control-never-fires", text)


@pytest.mark.parametrize("width", [3, 8])
@pytest.mark.parametrize("basis", [["h", "x", "cp", "ccx", "cx", "swap"], ["u", "cx"]])
def test_correct_adders_and_fourier_transforms_on_a_fixed_input_get_no_idle_gate_warning(width, basis):
    for block in (synth_qft_full(width), adder_ripple_c04(width)):
        for value in (1, 2, 5, 6):
            circuit = QuantumCircuit(block.num_qubits)
            circuit.x([qubit for qubit in range(3) if value >> qubit & 1])
            text = qasm2.dumps(transpile(circuit.compose(block), basis_gates=basis, optimization_level=0))
            assert_warns_where_marked("control-never-fires", text, start="")


def test_a_chain_that_nothing_starts_gets_one_warning():
    chain = "qubit[5] r;\ncx r[0], r[1]; // !\ncx r[1], r[2];\ncx r[2], r[3];\ncx r[3], r[4];"
    assert_warns_where_marked("control-never-fires", chain)


@pytest.mark.parametrize(
    "text",
    [
        "h q[0]; cx q[0], q[1];\nreset q[0]; // !",
        "qubit a; h a; c[0] = measure a; h q[0]; if (c[0]) cx q[0], q[1];\nreset q[1]; // !",
        "qubit[40] w; h w[0]; for int i in [0:38] { cx w[i], w[i + 1]; }\nreset w[0:9]; // !",
        "def test_a() { qubit[2] r; h r[0]; cx r[0], r[1];\nreset r[0]; // !\n}",
        "h q[0]; cx q[0], q[1]; reset q;",
        "h q[0]; cx q[0], q[1]; cx q[0], q[1]; reset q[1]; reset q[0];",
        "h q[0]; cx q[0], q[1]; measure q[0]; reset q[1];",
    ],
)
def test_entangled_reset(text):
    assert_warns_where_marked("entangled-reset", text)


def test_an_index_may_call_a_subroutine():
    start = "def same(int k) -> int { return k; }\nqubit[2] q;\nh q[0]; cx q[0], q[1];\n"
    assert [(each.line, each.code) for each in lint(qdebug.load(start + "reset q[same(1)];"))] == [
        (4, "entangled-reset")
    ]
    assert lint(qdebug.load(start + "assert-sup q[same(1)];")) == []


def test_messages_name_what_is_at_fault():
    text = "qubit[9] q; bit c;\nh q[0]; ccx q[0], q[1], q[2];\nc = measure q[0];\nc = measure q[0];\nh q[0];"
    assert [each.message for each in lint(qdebug.load(text))] == [
        "no gate, measurement, reset or assertion uses q[3:8]",
        "this gate never acts: its control q[1] is always |0> here",
        "this measures q[0] again, with no operation since line 3, so it can only repeat the result",
        "this overwrites c before anything reads what was measured at line 3",
        "this acts on q[0] after the last measurement, at line 4, so no result depends on it",
    ]


def test_an_included_file_gets_no_quantum_warnings(tmp_path):
    (tmp_path / "lib.inc").write_text("gate g a, b { cx a, b; } qubit spare;")
    (tmp_path / "main.qasm").write_text('include "lib.inc"; qubit[2] q; g q[0], q[1];')
    assert lint(qdebug.load(tmp_path / "main.qasm")) == []


def test_a_rule_shows_only_its_first_hundred_warnings():
    found = lint(qdebug.load("qubit q;\n" + "measure q;\n" * 131))
    assert (len(found), "(30)" in found[-1].help) == (100, True)


@pytest.mark.parametrize("rule", QUANTUM_RULES)
def test_the_documented_example_gets_its_rule_and_no_other(rule):
    page = (Path(__file__).parents[3] / "docs" / "lint.md").read_text()
    example = re.search(rf"### `{rule}`\n.*?```qasm\n(.*?)```", page, re.DOTALL)[1]
    marked = [number for number, line in enumerate(example.split("\n"), 1) if "// here" in line]
    assert [(each.code, each.line) for each in lint(qdebug.load(example))] == [(rule, *marked)]
