import textwrap
from pathlib import Path

import pytest

import qdebug
from qdebug.language.program.program import all_statements
from qdebug.language.program.statements import GateCall
from tests.support import commands
from tests.support.programs import SAMPLES


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="script.py"):
        Path(name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return name

    return write


def lines_of(program):
    """The lines of the gate calls, by gate, for those that stand in a file."""
    found = {}
    for statement in all_statements(program.statements):
        if isinstance(statement, GateCall) and statement.span.source.path:
            found.setdefault(statement.name, []).append(statement.span.line)
    return found


def test_a_failed_assertion_in_a_qiskit_script_is_reported_at_its_line(script, capfd):
    script("""
        from qiskit import QuantumCircuit
        from qdebug.sdks.assertions import assert_ent

        print("not for stdout")
        circuit = QuantumCircuit(3)
        circuit.h(2)
        θ = circuit.cx(0, 1)
        if __name__ == "__main__":
            assert_ent(circuit, [0, 1])
    """)
    ran = commands.qdebug("check", "script.py", "--format", "json")
    (file,) = ran.json["files"]
    (hit,) = file["assertions"]
    assert (ran.code, file["path"], hit["path"], hit["line"], hit["verdict"]) == (
        1,
        "script.py",
        "script.py",
        9,
        "fail",
    )
    assert hit["cone"] == [5, 7]
    assert ("control-always-zero", 7) in [(cause["kind"], cause["line"]) for cause in hit["causes"]]
    assert capfd.readouterr() == ("", "not for stdout\n")


def test_qiskit_lines_survive_subcircuits_blocks_and_edits(script):
    script("def decorate(circuit):\n    circuit.sx(0)\n", "helper.py")
    script("""
        import copy, sys
        from qiskit import QuantumCircuit
        from qiskit.circuit import Parameter
        from helper import decorate

        def build():
            part = QuantumCircuit(2, name="part")
            part.rx(Parameter("t"), 0)
            other = QuantumCircuit(2)
            other.y(1)
            qc = QuantumCircuit(2, 2)
            qc.h([0, 1])
            qc.append(part.to_gate(), [1, 0])
            qc.tdg(0)
            with qc.for_loop(range(2)):
                qc.t(0)
                with qc.if_test((0, 1)) as otherwise:
                    qc.z(1)
                    qc.break_loop()
                with otherwise:
                    qc.compose(other, inplace=True)
            with qc.switch(qc.cregs[0]) as case:
                with case(0):
                    qc.s(0)
            qc.while_loop((0, 1), other, [0, 1], [])
            del qc.data[3]
            decorate(qc)
            qc = copy.deepcopy(qc.assign_parameters([0.5])).compose(other, front=True)
            "é"; qc.cz(0, 1)
            qc.measure_all()
            return qc

        if __name__ == "__main__":
            sys.exit("the main block is not wanted")
    """)
    program = qdebug.load("script.py:build")
    expected = {"rx": [8], "y": [10] * 3, "h": [12, 12], "part": [13], "t": [16], "z": [18], "s": [24], "cz": [29]}
    assert lines_of(program) == expected | {"sx": [2]}
    statements = list(all_statements(program.statements))
    blocks = [
        (type(s).__name__, s.span.line) for s in statements if type(s).__name__ in ("For", "If", "Switch", "While")
    ]
    assert blocks == [("For", 15), ("If", 17), ("Switch", 22), ("While", 25)]
    assert [(s.span.source.name, s.span.text) for s in statements if getattr(s, "name", "") in ("sx", "cz")] == [
        ("helper.py", "circuit.sx(0)"),
        ("script.py", "qc.cz(0, 1)"),
    ]


def test_cirq_lines(script):
    script("""
        import cirq, sympy, sys
        a, b = cirq.LineQubit.range(2)
        inner = cirq.FrozenCircuit(
            cirq.rx(sympy.Symbol("t"))(a),
        )
        circuit = cirq.Circuit(
            cirq.H(a),
            cirq.CircuitOperation(inner).with_qubits(b).with_params({"t": 1}),
            cirq.measure(a, key="m"),
            cirq.X(b).with_classical_controls("m"),
            cirq.Y(a).controlled_by(b).with_tags("mine"),
        )
        sys.exit(0)
    """)
    assert lines_of(qdebug.load("script.py:circuit")) == {"rx": [4], "h": [7], "subcircuit": [8], "x": [10], "cy": [11]}


def test_pyquil_lines(script):
    script("""
        from pyquil import Program
        from pyquil.gates import *
        _part = Program(
            Y(0),
        )
        program = Program(H(0))
        ro = program.declare("ro")
        program += "S 0\\nT 0"
        program.measure(0, ro)
        program.if_then(ro, _part, Program(Z(0)))
        program = program.copy() + [X(0).controlled(1)]
    """)
    program = qdebug.load("script.py")
    assert lines_of(program) == {"h": [6], "s": [8], "t": [8], "y": [4], "z": [10], "x": [11]}
    assert [s.span.line for s in program.statements if getattr(s, "name", "") == "ro"] == [7]


def test_several_circuits_are_listed(script):
    script("from qiskit import QuantumCircuit\nbell = QuantumCircuit(2)\nghz = QuantumCircuit(3)\n")
    with pytest.raises(qdebug.InputError, match=r"choose `script\.py:bell` or `script\.py:ghz`"):
        qdebug.load("script.py")


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("def f():\n    1 / 0\nf()\n", "", "script.py:2:5: .* raises ZeroDivisionError: division by zero"),
        ("x = 1\ndef (\n", "", "script.py:2:1: .* raises SyntaxError"),
        ("import sys\nsys.exit()\nx = 1\n", "", "script.py:2:1: .* exits with status 0"),
        ("x = 1\ninput()\n", "", "script.py:2:1: .* raises EOFError"),
        ("import os\nos._exit(4)\n", "", "ended its process with status 4"),
        ("def main(): pass\n", "", "no circuit in a global variable.*`script.py:main`"),
        ("def build(): pass\n", ":biuld", "did you mean `build`"),
        ("def build(n): pass\n", ":build", "script.py:1:1: `build` needs arguments"),
    ],
)
def test_what_goes_wrong_in_a_script_is_a_clear_error(script, text, name, message):
    with pytest.raises(qdebug.InputError, match=message):
        qdebug.load(script(text) + name)


def test_a_hang_is_stopped_at_its_line(script, monkeypatch):
    monkeypatch.setenv("QDEBUG_SCRIPT_TIMEOUT", "0.5")
    with pytest.raises(qdebug.LimitError, match=r"é\.py:3:1: .* still running after 0\.5 s"):
        qdebug.load(script("import threading\n\nthreading.Event().wait()\n", "é.py"))


def test_what_a_script_leaves_for_its_exit_is_done(script):
    script("import atexit\nleft = open('left', 'w')\nleft.write('open')\natexit.register(open, 'late', 'w')\n")
    with pytest.raises(qdebug.InputError, match="no circuit"):
        qdebug.load("script.py")
    assert Path("left").read_text() == "open" and Path("late").exists()


def test_python_runs_only_when_its_file_is_named(script):
    text = "open('ran', 'w')\n"
    script(text)
    script("X 0\n", "flip.quil")
    assert [file["path"] for file in commands.qdebug("check", ".", "--format", "json").json["files"]] == ["flip.quil"]
    with pytest.raises(qdebug.InputError):
        qdebug.load(text)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("qiskit_teleport.py", [(17, "pass"), (26, "fail")]),
        ("cirq_ghz.py", [(16, "fail")]),
        ("pyquil_grover.py:search", [(14, "pass"), (16, "pass"), (18, "pass")]),
    ],
)
def test_the_samples(name, verdicts):
    assert [(hit.line, hit.verdict) for hit in qdebug.check(SAMPLES / "sdk" / name).assertions] == verdicts
