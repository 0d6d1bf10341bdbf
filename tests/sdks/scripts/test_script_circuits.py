"""Which circuits of a script are judged, and which one a command takes."""

import json
from pathlib import Path

import pytest

import qdebug
from qdebug.checks.scripts import check_script
from qdebug.language.source.text import Source
from tests.support import commands

QISKIT = (
    "from qdebug import *; from qiskit import QuantumCircuit, qasm2, transpile; from qiskit.circuit import Parameter; "
    "from qiskit.primitives import StatevectorEstimator, StatevectorSampler; from qiskit_aer import AerSimulator"
)
CIRQ = "from qdebug import *; import cirq, sympy; a, b = cirq.LineQubit.range(2)"
PYQUIL = "from qdebug import *; from pyquil import Program; from pyquil.gates import *"
# Its assertion holds only after an X, so it fails if it is judged alone.
BLOCK = """
def block():
    part = QuantumCircuit(1)
    assert_eq(part, 0, "1")
    return part
"""


def verdicts(run):
    return [hit.verdict for hit in check_script(run, qdebug.check).assertions]


@pytest.mark.parametrize(
    "use",
    [
        "qc.compose(block(), inplace=True)",
        "qc = qc.compose(QuantumCircuit(1).compose(block()))",
        "qc.append(block().to_gate(), [0])",
        "qc.append(block(), [0]); qc.measure_all(); AerSimulator().run(transpile(qc, AerSimulator())).result()",
        "part = block(); qc &= part; str(part.decompose()); str(qc.decompose()); part.copy()",
        "qc.compose(block(), inplace=True); qc.measure_all(); [StatevectorSampler().run([qc]) for _ in range(3)]",
        "qc.compose(block(), inplace=True); x, y = qc.copy(), qc.copy(); x.h(0); y.s(0); y.measure_all()",
        "qc.compose(block(), inplace=True); assert check(qc)",
    ],
)
def test_a_building_block_is_judged_once_where_it_is_used(run_text, use):
    text = f"{BLOCK}def main():\n    qc = QuantumCircuit(1); qc.x(0)\n    {use}\nmain()"
    assert verdicts(run_text(QISKIT, text)) == ["pass"]


def test_each_use_and_each_call_of_a_block_is_judged(run_text):
    text = f"""{BLOCK}
shared = block()
for flips in range(2):
    qc = QuantumCircuit(1)
    for _ in range(flips):
        qc.x(0)
    qc.compose(shared, inplace=True)
last = QuantumCircuit(1); last.h(0); last.compose(block(), inplace=True)
"""
    result = check_script(run_text(QISKIT, text), qdebug.check)
    assert [hit.verdict for hit in result.assertions] == ["fail", "pass", "fail"]
    assert "in the circuit made at line 9 with flips = 0" in result.assertions[0].notes


def test_what_two_copies_share_is_judged_once(run_text):
    text = """
        base = QuantumCircuit(1); base.x(0); assert_eq(base, 0, "1")
        one = base.copy(); one.h(0); assert_sup(one, 0)
        two = base.copy(); assert_sup(two, 0)
    """
    hits = check_script(run_text(QISKIT, text), qdebug.check).assertions
    assert [(hit.line, hit.verdict, hit.circuit) for hit in hits] == [
        (2, "pass", "one"),
        (3, "pass", "one"),
        (4, "fail", "two"),
    ]


@pytest.mark.parametrize(
    "use",
    [
        "[qc.assign_parameters([v]) for v in (1, 0)]",
        "qc.measure_all(); StatevectorSampler().run([(qc, [[1], [0]])]).result(); qc.decompose()",
        "qc.measure_all(); StatevectorSampler().run((qc, {t: v}) for v in (1, 0)).result()",
        "StatevectorEstimator().run(pubs=[(transpile(qc, basis_gates=['u']), 'Z', [[1], [0]])]).result()",
        "import pyquil; qc.measure_all(); AerSimulator().run(qc, parameter_binds=[{t: [1, 0]}]).result()",
        "isa = transpile(qc, basis_gates=['u']); [isa.assign_parameters([v]) for v in (1, 0)]",
        "[check(qc, inputs={t: v}) for v in (1, 0)]",
    ],
)
def test_a_template_is_judged_with_each_of_its_values(run_text, use):
    text = f"t = Parameter('θ'); qc = QuantumCircuit(1)\nqc.ry(t, 0)\nassert_sup(qc, 0)\n{use}"
    result = check_script(run_text(QISKIT, text), qdebug.check)
    assert ([hit.verdict for hit in result.assertions], result.errors) == (["pass", "fail"], [])
    assert 3 in result.assertions[1].cone


def test_what_comes_before_any_parameter_is_judged_once(run_text):
    text = """
        qc = QuantumCircuit(1); qc.h(0); assert_sup(qc, 0); qc.ry(Parameter("t"), 0); assert_sup(qc, 0)
        StatevectorEstimator().run([(qc, "Z", [[0.1], [0.2], [0.3], [0.1]])])
    """
    assert verdicts(run_text(QISKIT, text)) == ["pass"] * 4


def test_a_pass_that_breaks_a_circuit_is_caught(run_text):
    text = """
        from qiskit.transpiler import PassManager, TransformationPass
        class Breaking(TransformationPass):
            def run(self, dag):
                dag.remove_all_ops_named("h")
                return dag
        qc = QuantumCircuit(1); qc.h(0); assert_sup(qc, 0)
        broken = PassManager([Breaking()]).run(qc)
    """
    assert verdicts(run_text(QISKIT, text)) == ["fail"]


def test_a_pass_of_the_users_own_is_not_trusted_for_the_name_of_its_module(tmp_path, run_text):
    (tmp_path / "qiskit_passes.py").write_text(
        "from qiskit.transpiler import TransformationPass\n"
        "class Breaking(TransformationPass):\n"
        "    def run(self, dag):\n"
        "        dag.remove_all_ops_named('h')\n"
        "        return dag\n"
    )
    text = f"""
        import sys; sys.path.append({str(tmp_path)!r})
        from qiskit.transpiler import PassManager, passes
        from qiskit_passes import Breaking
        qc = QuantumCircuit(1); qc.h(0); qc.measure_all()
        StatevectorSampler().run([PassManager([each]).run(qc) for each in (Breaking(), passes.RemoveBarriers())])
    """
    ran = [circuit for circuit in run_text(QISKIT, text, "all").circuits if circuit.run]
    assert [circuit.is_as_written for circuit in ran] == [False, True]


@pytest.mark.parametrize(
    "loss",
    [
        "del qc.data[1]",
        "qc.clear()",
        "qc = qasm2.loads(qasm2.dumps(qc))",
        "qc = QuantumCircuit.from_qasm_str(qasm2.dumps(qc))",
        "qc = QuantumCircuit(1).compose(qc.inverse())",
    ],
)
def test_an_assertion_that_ends_up_nowhere_gives_no_pass(run_text, loss):
    text = f"qc = QuantumCircuit(1); qc.h(0)\nassert_sup(qc, 0)\n{loss}\nqc.reset(0); assert_eq(qc, 0, '0')"
    hits = check_script(run_text(QISKIT, text), qdebug.check).assertions
    assert sorted((hit.line, hit.verdict) for hit in hits) == [(3, "undecided"), (5, "pass")]
    assert not qdebug.check(run_text(QISKIT, text, "offered").only_program())


@pytest.mark.parametrize(("angle", "code"), [(0, 1), (1, 2)])
def test_a_failure_explains_why_a_script_raises_after_its_run(run_text, angle, code):
    text = f"qc = QuantumCircuit(1); qc.ry({angle}, 0); assert_sup(qc, 0)\ncheck(qc)\nassert False"
    result = check_script(run_text(QISKIT, text), qdebug.check)
    assert result.exit_code == code
    assert [each.code for each in result.errors + result.warnings] == ["script-error"]


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ("cirq.Circuit(cirq.X(a), part)", ["pass"]),
        ("whole = cirq.Circuit(cirq.X(a)) + part; cirq.Simulator().simulate(whole)", ["pass"]),
        ("cirq.Circuit(cirq.X(a), cirq.CircuitOperation(part.freeze()))", ["pass"]),
        ("c = cirq.Circuit(cirq.X(a)); c.append(part.all_operations()); cirq.optimize_for_target_gateset(c)", ["pass"]),
        (
            "c = cirq.X(a) + part; cirq.DensityMatrixSimulator().simulate(c.with_noise(cirq.bit_flip(0.1)))",
            ["pass", "fail"],
        ),
        (
            "c = cirq.Circuit(cirq.X(a) ** sympy.Symbol('t'), part, cirq.measure(a)); "
            "cirq.Simulator().run_sweep(c, cirq.Points('t', [1, 0]))",
            ["pass", "fail"],
        ),
        (
            "c = cirq.Circuit(cirq.X(a) ** sympy.Symbol('t'), part); "
            "[cirq.resolve_parameters(c, {'t': v}) for v in (1, 0)]",
            ["pass", "fail"],
        ),
    ],
)
def test_cirq_circuits_are_followed(run_text, use, expected):
    text = f"def main():\n    part = cirq.Circuit(); assert_eq(part, a, '1')\n    {use}\nmain()"
    assert verdicts(run_text(CIRQ, text)) == expected


@pytest.mark.parametrize("use", ["Program(X(0)) + part", "Program(X(0), part).copy()", "p = Program(X(0)); p += part"])
def test_pyquil_programs_are_followed(run_text, use):
    text = f"def main():\n    part = Program(); assert_eq(part, 0, '1')\n    {use}\nmain()"
    assert verdicts(run_text(PYQUIL, text)) == ["pass"]


def test_one_circuit_is_the_one_that_was_run_or_holds_the_breakpoint(run_text, warm):
    text = """
        def main():
            first = QuantumCircuit(1)
            first.h(0)
            second = QuantumCircuit(2)
            second.measure_all()
            {}
        main()
    """
    run = run_text(QISKIT, text.format("AerSimulator().run(transpile(second))"), "offered")
    assert run.only_program().statements[0].span.line == 5
    assert run.only_circuit([(warm.source.path, 4)]).created.line == 3
    with pytest.raises(qdebug.InputError, match=r"script.py:1` \(made at line 3\) or `.*:2` \(made at line 5\)"):
        run_text(QISKIT, text.format("pass"), "offered").only_program()


def test_an_edited_module_runs_in_place_of_its_file(run_text, warm):
    path = warm.source.path.with_name("parts.py")
    path.write_text("def prepare(qc):\n    qc.z(0)\n")
    text = "import parts; qc = QuantumCircuit(1); parts.prepare(qc); assert_sup(qc, 0); print('ran')"
    edits = {Source("parts.py", "", path): "def prepare(qc):\n    qc.h(0)\n"}
    edited = run_text(QISKIT, text, edits=edits)
    assert (verdicts(edited), edited.output) == (["pass"], "ran\n")
    assert edited.program(edited.judged[0]).statements[1].span.text == "qc.h(0)"
    assert verdicts(run_text(QISKIT, text)) == ["fail"]


def test_a_call_selects_a_circuit(tmp_path):
    path = tmp_path / "algos.py"
    path.write_text(
        "import qdebug, qiskit\n"
        "def turn(n, angle):\n"
        "    qc = qiskit.QuantumCircuit(n); qc.ry(angle, 0); qdebug.assert_eq(qc, 0, [0.8, 0.6], similarity=0.99)\n"
        "    return qc\n"
        "if __name__ == '__main__': raise ValueError\n"
    )
    assert commands.qdebug("check", f"{path}:turn(5//2, 13/10)").code == 0


def test_a_notebook_has_places_by_cell_and_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = [
        ("markdown", "# Bell"),
        ("code", "!pip install 'qiskit\n%matplotlib inline\nimport qdebug, qiskit\nfiles = !ls\nqiskit.transpile?"),
        ("code", "%%bash\nexit 1"),
        ("code", "%%time\nqc = qiskit.QuantumCircuit(5\n% 3)\nfor k in range(1):\n    %time qc.cx(k, 1)\ndisplay(qc)"),
        ("code", "import asyncio\nawait asyncio.sleep(0)\nqdebug.assert_ent(qc, [0, 1])"),
    ]
    document = {"nbformat": 4, "cells": [{"cell_type": kind, "source": text.splitlines(True)} for kind, text in cells]}
    Path("bell.ipynb").write_text(json.dumps(document))
    (hit,) = qdebug.check("bell.ipynb").assertions
    assert (repr(hit.span), hit.verdict) == ("bell.ipynb:cell 5:3:1", "fail")
    assert [(repr(cause.span), cause.span.text) for cause in hit.causes[:1]] == [
        ("bell.ipynb:cell 4:5:11", "qc.cx(k, 1)")
    ]
    Path("bell.ipynb").write_text('{"cells": 3}')
    with pytest.raises(qdebug.InputError, match="not a notebook"):
        qdebug.check("bell.ipynb")
