import pytest

from tests.support.commands import qdebug

BELL = "qreg q[2];\ncreg c[2];\nh q[0];\ncx q[0], q[1];\nassert-ent q;\nmeasure q -> c;\n"


@pytest.fixture
def bell(tmp_path):
    (tmp_path / "bell.qasm").write_text(BELL)
    return tmp_path / "bell.qasm"


@pytest.mark.parametrize(
    ("target", "line"),
    [
        ("qasm2", "measure q[1] -> c[1];"),
        ("qasm3", "//% assert-ent q;"),
        ("quil", "CNOT 0 1"),
        ("qiskit", "circuit.cx(q[0], q[1])"),
        ("cirq", '    cirq.measure(q[1], q[0], key="c"),'),
        ("pyquil", "program += MEASURE(q[0], c[0])"),
    ],
)
def test_prints_the_program(bell, target, line):
    ran = qdebug("translate", bell, "--to", target)
    assert (ran.code, ran.err) == (0, "") and line in ran.out.splitlines()


def test_output_file_and_json(bell, tmp_path):
    ran = qdebug("translate", bell, "--to", "quil", "-o", tmp_path / "bell.quil", "--format", "json")
    assert ran.json["source"] == (tmp_path / "bell.quil").read_text()
    assert qdebug("run", tmp_path / "bell.quil", "--format", "json").json["probabilities"].keys() == {"00", "11"}


def test_an_error_names_the_construct_and_leaves_the_output_alone(bell, tmp_path):
    bell.write_text(BELL + "while (c == 0) { h q[0]; measure q -> c; }\n")
    (tmp_path / "out.qasm").write_text("kept")
    ran = qdebug("translate", bell, "--to", "qasm2", "-o", tmp_path / "out.qasm", "--format", "json")
    (error,) = ran.json["errors"]
    assert (ran.code, error["line"], error["code"]) == (2, 7, "untranslatable")
    assert error["message"] == "OpenQASM 2 cannot express a loop that depends on a measurement"
    assert (tmp_path / "out.qasm").read_text() == "kept"


def test_the_target_is_required(bell):
    assert qdebug("translate", bell).code == qdebug("translate", bell, "--to", "braket").code == 2
