import os

import pytest
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from scipy.stats import chi2_contingency

from tests.support.suites import run_all, run_body

TELEPORT = """qubit[3] q; bit[2] sent; bit m;
ry(1.2) q[0]; h q[1]; cx q[1], q[2]; cx q[0], q[1]; h q[0]; sent = measure q[0:1];
if (sent[1]) x q[2]; if (sent[0]) z q[2]; ry(-1.2) q[2]; x q[2]; m = measure q[2];"""
CHECKS = ["seed 3", "expect output m == 1", "expect marginal sent[0] p1 ~= 0.5 atol=0.08", "expect fidelity > 0.98"]


def test_noise_agrees_with_aers_depolarising_model():
    circuit, shots = QuantumCircuit(3), 40_000
    circuit.h(0)
    for _ in range(4):
        circuit.cx(0, [1, 2]), circuit.rx(0.3, [0, 1, 2]), circuit.rx(-0.3, [0, 1, 2])
    circuit.h(0), circuit.measure_all()
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(1e-3, 1), ["h", "rx"])
    model.add_all_qubit_quantum_error(depolarizing_error(1e-2, 2), ["cx"])
    aer = AerSimulator(noise_model=model, seed_simulator=1).run(circuit, shots=shots).result().get_counts()
    body = "qubit[3] q; h q[0]; for int k in [1:4] { cx q[0], q[1:2]; rx(0.3) q; rx(-0.3) q; } h q[0];"
    ours = run_body(
        body + "bit[3] m = measure q;", f"shots {shots}", "seed 1", "backend noisy", "expect entropy > 0"
    ).counts
    assert 0.03 < 1 - ours["000"] / shots < 0.12
    assert chi2_contingency([[counts[key] for key in aer] for counts in (aer, ours)]).pvalue > 0.001


@pytest.mark.parametrize("runtime", ["qdebug", "qiskit", "cirq", "pyquil"])
def test_one_dynamic_test_passes_on_every_runtime(runtime):
    result = run_body(TELEPORT, f"runtime {runtime}", *CHECKS)
    assert (result.status, result.runtime, len(result.counts)) == ("pass", runtime, 4), result.errors


def test_an_sdk_runtime_takes_noise_too():
    body = "qubit[2] q; x q[0]; cx q[0], q[1]; bit[2] m = measure q;"
    result = run_body(
        body, "runtime qiskit", "backend noisy", "shots 20000", "seed 1", 'expect probability "11" ~= 0.992 atol=0.003'
    )
    assert result.status == "pass", result


def test_hardware_is_a_skip():
    result = run_body(TELEPORT, "backend hardware", *CHECKS)
    assert (result.status, result.exit_code, "device" in result.skipped) == ("skip", 0, True)


@pytest.mark.skipif(not os.environ.get("QDEBUG_TEST_INSTALLS"), reason="QDEBUG_TEST_INSTALLS=1 installs other versions")
def test_two_real_qiskit_versions_and_one_that_does_not_exist():
    results = run_all(TELEPORT, 'runtime_version "1.4.2,2.1.0,99.0.0"', *CHECKS)
    assert [(each.name, each.status) for each in results] == [
        ("test_it[qiskit@1.4.2]", "pass"),
        ("test_it[qiskit@2.1.0]", "pass"),
        ("test_it[qiskit@99.0.0]", "error"),
    ]
