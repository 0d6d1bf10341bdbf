import math
import random

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qpy, transpile
from qiskit.circuit import (
    AnnotatedOperation,
    Clbit,
    ControlModifier,
    Gate,
    Instruction,
    Parameter,
    ParameterVector,
    PowerModifier,
    Qubit,
    library,
)
from qiskit.circuit.classical import expr, types
from qiskit.circuit.library.standard_gates import get_standard_gate_name_mapping
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector, random_clifford, random_unitary
from qiskit_aer import AerSimulator

import qdebug
from qdebug.language.program.statements import GateDefinition, Subroutine
from tests.support.loaded import assert_fits, assert_same_matrix, outcomes_of, unitary_of

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")
GATES = {name: gate for name, gate in get_standard_gate_name_mapping().items() if isinstance(gate, Gate)}


def drawn(name, rng):
    return GATES[name].base_class(*(rng.uniform(-7, 7) for _ in GATES[name].params))


def holding(operation, rng=None):
    width = max(operation.num_qubits, 1)
    circuit = QuantumCircuit(width)
    circuit.append(operation, (rng or random.Random(0)).sample(range(width), operation.num_qubits))
    return circuit


def assert_matches(circuit):
    assert_same_matrix(unitary_of(circuit), Operator(circuit).data, circuit.data[0].operation.name)


def assert_runs_as_on_aer(circuit):
    simulator = AerSimulator(seed_simulator=1, max_parallel_threads=1)
    assert_fits(outcomes_of(circuit), simulator.run(circuit, shots=1000).result().get_counts())


@pytest.mark.parametrize("name", GATES)
def test_each_standard_gate_under_each_modifier(name):
    rng = random.Random(name)
    gate = drawn(name, rng)
    variants = [gate, gate.inverse(annotated=True), gate.control(2, ctrl_state=1, annotated=True)]
    if gate.num_qubits:
        variants += [gate.control(1, ctrl_state=0, annotated=False), gate.power(0.37, annotated=True).control(1)]
    if hasattr(gate, "ctrl_state"):
        opened = gate.to_mutable()
        opened.ctrl_state = 0
        variants.append(opened)
    for variant in variants:
        assert_matches(holding(variant, rng))


def random_circuit(rng, width, depth):
    circuit = QuantumCircuit(width, global_phase=rng.uniform(0, 6), name=rng.choice(["h", "my gate", "for", "1"]))
    for _ in range(6):
        if depth and rng.random() < 0.4:
            gate = random_circuit(rng, width - 1, depth - 1).to_gate()
            gate = rng.choice([gate, gate.inverse(), gate.control(ctrl_state=0, annotated=True), gate.power(2, True)])
        else:
            gate = drawn(rng.choice([name for name in GATES if GATES[name].num_qubits <= width]), rng)
        circuit.append(gate, rng.sample(range(width), gate.num_qubits))
    return circuit


@pytest.mark.parametrize("seed", range(15))
def test_random_nested_circuits(seed):
    assert_matches(random_circuit(random.Random(seed), 4, 2))


@pytest.mark.parametrize(
    "make",
    [
        lambda: library.UnitaryGate(random_unitary(8, seed=1)),
        lambda: library.UnitaryGate(random_unitary(4, seed=2)).control(1, ctrl_state=0, annotated=False),
        lambda: library.QFTGate(3),
        lambda: library.MCXGate(4, ctrl_state=5),
        lambda: library.MCPhaseGate(0.3, 3, ctrl_state=2),
        lambda: library.MCMTGate(library.HGate(), 2, 2),
        lambda: library.PermutationGate([2, 0, 3, 1]),
        lambda: library.DiagonalGate(np.exp(1j * np.arange(4))),
        lambda: library.PauliGate("XYZ"),
        lambda: library.PauliEvolutionGate(SparsePauliOp(["XX", "ZZ"], [0.3, 0.8]), 0.7),
        lambda: library.HamiltonianGate(np.array([[1, 2], [2, -1]]), 0.4),
        lambda: library.StatePreparation([0.5, 0.5j, -0.5, 0.5]),
        lambda: library.UCRYGate([0.1, 0.2, 0.3, 0.4]),
        lambda: library.LinearFunction([[1, 1], [0, 1]]),
        lambda: library.HalfAdderGate(2),
        lambda: random_clifford(3, seed=3),
    ],
)
def test_library_gates(make):
    assert_matches(holding(make()))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")
def test_a_definition_that_leaves_out_an_unused_ancilla():
    circuit = QuantumCircuit(5)
    circuit.mcx([0, 1, 2], 3, [4], mode="v-chain-dirty")
    plain = QuantumCircuit(5)
    plain.mcx([0, 1, 2], 3)
    assert_same_matrix(unitary_of(circuit), Operator(plain).data)


def test_a_controlled_gate_whose_operations_were_reversed():
    part = QuantumCircuit(1)
    part.h(0)
    part.s(0)
    circuit = part.control(annotated=False).reverse_ops()
    assert_same_matrix(unitary_of(circuit), Operator(circuit).data)


def test_an_evolution_that_transpiling_approximates_says_so():
    circuit = holding(library.PauliEvolutionGate(SparsePauliOp(["X", "Z"]), 0.7))
    assert [warning.code for warning in qdebug.load(circuit).warnings] == ["approximate-evolution"]
    assert_same_matrix(unitary_of(circuit), Operator(circuit.decompose()).data)


def test_a_custom_gate_with_a_standard_name_keeps_its_own_meaning():
    inner = QuantumCircuit(1, name="x")
    inner.h(0)
    circuit = holding(inner.to_gate())
    circuit.x(0)
    assert_matches(circuit)


def random_formula(rng, symbols, depth):
    if not depth:
        return rng.choice(symbols)
    a, b, k = random_formula(rng, symbols, depth - 1), random_formula(rng, symbols, depth - 1), rng.uniform(-3, 3)
    choices = [a + b, a - b, k - a, a * b, a / (b * b + 1), 1 / (a.exp() * 2), -(a**2), (-a) ** 3, 2**a, k * a]
    return rng.choice([*choices, a.sin(), a.abs(), (a + 0.1).sign(), a.arctan(), (a * a + 1) ** (b / 3), a * 1e-7])


def test_unbound_parameters_become_inputs():
    rng, vector = random.Random(0), ParameterVector("θ", 2)
    symbols, values = [*vector, Parameter("t"), Parameter("a + b")], [0.3, -0.8, 0.5, 1.1]
    for _ in range(40):
        inner = QuantumCircuit(1, global_phase=symbols[2])
        inner.u(sum(symbols), random_formula(rng, symbols, 1), random_formula(rng, symbols, 2), 0)
        circuit = QuantumCircuit(2)
        circuit.append(inner.to_gate().control(annotated=True), [1, 0])
        circuit.rx(random_formula(rng, symbols, 2), 1)
        found = unitary_of(circuit, **dict(zip(["θ_0", "θ_1", "t", "a_b"], values, strict=True)))
        bound = circuit.assign_parameters(dict(zip(symbols, values, strict=True)))
        assert_same_matrix(found, Operator(bound).data, circuit.data)
        assert_matches(bound)


def test_binding_reaches_inside_a_controlled_subcircuit():
    t, inner = Parameter("t"), QuantumCircuit(1)
    inner.ry(t, 0)
    circuit = holding(inner.to_gate().control(annotated=False))
    expected = Operator(circuit.assign_parameters([0.8])).data
    assert_same_matrix(unitary_of(circuit.assign_parameters([0.8])), expected)
    assert_same_matrix(unitary_of(circuit, t=0.8), expected)
    assert_same_matrix(unitary_of(circuit.assign_parameters([2 * t]), t=0.4), expected)


def test_subcircuits_are_frames_and_share_a_definition():
    inner, noisy = QuantumCircuit(2, name="bell"), QuantumCircuit(1, name="fresh")
    inner.h(0)
    noisy.reset(0)
    circuit = QuantumCircuit(3)
    for part, qubits in ((inner, [0, 1]), (inner, [2, 1]), (noisy, [0])):
        circuit.append(part, qubits)
    definitions = [(type(s), s.name) for s in qdebug.load(circuit).statements if hasattr(s, "parameters")]
    assert definitions == [(GateDefinition, "bell"), (Subroutine, "fresh")]
    assert outcomes_of(circuit) == {"000": 0.5, "100": 0.5}


def test_initialize_resets_first():
    state = np.array([0.6, 0, 0.48j, -0.64])
    circuit = QuantumCircuit(2)
    circuit.h([0, 1])
    circuit.initialize(state)
    assert outcomes_of(circuit) == pytest.approx(Statevector(state).probabilities_dict())


def test_registers_keep_their_names_and_order():
    x, loose, ancilla = QuantumRegister(2, "x"), Qubit(), QuantumRegister(1, "input")
    first, second = ClassicalRegister(1, "first"), ClassicalRegister(2, "s")
    circuit = QuantumCircuit(x, [loose], ancilla, first, second)
    circuit.x([x[1], loose])
    circuit.delay(100, 0)
    circuit.measure([loose, *x], [first[0], *second])
    assert "qubit[2] x;\nqubit[1] q;\nqubit[1] input_1;\nbit[1] first;" in qdebug.load(circuit).listing.text
    assert_runs_as_on_aer(circuit)


def measured_coins():
    circuit = QuantumCircuit(4, 4)
    circuit.ry(1.1, range(3))
    circuit.measure(range(3), range(3))
    return circuit, circuit.cregs[0]


@pytest.mark.parametrize(
    "condition",
    [
        lambda c: (c, 5),
        lambda c: (c[1], 0),
        lambda c: expr.logic_or(expr.logic_not(c[0]), expr.logic_and(c[1], c[2])),
        lambda c: expr.greater(expr.bit_not(c), 12),
        lambda c: expr.equal(expr.bit_xor(c[0], c[1]), c[2]),
        lambda c: expr.less_equal(expr.bit_and(c, 6), 2),
    ],
)
def test_conditions(condition):
    circuit, c = measured_coins()
    with circuit.if_test(condition(c)) as otherwise:
        circuit.x(3)
    with otherwise:
        circuit.x(0)
        circuit.measure(0, 0)
    circuit.measure(3, 3)
    assert_runs_as_on_aer(circuit)


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        (lambda c: expr.equal(expr.shift_left(c, 2), 4), lambda value: value & 3 == 1),
        (lambda c: expr.index(c, 2), lambda value: value >= 4),
        (lambda c: expr.cast(c, types.Bool()), lambda value: value != 0),
    ],
)
def test_conditions_that_aer_refuses_or_inverts(condition, holds):
    circuit, c = measured_coins()
    with circuit.if_test(condition(c)):
        circuit.x(3)
    circuit.measure(3, 3)
    assert set(outcomes_of(circuit)) == {f"{holds(value):d}{value:03b}" for value in range(8)}


@pytest.mark.parametrize("layout", ["loose first", "loose last", "overlapping", "reordered", "empty"])
def test_keys_are_those_of_get_counts(layout):
    bits = [Clbit() for _ in range(4)]
    groups = {
        "loose first": [bits[1:3], bits[3:]],
        "loose last": [bits[:3]],
        "overlapping": [bits, bits[:2]],
        "reordered": [bits[3:], bits[:3]],
        "empty": [[], bits[:1], [], bits[1:]],
    }[layout]
    circuit = QuantumCircuit(QuantumRegister(2), bits, *(ClassicalRegister(bits=group) for group in groups))
    circuit.x(0)
    circuit.measure([0, 1, 0], [0, 1, 2])
    (key,) = AerSimulator().run(circuit, shots=1).result().get_counts()
    assert outcomes_of(circuit) == pytest.approx({key: 1})


def test_ibm_s_mid_circuit_measurement_also_through_qpy(tmp_path):
    circuit = QuantumCircuit(2, 2)
    circuit.h(0)
    circuit.append(Instruction("measure_2", 1, 1, []), [0], [0])
    with circuit.if_test((0, 1)):
        circuit.x(1)
    circuit.measure(1, 1)
    with (tmp_path / "a.qpy").open("wb") as stream:
        qpy.dump(circuit, stream)
    for given in (circuit, tmp_path / "a.qpy"):
        assert outcomes_of(given) == pytest.approx({"00": 0.5, "11": 0.5})


@pytest.mark.parametrize("phase", [library.GlobalPhaseGate(0.7), QuantumCircuit(global_phase=0.7).to_gate()])
@pytest.mark.parametrize("modifiers", [[PowerModifier(2)], [PowerModifier(0.5), ControlModifier(1)]])
def test_an_annotated_global_phase(phase, modifiers):
    assert_matches(holding(AnnotatedOperation(phase, modifiers)))


def test_switch_and_loops():
    circuit, c = measured_coins()
    with circuit.switch(c) as case:
        with case(0, 3):
            circuit.x(3)
        with case(1), circuit.for_loop(range(5, 0, -2)) as turn:
            circuit.rx(turn / 2, 3)
            with circuit.if_test((c[3], 1)):
                circuit.break_loop()
            circuit.measure(3, 3)
        with case(case.DEFAULT), circuit.while_loop((c[1], 1)):
            circuit.reset(1)
            circuit.ry(0.4, 1)
            circuit.measure(1, 1)
    circuit.measure(3, 3)
    assert_runs_as_on_aer(circuit)


def test_blocks_built_apart_are_laid_over_their_operands():
    body = QuantumCircuit(2, 2)
    with body.if_test((body.cregs[0], 1)):
        body.x(0)
    body.measure(0, 1)
    circuit = QuantumCircuit(3, 3)
    circuit.x(0)
    circuit.measure(0, 2)
    circuit.if_test((2, True), body, [1, 2], [2, 0])
    assert outcomes_of(circuit) == {"101": 1}


def test_variables_stores_and_wrapping_arithmetic():
    step = expr.Var.new("step", types.Uint(3))
    circuit = QuantumCircuit(QuantumRegister(1), c := ClassicalRegister(3), ClassicalRegister(1), inputs=[step])
    flag = circuit.clbits[3]
    total = circuit.add_var("total", expr.lift(6, types.Uint(3)))
    with circuit.for_loop([4, 9]), circuit.box():
        circuit.store(total, expr.add(total, step))
    circuit.store(expr.index(total, 0), True)
    circuit.store(c, total)
    circuit.x(0)
    circuit.measure(0, flag)
    circuit.store(flag, expr.logic_and(flag, expr.less(expr.sub(total, 7), 7)))
    assert outcomes_of(circuit, step=3) == {"1 101": 1}


def test_a_transpiled_circuit_and_aers_own_instructions():
    circuit = transpile(random_circuit(random.Random(1), 3, 1), basis_gates=["rz", "sx", "cx"], seed_transpiler=0)
    expected = Operator(circuit).data
    circuit.save_statevector()
    assert_same_matrix(unitary_of(circuit), expected)


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (Gate("mystery", 1, []), "`mystery` has no definition"),
        (library.RXGate(math.inf), "inf is not a finite real number"),
    ],
)
def test_what_cannot_carry_over_is_named_with_its_place(operation, message):
    circuit = QuantumCircuit(1, name="mine")
    circuit.h(0)
    circuit.append(operation, [0])
    with pytest.raises(qdebug.InputError, match=f"{message}.*instruction 1 of `mine`"):
        qdebug.load(circuit)


def test_a_weighted_sum_runs_as_qiskit_synthesises_it():
    gate = library.WeightedSumGate(3, [3, 5, 6])
    circuit = QuantumCircuit(gate.num_qubits + 4, gate.num_qubits)
    circuit.h(range(3))
    circuit.append(gate, range(gate.num_qubits))
    circuit.measure(range(gate.num_qubits), range(gate.num_qubits))
    assert outcomes_of(circuit) == pytest.approx(outcomes_of(transpile(circuit, basis_gates=["u", "cx"])))


def test_a_formula_that_qiskit_prints_without_its_brackets():
    a, b, c = map(Parameter, "abc")
    circuit = QuantumCircuit(1)
    circuit.rx(c / -(a * b), 0)
    assert_same_matrix(unitary_of(circuit, a=0.7, b=1.9, c=2), library.RXGate(2 / -(0.7 * 1.9)).to_matrix())


def test_a_bit_of_a_literal():
    circuit = QuantumCircuit(2)
    for place in range(2):
        with circuit.if_test(expr.index(expr.lift(6), place)):
            circuit.x(place)
    assert outcomes_of(circuit) == {"10": 1}
