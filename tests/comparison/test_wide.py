"""Pairs at the scale of a device, and small transpiled ones against Qiskit's `Operator`."""

import random

import numpy as np
import pytest

import qdebug
from qdebug import compare
from tests.comparison.test_passes import layered


def routed(circuit, level, coupling=None, **options):
    from qiskit import transpile
    from qiskit.transpiler import CouplingMap

    device = {
        "coupling_map": coupling or CouplingMap.from_heavy_hex(5),
        "basis_gates": ["rz", "sx", "x", "cz", "if_else"],
    }
    return transpile(circuit, optimization_level=level, seed_transpiler=1, **device, **options)


def without(circuit, name):
    """A copy that lacks the middle gate of that name, and that gate's line in the listing."""
    places = [k for k, each in enumerate(circuit.data) if each.name == name]
    changed, place = circuit.copy(), places[len(places) // 2]
    del changed.data[place]
    return changed, place + qdebug.load(changed).listing.text.count("\n") - len(changed.data) + 1


@pytest.mark.parametrize("level", [0, 3])
def test_a_transpiled_circuit_agrees_and_a_dropped_gate_is_placed(level):
    circuit = layered(50, 4)
    transpiled = routed(circuit, level)
    assert compare(circuit, transpiled).holds_for == "every input"
    changed, line = without(transpiled, "sx")
    lane = compare(circuit, changed).lanes[1]
    assert lane.status == "diverged" and lane.edit and len(lane.gates) <= 2 and lane.divergence.input
    assert lane.line - 5 <= line <= lane.last_span.line + 5


def test_clifford_pairs_use_the_tableau():
    chain, fan = (
        ["qubit[100] q;", "h q[0];", *(f"cx q[{k - 1 if near else 0}], q[{k}];" for k in range(1, 100))]
        for near in (1, 0)
    )
    result = compare("\n".join(chain), "\n".join(fan))
    assert (result.holds_for, result.method) == ("zero", "tableau")
    assert compare("\n".join(chain), "\n".join([*fan, "z q[7];"])).exit_code() == 1


def test_phases_that_the_transpiler_drops_before_measurements():
    from qiskit import ClassicalRegister

    circuit = layered(30, 3, measured=False)
    circuit.t(range(30))
    circuit.add_register(ClassicalRegister(30))
    circuit.measure(range(30), range(30))
    transpiled = routed(circuit, 2)
    result = compare(circuit, transpiled, unitary=True)
    assert (result.ok, result.phases_only) == (True, True)
    assert compare(circuit, without(transpiled, "sx")[0]).exit_code() == 1


def test_measurements_and_conditions_on_the_way():
    from qiskit import QuantumCircuit

    circuit = QuantumCircuit(31, 31)
    circuit.ry(0.4, range(0, 31, 2))
    for k in range(1, 30, 2):
        circuit.cx([k - 1, k + 1], k)
        circuit.measure(k, k)
        with circuit.if_test((circuit.clbits[k], 1)):
            circuit.h(k + 1)
        circuit.reset(k)
    transpiled = routed(circuit, 1)
    assert compare(circuit, transpiled).holds_for == "every input"
    assert compare(circuit, without(transpiled, "sx")[0]).exit_code() == 1


def test_unbound_parameters_are_given_values():
    from qiskit.circuit.library import efficient_su2

    circuit = efficient_su2(30, reps=1)
    result = compare(circuit, routed(circuit, 1))
    assert result.ok and len(result.parameters) == 4 and "4 sets of random values" in str(result)
    one, other = (f"input float t; qubit q; h q; rz({angle}) q;" for angle in ("t", "arccos(cos(t))"))
    result = compare(one, other)
    assert result.exit_code() == 1 and f"t = {result.parameters[-1]['t']}" in str(result)
    assert not compare(one, other, inputs=result.parameters[-1]) and compare(one, other, inputs={"t": 1})


def test_a_borrowed_qubit_is_no_fault():
    from qiskit import QuantumCircuit

    circuit = QuantumCircuit(30)
    circuit.h(range(5))
    circuit.mcx([0, 1, 2, 3, 4], 5)
    circuit.ry(0.3, range(30))
    assert compare(circuit, routed(circuit, 1)).holds_for == "zero"


def test_a_small_gate_of_the_library_may_borrow_a_qubit_too():
    from qiskit import QuantumCircuit
    from qiskit.circuit.library import HGate, IntegerComparatorGate, MCMTGate, RYGate, ZGate
    from qiskit.transpiler import CouplingMap

    for gate in (IntegerComparatorGate(2, 1), *(MCMTGate(base, 2, 1) for base in (RYGate(0.3), HGate(), ZGate()))):
        circuit = QuantumCircuit(5)
        circuit.h([0, 1])
        circuit.id([3, 4])
        circuit.append(gate, range(3))
        circuit.h([3, 4])
        assert compare(circuit, routed(circuit, 1, CouplingMap.from_line(5))).holds_for == "zero"


def test_what_cannot_be_proved_is_undecided(monkeypatch):
    from qdebug.engines.equivalence import proof

    monkeypatch.setattr(proof, "_SEARCH_SECONDS", 0.0)
    result = compare(layered(40, 6, seed=1), layered(40, 6, seed=2))
    assert (result.exit_code(), result.lanes[0].status) == (3, "undecided") and "cannot tell" in str(result)


def test_an_assertion_on_a_transpiled_circuit_may_name_the_sources_qubits():
    from qiskit import QuantumCircuit, QuantumRegister

    data = QuantumRegister(3, "data")
    circuit = QuantumCircuit(data)
    circuit.x(0)
    circuit.cx(0, 2)
    transpiled = routed(circuit, 1, initial_layout=[9, 4, 30])
    qdebug.assert_eq(transpiled, data, "101")
    assert qdebug.check(transpiled).ok


def test_small_pairs_match_qiskits_operator(seeds=range(30)):
    from qiskit.circuit.library import RYGate, RZGate, SwapGate
    from qiskit.circuit.random import random_circuit
    from qiskit.quantum_info import Operator
    from qiskit.transpiler import CouplingMap

    verdicts = []
    for seed in seeds:
        rng = random.Random(seed)
        circuit = random_circuit(rng.randint(2, 4), 3, max_operands=3, seed=seed)
        other = routed(circuit, seed % 4, CouplingMap.from_line(circuit.num_qubits))
        gate = rng.choice([None, None, RZGate(1e-7), RZGate(2e-3), RYGate(2e-3), SwapGate()])
        if gate:
            place = rng.choice([0, rng.randrange(len(other.data) + 1), len(other.data)])
            other.append(gate, rng.sample(range(circuit.num_qubits), gate.num_qubits))
            other.data = [*other.data[:place], other.data[-1], *other.data[place:-1]]
        ratio = Operator.from_circuit(other).data @ Operator(circuit).data.conj().T
        verdicts.append(bool(np.allclose(ratio, ratio[0, 0] * np.eye(len(ratio)), atol=1e-4)))
        for pair in ((circuit, other), (other, circuit)):
            assert compare(*pair, unitary=True).exit_code() == (0 if verdicts[-1] else 1), seed
    assert 5 < sum(verdicts) < len(seeds) - 5
