"""`prob`, `expval`, `negativity` and counts against the values that Qiskit and Cirq compute themselves."""

import random
from collections import defaultdict

import cirq
import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, SparsePauliOp, Statevector, negativity, partial_trace

import qdebug

# Each condition on `q`, with the same in Python on its value.
PREDICATES = {
    "q == 5": lambda q: q == 5,
    'q[1:2] != "10"': lambda q: q >> 1 & 3 != 2,
    "q < 11": lambda q: q < 11,
    "6 <= q && q <= 19": lambda q: 6 <= q <= 19,
    "popcount(q) == 2": lambda q: q.bit_count() == 2,
    "popcount(q) % 2 == 1": lambda q: q.bit_count() % 2,
    "q[0:1] == q[3:4]": lambda q: q & 3 == q >> 3,
    "(q[0] ^ q[2]) && !q[4] || q[1]": lambda q: ((q ^ q >> 2) & 1 and not q >> 4) or q & 2,
    "q[0] == q[1] && q[1] == q[2] && q[2] != q[0]": lambda q: False,
    "(q[0:1] ^ q[1:2]) > 1 || ~q[3:4] == 1": lambda q: (q ^ q >> 1) & 3 > 1 or q >> 3 == 2,
    "q[0:1] + q[2:3] == 3": lambda q: (q & 3) + (q >> 2 & 3) == 3,
    "(q[4] ++ q[0]) == 1": lambda q: q >> 4 and not q & 1,
    "int[5](q) < -3": lambda q: 16 <= q < 29,
}


def scrambled(generator, width, depth=14, is_clifford=False):
    circuit = QuantumCircuit(width)
    for _ in range(depth):
        first, second = generator.sample(range(width), 2)
        if is_clifford:
            getattr(circuit, generator.choice(["h", "s", "sx", "y"]))(first)
        else:
            circuit.u(*(generator.uniform(-3, 3) for _ in range(3)), first)
        getattr(circuit, generator.choice(["cx", "cz"]))(first, second)
    return circuit


def observable(generator, width):
    labels = ["".join(generator.choices("IXYZ", k=width)) for _ in range(5)]
    return SparsePauliOp([*labels, "Y" * width], [generator.uniform(-2, 2) for _ in range(6)])


def values(circuit, **options):
    result = qdebug.check(circuit, **options)
    assert [(hit.verdict, hit.message) for hit in result.assertions if hit.verdict != "pass"] == []
    assert result.ok
    return [hit.value for hit in result.assertions]


@pytest.mark.parametrize(
    ("engine", "seed"), [("auto", 0), ("auto", 1), ("dense", 2), ("mps", 3), ("dd", 4), ("stabilizer", 5)]
)
def test_quantities_match_qiskit(engine, seed):
    generator = random.Random(seed)
    circuit = scrambled(generator, 5, is_clifford=engine == "stabilizer")
    state, wanted = Statevector(circuit), []
    for text, holds in PREDICATES.items():
        wanted.append(float(sum(odds for outcome, odds in enumerate(state.probabilities()) if holds(outcome))))
        qdebug.assert_that(circuit, f"prob({text}) ~= {wanted[-1]!r}")
    for _ in range(3):
        operator = observable(generator, 5)
        wanted.append(state.expectation_value(operator).real)
        qdebug.assert_expectation(circuit, operator, wanted[-1])
    for first, second in (([0], [1]), ([0, 3], [1, 2, 4]), ([4], [1, 2])):
        kept = sorted(first + second)
        reduced = partial_trace(DensityMatrix(state), [k for k in range(5) if k not in kept])
        wanted.append(float(negativity(reduced, [kept.index(k) for k in first])))
        a, b = (" ++ ".join(f"q[{k}]" for k in side) for side in (first, second))
        qdebug.assert_that(circuit, f"negativity({a}, {b}) ~= {wanted[-1]!r}")
    qdebug.assert_counts(circuit, state.probabilities_dict())
    assert values(circuit, engine=engine)[:-1] == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize("is_clifford", [False, True])
def test_the_negativity_of_a_wider_pure_state_matches_its_schmidt_decomposition(is_clifford):
    circuit = scrambled(random.Random(1), 12, 50, is_clifford)
    sizes = np.linalg.svd(Statevector(circuit).data.reshape(-1, 32), compute_uv=False)
    qdebug.assert_that(circuit, "negativity(q[0:4], q[5:11]) > 0")
    assert values(circuit) == pytest.approx([(sizes.sum() ** 2 - 1) / 2], abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_quantities_match_cirq(seed):
    generator = random.Random(seed)
    circuit = cirq.testing.random_circuit(cirq.LineQubit.range(4), 8, 0.9, random_state=seed)
    qubits = cirq.LineQubit.range(4)
    circuit.append(cirq.ry(generator.random()).on_each(qubits))
    state = cirq.final_state_vector(circuit, dtype=np.complex128)
    odds = np.abs(state) ** 2
    paulis = [cirq.PauliString({q: generator.choice("IXYZ") for q in qubits}) * generator.random() for _ in range(4)]
    energy = sum(paulis).expectation_from_state_vector(state, {q: k for k, q in enumerate(qubits)}).real
    qdebug.assert_expectation(circuit, sum(paulis), energy)
    qdebug.assert_probability(circuit, qubits, ["0011", 8], at_least=0)
    qdebug.assert_that(circuit, "prob(q < 3 || q[0]) >= 0")
    circuit.append([cirq.measure(*qubits[:3], key="z"), cirq.measure(qubits[3], key="a")])
    qdebug.assert_counts(circuit, {f"{k >> 1:03b} {k & 1}": each for k, each in enumerate(odds)})
    assert values(circuit)[:3] == pytest.approx([energy, odds[3] + odds[8], odds[:3].sum() + odds[8:].sum()])


def dynamic(generator):
    """A circuit with two rounds of feedback, and each of its branches as (bits, unnormalised state)."""
    circuit, branches = QuantumCircuit(3, 3), [(0, Statevector.from_int(0, 8))]
    for bit in range(2):
        before, after, qubit = scrambled(generator, 3, 4), scrambled(generator, 3, 2), generator.randrange(3)
        circuit.compose(before, inplace=True)
        circuit.measure(qubit, bit)
        with circuit.if_test((circuit.clbits[bit], 1)):
            circuit.compose(after, range(3), inplace=True)
        branches = [
            (bits | value << bit, projected.evolve(after) if value else projected)
            for bits, state in branches
            for value in (0, 1)
            for projected in [state.evolve(before).evolve(np.diag([1 - value, value]), [qubit])]
        ]
    return circuit, branches


@pytest.mark.parametrize("seed", range(4))
def test_a_dynamic_circuit_matches_qiskit_on_each_path_and_over_all(seed):
    generator = random.Random(seed)
    circuit, branches = dynamic(generator)
    operator, counts = observable(generator, 3), defaultdict(float)
    for bits, state in branches:
        weight = np.vdot(state.data, state.data).real
        if weight < 1e-20:
            continue
        normalised = state / np.sqrt(weight)
        with circuit.if_test((circuit.cregs[0], bits)):
            qdebug.assert_expectation(circuit, operator, normalised.expectation_value(operator).real)
        qdebug.assert_that(circuit, f"c != {bits} || prob(q > 2) ~= {float(normalised.probabilities()[3:].sum())!r}")
        for value, odds in enumerate(normalised.probabilities([2])):
            counts[bits | value << 2] += weight * odds
    circuit.measure(2, 2)
    wrong = circuit.copy()
    qdebug.assert_counts(circuit, counts)
    assert len(values(circuit)) > 2
    likeliest, rarest = max(counts, key=counts.get), min(counts, key=counts.get)
    qdebug.assert_counts(wrong, counts | {likeliest: counts[likeliest] - 1e-7, rarest: counts[rarest] + 1e-7})
    assert [hit.kind for hit in qdebug.check(wrong).failures] == ["counts"]


def test_a_dynamic_circuit_matches_cirqs_deferred_measurements():
    a, b = cirq.LineQubit.range(2)
    circuit = cirq.Circuit(
        cirq.ry(1)(a), cirq.measure(a, key="m"), cirq.ry(2)(b).with_classical_controls("m"), cirq.rx(0.4)(b)
    )
    deferred = cirq.defer_measurements(circuit)
    order = [a, b, *(deferred.all_qubits() - {a, b})]
    state = cirq.final_state_vector(deferred, qubit_order=order, ignore_terminal_measurements=True, dtype=np.complex128)
    odds = (np.abs(state) ** 2).reshape(4, 2).sum(axis=1)
    circuit.append(cirq.measure(b, key="out"))
    qdebug.assert_counts(circuit, {f"{k >> 1} {k & 1}": each for k, each in enumerate(odds)})
    assert values(circuit) == [None]
