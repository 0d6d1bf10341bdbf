"""Exact answers under noise, against the density matrices of Aer and Cirq."""

import json

import cirq
import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import DensityMatrix, Kraus, SparsePauliOp, Statevector, random_quantum_channel, state_fidelity
from qiskit_aer import AerSimulator
from qiskit_aer import noise as aer

import qdebug
from qdebug.runtime.noise.outputs import noisy_counts, noisy_probabilities
from qdebug.runtime.options import Options
from qdebug.sdks.noise import noise_model

RATES = {"error_rate_1q": 0.01, "error_rate_2q": 0.05}
ONE, TWO = ["h", "s", "rx", "ry"], ["cx", "cz"]


def random_circuit(seed, width=4, is_clifford=False):
    random, circuit = np.random.default_rng(seed), QuantumCircuit(width)
    for _ in range(6 * width):
        name = random.choice(["h", "s", *TWO] if is_clifford else ONE + TWO)
        angles = [random.uniform(0, 6)] if name.startswith("r") else []
        getattr(circuit, name)(*angles, *random.permutation(width)[: 2 if name in TWO else 1].tolist())
    return circuit


def aer_model(one, two):
    model = aer.NoiseModel()
    model.add_all_qubit_quantum_error(one, ONE)
    model.add_all_qubit_quantum_error(two, TWO)
    return model


def aer_state(circuit, model=None):
    circuit = circuit.copy()
    circuit.save_density_matrix()
    return AerSimulator(method="density_matrix", noise_model=model).run(circuit).result().data()["density_matrix"]


def outcomes(program, noise=None, shots=None):
    program, options = qdebug.load(program), Options(noise=None if noise is None else noise_model(noise))
    if shots:
        return {key: count / shots for key, count in noisy_counts(program, options, shots).counts.items()}
    return noisy_probabilities(program, options).probabilities


DEPOLARISING = aer_model(aer.depolarizing_error(0.01, 1), aer.depolarizing_error(0.05, 2))
DAMPING = aer_model(
    aer.phase_amplitude_damping_error(0.03, 0.02),
    aer.amplitude_damping_error(0.08).tensor(aer.thermal_relaxation_error(50, 30, 2)),
)


@pytest.mark.parametrize("is_clifford", [False, True])
@pytest.mark.parametrize(("noise", "model"), [(RATES, DEPOLARISING), (DEPOLARISING,) * 2, (DAMPING,) * 2])
def test_similarities_expectations_and_distributions_are_aers(noise, model, is_clifford):
    circuit = random_circuit(3, is_clifford=is_clifford)
    ideal, noisy, asserted = Statevector(circuit), aer_state(circuit, model), circuit.copy()
    observable = SparsePauliOp(["ZZII", "IXYZ", "XIIX", "IIZI"], [0.5, 1, -2, 1])
    qdebug.assert_eq(asserted, range(4), ideal.data, similarity=0.1)
    qdebug.assert_eq(asserted, range(4), circuit, similarity=0.1)
    qdebug.assert_expectation(asserted, observable, 0, atol=9)
    vector, prepared, expectation = qdebug.check(asserted, noise=noise).assertions
    similarity = np.sqrt(state_fidelity(ideal, noisy))
    assert (vector.similarity, prepared.similarity) == pytest.approx((similarity, similarity), abs=1e-6)
    assert expectation.value == pytest.approx(noisy.expectation_value(observable).real, abs=1e-6)
    assert (vector.noise.ideal, expectation.noise.ideal) == pytest.approx((1, ideal.expectation_value(observable).real))
    found = outcomes(circuit, noise)
    assert [found.get(f"{k:04b}", 0) for k in range(16)] == pytest.approx(noisy.probabilities(), abs=1e-6)


def test_readout_errors_misread_each_bit_and_shots_agree():
    circuit, confusion = random_circuit(5, 2), np.array([[0.95, 0.05], [0.2, 0.8]])
    model = aer_model(aer.amplitude_damping_error(0.1), aer.depolarizing_error(0.05, 2))
    expected = aer_state(circuit, model).probabilities() @ np.kron(confusion, np.eye(2))
    model.add_readout_error(confusion, [1])
    circuit.measure_all()
    assert list(outcomes(circuit, model).values()) == pytest.approx(expected, abs=1e-6)
    assert list(outcomes(circuit, model, shots=4000).values()) == pytest.approx(expected, abs=0.03)


def test_a_misread_bit_leaves_its_qubit_alone():
    text = "qubit q; bit[2] c; c[0] = measure q; c[1] = measure q;"
    expected = {"00": 0.81, "01": 0.09, "10": 0.09, "11": 0.01}
    assert outcomes(text, {"error_rate_measurement": 0.1}) == pytest.approx(expected)
    assert outcomes(text, {"error_rate_measurement": 0.1}, 4000) == pytest.approx(expected, abs=0.02)


def test_a_backend_gives_its_own_noise_and_refuses_other_gates():
    backend, circuit = GenericBackendV2(3, coupling_map=[[0, 1], [1, 2]], seed=1), random_circuit(1, 3)
    refused = qdebug.check("qreg q[1]; h q; assert-sup q;", noise=backend)
    assert refused.errors[0].code == "not-on-device"
    assert refused.assertions[0].message == "the run with noise stops at an error before it"
    circuit = transpile(circuit, backend, seed_transpiler=1)
    expected = aer_state(circuit, aer.NoiseModel.from_backend(backend)).probabilities()
    assert list(outcomes(circuit, backend).values()) == pytest.approx(expected, abs=1e-6)


def test_wide_gates_are_exact_too():
    circuit = QuantumCircuit(5)
    circuit.h(range(5))
    circuit.mcx([0, 1, 2], 4)
    circuit.t(4)
    circuit.mcx([4, 3, 1], 0)
    noisy = DensityMatrix.from_label("0" * 5)
    for each in circuit.data:
        qubits = [circuit.find_bit(qubit).index for qubit in each.qubits]
        noisy = noisy.evolve(each.operation, qubits)
        if len(qubits) > 1:
            noisy = 0.9 * noisy + 0.1 * noisy.evolve(Kraus(list(np.eye(256).reshape(256, 16, 16) / 4)), qubits)
    ideal = Statevector(circuit)
    qdebug.assert_eq(circuit, range(5), ideal.data)
    (hit,) = qdebug.check(circuit, noise={"error_rate_2q": 0.1}).assertions
    assert hit.similarity == pytest.approx(np.sqrt(state_fidelity(ideal, noisy)), abs=1e-6)


def test_channels_in_a_qiskit_circuit_survive_a_hand_over():
    circuit = random_circuit(2, 3)
    circuit.append(Kraus(random_quantum_channel(4, seed=1)), [2, 0])
    circuit.append(aer.amplitude_damping_error(0.2), [1])
    circuit.append(aer.pauli_error([("XI", 0.1), ("II", 0.9)]).to_instruction(), [1, 2])
    found = outcomes(qdebug.hand_over(circuit))
    assert list(found.values()) == pytest.approx(aer_state(circuit).probabilities(), abs=1e-6)


def test_channels_in_a_cirq_circuit_are_cirqs():
    a, b = cirq.LineQubit.range(2)
    ideal = cirq.Circuit(cirq.H(a), cirq.CNOT(a, b), cirq.ry(0.4)(b))
    circuit = ideal.with_noise(cirq.depolarize(0.02))
    circuit += [
        cirq.amplitude_damp(0.2)(a),
        cirq.asymmetric_depolarize(error_probabilities={"XI": 0.1, "II": 0.9})(a, b),
    ]
    state = cirq.DensityMatrixSimulator(dtype=np.complex128).simulate(circuit).final_density_matrix
    vector, confusion = ideal.final_state_vector(), np.array([[0.9, 0.1], [0.3, 0.7]])
    measured = circuit + cirq.measure(a, b, key="m", confusion_map={(0,): confusion})
    assert list(outcomes(measured).values()) == pytest.approx(state.diagonal().real @ np.kron(confusion, np.eye(2)))
    qdebug.assert_eq(circuit, [a, b], vector)
    (hit,) = qdebug.check(circuit).assertions
    assert (hit.verdict, hit.similarity) == ("fail", pytest.approx(np.sqrt(np.vdot(vector, state @ vector).real)))


@pytest.mark.parametrize(
    ("pragma", "expected"),
    [
        ("bit_flip(0.1) q[0]", {"00": 0.1, "01": 0.9}),
        ("depolarizing(0.3) q[0]", {"00": 0.2, "01": 0.8}),
        ("generalized_amplitude_damping(0.2, 0.25) q[0]", {"00": 0.05, "01": 0.95}),
        ("two_qubit_depolarizing(0.15) q[0], q[1]", {"00": 0.04, "01": 0.88, "10": 0.04, "11": 0.04}),
        ("kraus([[1, 0], [0, 0.6]], [[0, 0.8im], [0, 0]]) q[0]", {"00": 0.64, "01": 0.36}),
    ],
)
def test_brakets_pragmas(pragma, expected):
    assert outcomes(f"OPENQASM 3.0; qubit[2] q; x q[0];\n#pragma braket noise {pragma}\n") == pytest.approx(expected)


def test_quils_pragmas_replace_the_gate_and_the_readout(tmp_path):
    (path := tmp_path / "a.quil").write_text(
        'DECLARE ro BIT\nX 0\nMEASURE 0 ro\nPRAGMA ADD-KRAUS X 0 "(0 0.8 0.8 0)"\n'
        'PRAGMA ADD-KRAUS X 0 "(0.6i 0 0 0.6i)"\nPRAGMA READOUT-POVM 0 "(1 0.25 0 0.75)"\n'
    )
    assert outcomes(path) == pytest.approx({"0": 0.52, "1": 0.48})


def test_a_file_of_rates_is_read(tmp_path):
    (path := tmp_path / "rates.json").write_text(json.dumps({"error_rate_1q": 0.5, "specific_gate_errors": {"x": 0.2}}))
    assert outcomes("qreg q[1]; x q;", path) == pytest.approx({"0": 0.1, "1": 0.9})
