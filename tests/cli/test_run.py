from tests.support.commands import qdebug
from tests.support.programs import SAMPLES

MENDED = SAMPLES / "mended"


def test_run_draws_a_histogram_and_prints_its_seed():
    assert "101    0.94531" in qdebug("run", MENDED / "grover.qasm").out
    first = qdebug("run", MENDED / "grover.qasm", "--shots", 500, "--format", "json").json
    again = qdebug("run", MENDED / "grover.qasm", "--shots", 500, "--seed", first["seed"], "--format", "json").json
    assert (first == again, sum(first["counts"].values())) == (True, 500)


def test_too_many_outcomes_point_to_shots(write):
    name = write("a.qasm", "qreg q[80]; creg c[80]; h q; measure q -> c;")
    ran = qdebug("run", name)
    assert (ran.code, "--shots" in ran.err) == (3, True)
    assert len(qdebug("run", name, "--shots", 50, "--format", "json").json["counts"]) == 50
