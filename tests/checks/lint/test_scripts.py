"""Lint for scripts. In each text, `# RULE` marks a line that must get that warning, and no other line may get one."""

import json
import re
from pathlib import Path

import pytest

from qdebug.checks.lint.python.text import ScriptText
from qdebug.checks.lint.python.text_rules import mistakes_in
from qdebug.checks.lint.rules import RULES, SCRIPT_RULES
from qdebug.language.source.text import Source
from tests.support.commands import qdebug

QISKIT = """import numpy as np
from qiskit import *
q, c = QuantumRegister(3), ClassicalRegister(3)
qc = QuantumCircuit(q, c); sim, dag, matrix, other = load()
"""
CIRQ = "import cirq\na, b = cirq.LineQubit.range(2)\ncircuit = cirq.Circuit()\n"
PYQUIL = "from pyquil import Program\nfrom pyquil.gates import *\np = Program()\nro = p.declare('ro', 'BIT', 2)\n"

TEXTS = {
    QISKIT: [
        "qc.h(0)\nqc.measure_all()  # unwritten-register",
        "def make(n):\n qc = QuantumCircuit(n, n)\n qc.measure_all()  # unwritten-register\n return qc",
        "qc.measure_all(add_bits=False)",
        "qc.measure(0, 0)\nqc.measure_all()",
        "qc.measure_all()\nprepare(qc)",
        "qc.compose(other)  # discarded-result",
        "qc.compose(other, inplace=True)\nqc.compose(other, None, None, False, True)\nqc.compose(other, **options)",
        "def bind(ansatz, x):\n ansatz.assign_parameters(x)  # discarded-result\n return ansatz",
        "def undo(block):\n block.h(0)\n block.inverse()  # discarded-result\n return block",
        "qc.h(0).inverse()\nmatrix.inverse()\ndag.compose(other)\nprint(1)",
        "transpile(qc, backend)  # discarded-result\nbackend.run(qc)",
        "with pytest.raises(Exception):\n qc.inverse()\ntry:\n qc.inverse()\nexcept Exception:\n pass",
        "qc.cx([0, 1], 2)  # control-list\nqc.cx(q[:2], q[2])  # control-list",
        "def flip(qc, on, t):\n qc.cx(on, t)  # control-list\nflip(qc, [q[0], q[1]], q[2])",
        "qc.cx(0, [1, 2])\nqc.cx([0, 1], [1, 2])\nqc.cx([0], 1)\nqc.cx(q, others)\nqc.cx(q[:2], q[1:])",
        "def f(self):\n self.qc.cx(list(range(self.n)), self.n + 1)  # control-list\n self.qc.cx(q[:2], self.out[:2])",
        "def parity(qc):\n qc.cx([0, 1], 2)",
        "def flip(on):\n if len(on) == 1:\n  qc.cx(on, 2)\n else:\n  qc.mcx(on, 2)\nflip([0, 1])",
        "if c[0] == 1:  # python-condition\n qc.x(0)\nwhile not q[1]:  # python-condition\n qc.x(0)",
        "m = qc.measure(0, 0)\nif m:  # python-condition\n qc.x(0)",
        "def f(control=None):\n if control and q and control == q[0]:\n  qc.x(0)\nf(q[1])",
        "c = '01'\nif c[0] == '1':\n qc.x(0)",
        "t = transpile(qc)\nqc.measure(q, c)  # late-gate\nqc.draw()\nsim.run(t).result().get_counts(qc)",
        "def go(x):\n return sim.run([x])\ngo(qc)\nqc.h(0)  # late-gate\nqc.h(1)",
        "t = transpile(qc, coupling_map=line)\nt.h(0)  # late-gate",
        "t = transpile(qc, simulator)\nt.h(0)\nsim.run(t)",
        "sim.run(qc)\nqc.h(0)\nStatevector(qc)",
        "for k in range(3):\n sim.run(qc)\n qc.h(0)",
        "if ready:\n sim.run(qc)\nelse:\n qc.h(0)",
        "jobs = {'a': qc}\nsim.run(qc)\nqc.h(0)",
        "def add():\n qc.h(0)\ndef unused():\n add()\nadd()\nsim.run(qc)",
        "qc.rx(90, 0)  # angle-in-degrees\nturn = 45\nqc.u(0, 0, -2 * turn, 0)  # angle-in-degrees",
        "qc.p(180 / 2**k, 0)  # angle-in-degrees\nqc.ry(theta=np.degrees(x), qubit=0)  # angle-in-degrees",
        "for turn in (0, 45):\n qc.rx(turn, 0)  # angle-in-degrees",
        "qc.rx(np.radians(90), 0)\nqc.rx(90 * np.pi / 180, 0)\nqc.rx(0.5, 45)\nqc.rx(30 * step, 0)\nqc.rx(30 / 100, 0)",
        "for time in (10, 20, 30):\n qc.rz(time, 0)",
    ],
    CIRQ: [
        "cirq.H(a)  # discarded-result\ncirq.rx(1).on(a)  # discarded-result\ncirq.CZ(a, b) ** 0.5  # discarded-result",
        "cirq.resolve_parameters(circuit, {})  # discarded-result\ncircuit + other  # discarded-result\nprint(circuit)",
        "circuit.append(cirq.H(a))\ncircuit += cirq.X(b)\ncirq.unitary(circuit)",
        "if cirq.measure(a):  # python-condition\n circuit.append(cirq.rx(90)(b))  # angle-in-degrees",
        "cirq.Simulator().run(circuit)\ncircuit.append(cirq.measure(a))  # late-gate",
    ],
    PYQUIL: [
        "H(0)  # discarded-result\np.dagger()  # discarded-result\np += RX(90, 0)  # angle-in-degrees",
        "p += MEASURE(0, ro[0])\nif ro[0]:  # python-condition\n p += X(1)",
        "def H(k):\n p.inst(k)\nH(0)",
    ],
}


def marked(text):
    lines = enumerate(text.split("\n"), 1)
    return [(number, rule) for number, line in lines for rule in RULES if line.endswith(f"# {rule}")]


def found_in(text):
    return sorted((each.line, each.code) for each in mistakes_in(ScriptText([Source("a.py", text)], False)))


def linted(path, *flags):
    ran = qdebug("lint", path, "--format", "json", *flags)
    return ran.code, [(each["line"], each["code"]) for each in ran.json["files"][0]["warnings"]]


@pytest.mark.parametrize(
    ("opening", "text"), [(key, text) for key in TEXTS for text in TEXTS[key]], ids=lambda t: t[:30]
)
def test_the_text_shows_these_mistakes_and_no_others(opening, text):
    assert found_in(opening + text) == marked(opening + text)


@pytest.mark.parametrize(
    ("module", "sdks"),
    [
        ("cirq", {"cirq"}),
        ("cirq_google.ops", {"cirq"}),
        ("qiskit_aer", {"qiskit"}),
        ("cirquit", set()),
        ("qiskitten.gates", set()),
        ("pyquilt", set()),
    ],
)
def test_a_module_counts_as_an_sdk_only_with_its_name_as_a_whole_word(module, sdks):
    text = f"import {module}\n{module}.rx(90)\n{module}.RXGate(90)\n{module}.RX(90)\n"
    assert ScriptText([Source("a.py", text)], False).sdks == sdks
    assert bool(found_in(text)) == bool(sdks)


@pytest.mark.parametrize("rule", SCRIPT_RULES)
def test_the_documented_example_gets_its_rule_and_no_other(rule):
    page = (Path(__file__).parents[3] / "docs" / "lint.md").read_text()
    example = re.search(rf"### `{rule}`\n.*?```python\n(.*?)```", page, re.DOTALL)[1]
    assert found_in(example) == marked(re.sub("# here.*", f"# {rule}", example))


def test_a_script_that_cannot_run_still_gets_warnings_and_can_silence_them(tmp_path):
    path = tmp_path / "a.py"
    text = "raise ValueError\n" + QISKIT + "qc.rx(90, 0)  # qdebug: ignore[angle-in-degrees]\n"
    path.write_text(text + "qc.rx(90, 1); note = '# qdebug: ignore'\n# qdebug: ignore[late]\n")
    warnings = [(7, "angle-in-degrees"), (8, "unknown-rule")]
    assert linted(path) == (2, warnings)
    assert linted(path, "--no-run") == (0, warnings)
    assert linted(path, "--no-run", "--strict", "--disable", "angle-in-degrees") == (1, warnings[1:])
    path.write_text("qc = (\n")
    assert "not valid Python" in qdebug("lint", path, "--no-run").out


def test_a_notebook_is_one_script_whose_cells_display_their_last_lines(tmp_path):
    cells = [
        "%matplotlib inline\n" + QISKIT + "# qdebug: ignore-file[control-list]",
        "qc.cx([0, 1], 2)\n%timeit qc.decompose()\nqc.inverse()",
        "%%bash\nqc.rx(90, 0)",
        "qc.inverse()\nqc.draw()",
    ]
    path = tmp_path / "a.ipynb"
    path.write_text(json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]}))
    printed = qdebug("lint", path, "--no-run").out
    assert re.findall(r"warning\[(.*?)\].*\n.*:(cell \d:\d)", printed) == [("discarded-result", "cell 4:1")]


RUN = """
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.primitives import StatevectorSampler

def run(qc):
    StatevectorSampler().run([transpile(qc, basis_gates=["rz", "sx", "cx"])], shots=1).result()

def copy_bit(value):
    block = QuantumCircuit(2)
    block.cx(0, 1)
    qc = QuantumCircuit(2)
    if value:
        qc.x(0)
    qc.compose(block, inplace=True)
    qc.measure_all()
    run(qc)

copy_bit(0)
copy_bit(1)
drawn = QuantumCircuit(3)
drawn.cx(0, 1)
for time in range(1, 50):
    drawn.rz(time, 0)

settings = {"alice": 45}
qc = QuantumCircuit(QuantumRegister(2), ClassicalRegister(2), ClassicalRegister(1, "spare"))  # unwritten-register
qc.ry(settings["alice"], 0)  # angle-in-degrees
qc.cx(1, 0)  # control-never-fires
qc.measure([0, 1], [0, 1])
qc.h(0)  # gate-after-measurement
from qiskit_aer import AerSimulator
AerSimulator().run(qc, shots=1).result()
"""


def test_a_run_shows_more_and_leaves_blocks_truth_tables_and_drawings_alone(tmp_path):
    pytest.importorskip("qiskit_aer")
    (tmp_path / "a.py").write_text(RUN)
    assert linted(tmp_path / "a.py") == (0, marked(RUN))


def test_check_shows_a_likely_mistake_beside_a_failure_only(tmp_path):
    pytest.importorskip("qiskit")
    text = "import qdebug\nfrom qiskit import QuantumCircuit\nqc = QuantumCircuit(3)\nqc.h(0)\nqc.cx([0, 1], 2)\n"
    for qubit, code in ((0, 0), (1, 1)):
        (tmp_path / "a.py").write_text(f"{text}qdebug.assert_sup(qc, [{qubit}])\n")
        ran = qdebug("check", tmp_path / "a.py")
        assert (ran.code, ran.out.count("warning[control-list]")) == (code, code)
