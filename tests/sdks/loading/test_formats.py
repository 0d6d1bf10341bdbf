import json
import subprocess
import sys

import cirq
import pytest
from qiskit import QuantumCircuit, qpy
from qiskit.quantum_info import Operator, random_unitary

import qdebug
from qdebug.sdks.assertions import assert_sup
from qdebug.sdks.loading.loader import load_argument
from qdebug.sdks.registry import install_command, require
from tests.support import commands
from tests.support.loaded import assert_same_matrix, outcomes_of, unitary_of

HANDOVER = '__import__("qdebug").hand_over(circuit)'


def flipped(name, qubit):
    circuit = QuantumCircuit(2, name=name)
    circuit.x(qubit)
    return circuit


def test_openqasm_imports_nothing_of_the_readers_and_quil_no_sdk(tmp_path):
    (tmp_path / "a.quil").write_text("H 0\n")
    code = f"""
import sys, qdebug
assert qdebug.load("qubit q;").listing is None
assert not [name for name in sys.modules if name.startswith(("qdebug.sdks.reading", "qdebug.sdks.loading.saved"))]
assert "h q[0];" in qdebug.load({str(tmp_path / "a.quil")!r}).listing.text
assert not {{"qiskit", "cirq", "pyquil", "quil"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def test_a_qpy_file_with_several_circuits(tmp_path):
    path = tmp_path / "both.qpy"
    with path.open("wb") as stream:
        qpy.dump([flipped("low", 0), flipped("high", 1)], stream)
    assert outcomes_of(f"{path}:low") == {"01": 1}
    assert commands.qdebug("run", f"{path}:1", "--format", "json").json["probabilities"] == {"10": 1}
    with pytest.raises(qdebug.InputError, match=r"several circuits; choose `.*:low` or `.*:high`"):
        qdebug.load(path)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(qdebug.InputError, match="Qiskit cannot read"):
        qdebug.load(path)


def test_cirq_json_files(tmp_path):
    circuit = cirq.Circuit(cirq.X(cirq.q(0)), cirq.measure(cirq.q(0), cirq.q(1), key="m"))
    cirq.to_json({"mine": circuit, "shots": 3}, tmp_path / "c.json")
    assert outcomes_of(tmp_path / "c.json") == outcomes_of(f"{tmp_path}/c.json:mine") == {"10": 1}
    assert qdebug.check(tmp_path / "c.json").path == str(tmp_path / "c.json")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.qpy", "qubit q;", "Qiskit cannot read"),
        ("a.json", '{"name": 1}', "holds no circuit"),
        ("a.json", '{"cirq_type": "Circuit", "mom', "Cirq cannot read"),
        ("a.json", '{"cirq_type": "LineQubit", "x": 1}', "holds no circuit"),
        ("a.json", '{"qdebug_circuit": 2}', "has format 2"),
        ("a.txt", '{"qdebug_circuit": 1, "text": "', "cut off or damaged"),
        ("a.quil", "# nothing\n", "acts on no qubit"),
    ],
)
def test_files_that_hold_no_circuit(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(qdebug.InputError, match=message):
        qdebug.load(tmp_path / name)


@pytest.mark.parametrize("name", ["gone.py", "gone.py:build", "gone.qpy", "gone.json", "gone.quil"])
def test_missing_files(tmp_path, name):
    with pytest.raises(qdebug.InputError, match="there is no file"):
        qdebug.load(tmp_path / name)


def test_a_circuit_is_handed_over_by_one_expression(tmp_path):
    circuit = flipped("mine", 0)
    circuit.unitary(random_unitary(4, seed=1), [1, 0])
    assert_sup(circuit, 0)
    text = eval(HANDOVER, {"circuit": circuit})
    assert text.isascii() and "\n" not in text and json.loads(text)["qdebug_circuit"] == 1
    (tmp_path / "paused.json").write_text(text)
    assert_same_matrix(unitary_of(tmp_path / "paused.json"), Operator(circuit).data)
    (hit,) = qdebug.check(text).assertions
    assert (hit.verdict, hit.span.source.path.name, hit.span.text) == (
        "pass",
        "test_formats.py",
        "assert_sup(circuit, 0)",
    )


def test_operations_of_an_object_stand_in_its_listing():
    program = qdebug.load(flipped("mine", 1))
    assert program.source is program.listing and program.source.path is None
    assert program.statements[-1].span.text == "x q[1];"


def test_a_missing_sdk_gets_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "qiskit_aer", None)
    with pytest.raises(qdebug.InputError, match=r'is not installed; install it with `pip install ".*\[qiskit\]"`'):
        require("qiskit_aer")


def test_an_sdk_that_fails_as_it_is_imported_is_an_error_with_the_reason(tmp_path, monkeypatch):
    (tmp_path / "ply.py").write_text("raise AttributeError('no new_halt')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "ply", raising=False)
    with pytest.raises(qdebug.InputError, match=r"cannot be imported \(no new_halt\)"):
        require("ply")


@pytest.mark.parametrize(("version", "is_too_new"), [((3, 12, 9), False), ((3, 13, 0), True)])
def test_pyquils_install_command_names_the_pythons_that_it_needs(monkeypatch, version, is_too_new):
    monkeypatch.setattr(sys, "version_info", version)
    assert ("Python 3.11 or 3.12" in install_command("pyquil")) == is_too_new
    assert "Python" not in install_command("cirq").rpartition("`")[2]


def test_a_closed_standard_input_is_an_error(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(qdebug.InputError, match="standard input, which is closed"):
        load_argument("-")
