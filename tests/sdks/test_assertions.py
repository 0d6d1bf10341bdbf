import inspect
import io

import cirq
import numpy as np
import pytest
from pyquil import Program
from pyquil.gates import CNOT, H, X
from pyquil.simulation.tools import program_unitary
from qiskit import QuantumCircuit, QuantumRegister, qpy, transpile
from qiskit.primitives import StatevectorSampler
from qiskit.quantum_info import Operator, Statevector, random_statevector
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator

import qdebug
from qdebug.sdks.assertions import assert_ent, assert_eq, assert_ineq, assert_sup

LINE = cirq.LineQubit.range(3)


def verdicts(given):
    result = qdebug.check(given)
    assert not result.errors
    return [hit.verdict for hit in result.assertions]


def in_qiskit():
    circuit = QuantumCircuit(3)
    circuit.x(0)
    circuit.h(1)
    circuit.cx(1, 2)
    return circuit, [0, 1, 2]


def in_cirq():
    return cirq.Circuit(cirq.X(LINE[0]), cirq.H(LINE[1]), cirq.CNOT(*LINE[1:])), LINE


def in_pyquil():
    return Program(X(0), H(1), CNOT(1, 2)), [0, 1, 2]


def own_vector(circuit):
    if isinstance(circuit, Program):
        return program_unitary(Program(X(0), H(1), CNOT(1, 2)), 3)[:, 0]
    return Statevector(circuit) if isinstance(circuit, QuantumCircuit) else circuit.final_state_vector()


def asserted(make):
    circuit, (a, b, c) = make()
    assert_ent(circuit, [b, c])
    assert_ent(circuit, [a, c])
    assert_sup(circuit, c)
    assert_eq(circuit, [a, b, c], own_vector(make()[0]))
    assert_eq(circuit, [c, b], "|00> - |11>")
    assert_eq(circuit, [c, b], "00", similarity=0.7)
    assert_ineq(circuit, a, [1, 0])
    assert_eq(circuit, [a, b, c], make()[0])
    return circuit


EXPECTED = ["pass", "fail", "pass", "pass", "fail", "pass", "pass", "pass"]


@pytest.mark.parametrize("make", [in_qiskit, in_cirq, in_pyquil])
def test_verdicts_stand_at_the_python_lines(make):
    hits, first = qdebug.check(asserted(make)).assertions, inspect.getsourcelines(asserted)[1] + 2
    assert [hit.verdict for hit in hits] == EXPECTED
    assert [hit.line for hit in hits] == list(range(first, first + 8))
    assert hits[0].span.text == "assert_ent(circuit, [b, c])"


@pytest.mark.parametrize(
    ("make", "kets"), [(in_qiskit, "|001> + |111>"), (in_cirq, "|100> + |111>"), (in_pyquil, "|001> + |111>")]
)
def test_kets_are_in_the_sdks_own_order(make, kets):
    circuit, qubits = make()
    assert_eq(circuit, qubits, kets)
    assert_eq(circuit, qubits[::-1], kets)
    assert verdicts(circuit) == ["pass", "fail"]


def test_an_expected_circuit_on_the_targets_keeps_its_qubits():
    circuit, program = cirq.Circuit(cirq.X(LINE[2])), Program(X(2))
    assert_eq(circuit, LINE[::-1], circuit.copy())
    assert_eq(program, [2, 0], Program(X(2)))
    assert verdicts(circuit) == verdicts(program) == ["pass"]


def test_complex_dense_and_sparse_vectors():
    sparse = np.zeros(16, complex)
    sparse[[3, 8]] = -0.6j, -0.8 + 1e-7j
    for state in (random_statevector(16, seed=1), sparse):
        circuit = QuantumCircuit(register := QuantumRegister(4))
        circuit.prepare_state(state, normalize=True)
        assert_eq(circuit, register, state)
        assert_eq(circuit, register, np.conj(state))
        assert verdicts(circuit) == ["pass", "fail"]


def test_a_qiskit_circuit_still_runs_saves_and_transpiles(tmp_path):
    circuit, plain = asserted(in_qiskit), in_qiskit()[0]
    assert Operator(circuit) == Operator(plain)
    qpy.dump(circuit, saved := io.BytesIO())
    (tmp_path / "c.qpy").write_bytes(saved.getvalue())
    assert verdicts(tmp_path / "c.qpy") == EXPECTED
    for each in (circuit, plain):
        each.measure_all()
    for level in (0, 3):
        options = {"coupling_map": CouplingMap.from_line(4), "initial_layout": [1, 0, 3], "seed_transpiler": 1}
        assert (
            verdicts(transpile(circuit, basis_gates=["rz", "sx", "cx"], optimization_level=level, **options))
            == EXPECTED
        )
    aer = [AerSimulator(seed_simulator=1).run(each, shots=50).result().get_counts() for each in (circuit, plain)]
    sampled = [StatevectorSampler(seed=1).run([each]).result()[0].data.meas.get_counts() for each in (circuit, plain)]
    assert (aer[0], sampled[0]) == (aer[1], sampled[1])


def test_a_cirq_circuit_still_runs_saves_and_compiles(tmp_path):
    circuit, plain = asserted(in_cirq), in_cirq()[0]
    np.testing.assert_allclose(circuit.unitary(), plain.unitary())
    cirq.to_json(circuit, tmp_path / "c.json")
    assert verdicts(tmp_path / "c.json") == EXPECTED
    compiled = cirq.optimize_for_target_gateset(circuit, gateset=cirq.CZTargetGateset())
    cirq.testing.assert_allclose_up_to_global_phase(compiled.unitary(), plain.unitary(), atol=1e-8)
    runs = [cirq.Simulator(seed=1).run(each + cirq.measure(*LINE), repetitions=30) for each in (circuit, plain)]
    assert runs[0] == runs[1]


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_a_pyquil_program_still_runs_and_saves(tmp_path):
    from pyquil.pyqvm import PyQVM

    program = asserted(in_pyquil)
    assert Program(program.out()) == program
    (tmp_path / "p.quil").write_text(program.out())
    assert verdicts(tmp_path / "p.quil") == EXPECTED
    assert [hit.line for hit in qdebug.check(tmp_path / "p.quil").assertions] == list(range(4, 12))
    assert qdebug.check(program).failures[0].cone == [1, 2, 3]
    state = PyQVM(3).execute_once(program).wf_simulator.wf
    np.testing.assert_allclose(state.T.ravel(), own_vector(program))


def test_a_later_measurement_of_another_qubit_stays_later():
    circuit, qubits = in_cirq()
    circuit.append([cirq.Z(qubits[2])] * 2)
    assert_sup(circuit, qubits[2])
    circuit.append(cirq.measure(qubits[1]))
    assert_sup(circuit, qubits[2])
    assert verdicts(circuit) == ["pass", "fail"]


def test_assertions_inside_subcircuits_and_blocks():
    inner = QuantumCircuit(1, name="coin")
    inner.h(0)
    assert_sup(inner, 0)
    circuit = QuantumCircuit(2)
    with circuit.for_loop(range(2)):
        circuit.append(inner, [1])
        assert_eq(circuit, 0, "0")
    hits = qdebug.check(circuit).assertions
    assert [(hit.verdict, len(hit.calls)) for hit in hits] == [("pass", 1), ("pass", 0), ("fail", 1), ("pass", 0)]
    coin = cirq.Circuit(cirq.H(LINE[0]))
    assert_sup(coin, LINE[0])
    assert verdicts(cirq.Circuit(cirq.CircuitOperation(coin.freeze(), repetitions=2))) == ["pass", "fail"]


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda c: assert_ent(c, [0]), "needs two qubits"),
        (lambda c: assert_ent(c, [0, 0]), "named twice"),
        (lambda c: assert_sup(c, 7), "no qubit 7"),
        (lambda c: assert_sup("h q;", 0), "not a `str`"),
        (lambda c: assert_eq(c, [0, 1], [1, 0]), r"has 2\^2 amplitudes"),
        (lambda c: assert_eq(c, 0, [0, 0]), "cannot be normalised"),
        (lambda c: assert_eq(c, 0, "|01>"), "not a state of 1 qubit"),
        (lambda c: assert_eq(c, 0, "1, 0 } x q[0]; {"), "cannot hold"),
        (lambda c: assert_eq(c, 0, "0", similarity=2), "from 0 to 1"),
        (lambda c: assert_eq(c, 0, QuantumCircuit(2)), "has 2 qubits"),
        (lambda c: assert_eq(c, 0, QuantumCircuit(1).measure_all(inplace=False)), "only gates"),
    ],
)
def test_a_wrong_assertion_is_refused_at_once(add, message):
    circuit = QuantumCircuit(2)
    with pytest.raises(qdebug.InputError, match=f"test_assertions.py:{add.__code__.co_firstlineno}:.*{message}"):
        add(circuit)
    assert not circuit.data


@pytest.mark.parametrize(
    ("make", "cone"),
    [
        (in_qiskit, "`h q[1]` and `cx q[1], q[2]`"),
        (in_cirq, "`h q[1]` and `cx q[1], q[2]`"),
        (in_pyquil, "`H 1` and `CNOT 1 2`"),
    ],
)
def test_a_failure_quotes_operations_in_place_of_a_listings_lines(make, cone):
    circuit, (_, b, c) = make()
    assert_eq(circuit, [b, c], "01")
    report = str(qdebug.check(circuit))
    assert f"only {cone} can affect these qubits" in report and "line" not in report


def test_a_measurement_in_a_listing_is_quoted():
    circuit = QuantumCircuit(1, 1)
    circuit.h(0)
    circuit.measure(0, 0)
    assert_eq(circuit, 0, "0")
    assert "when c[0] = 1 (`c[0] = measure q[0]`)" in str(qdebug.check(circuit))
