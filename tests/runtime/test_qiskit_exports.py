"""Qiskit's own exports give Qiskit's own states."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit.classical import expr
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Statevector, partial_trace

from tests.support.programs import executed, final_state, probabilities

EXPORTS = pytest.mark.parametrize("export", [qasm2.dumps, qasm3.dumps], ids=["qasm2", "qasm3"])


def assert_same_state(text, circuit):
    assert abs(np.vdot(final_state(text), Statevector(circuit).data)) == pytest.approx(1, abs=1e-9)


@EXPORTS
def test_random_circuits(export):
    for seed in range(40):
        circuit = random_circuit(5, 6, max_operands=4, seed=seed)
        assert_same_state(export(circuit), circuit)


@EXPORTS
@pytest.mark.parametrize("name", ["bv", "dj", "grover", "qaoa", "qft", "qpeinexact", "qwalk", "vqe_su2", "wstate"])
def test_mqt_bench_circuits(export, name):
    bench = pytest.importorskip("mqt.bench")
    circuit = bench.get_benchmark(name, bench.BenchmarkLevel.ALG, 5).remove_final_measurements(inplace=False)
    assert_same_state(export(circuit), circuit)


def test_reduced_states_from_their_light_cones():
    random = np.random.default_rng(1)
    for seed in range(20):
        circuit = random_circuit(7, 4, max_operands=3, seed=seed)
        run, state = executed(qasm2.dumps(circuit)), Statevector(circuit)
        for _ in range(4):
            kept = sorted(random.choice(7, random.integers(1, 4), replace=False).tolist())
            expected = partial_trace(state, [q for q in range(7) if q not in kept]).data
            assert np.allclose(run.state.engine_for(kept).reduced_state(kept), expected, atol=1e-9)


def test_exported_control_flow():
    circuit = QuantumCircuit(3, 3)
    circuit.h([0, 1])
    circuit.measure([0, 1], [0, 1])
    with circuit.if_test(expr.bit_xor(circuit.clbits[0], circuit.clbits[1])) as otherwise:
        circuit.x(2)
    with otherwise, circuit.for_loop(range(2)):
        circuit.sx(2)
    with circuit.switch(circuit.cregs[0]) as case:
        with case(3):
            circuit.x(2)
        with case(case.DEFAULT):
            pass
    circuit.measure(2, 2)
    assert probabilities(qasm3.dumps(circuit)) == pytest.approx({"100": 0.25, "101": 0.25, "110": 0.25, "011": 0.25})
