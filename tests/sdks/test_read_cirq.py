import random
from collections import Counter

import cirq
import numpy as np
import pytest
import sympy

import qdebug
from tests.support.loaded import assert_fits, assert_same_matrix, outcomes_of, unitary_of

A, B, C, D = cirq.LineQubit.range(4)
T, U = sympy.symbols("t u")
VALUES = {"t": -1.37, "u": 0.61}
FAMILIES = [
    *(cirq.XPowGate, cirq.YPowGate, cirq.ZPowGate, cirq.HPowGate, cirq.CXPowGate, cirq.CZPowGate, cirq.CCXPowGate),
    *(cirq.CCZPowGate, cirq.SwapPowGate, cirq.ISwapPowGate, cirq.XXPowGate, cirq.YYPowGate, cirq.ZZPowGate),
]


class Composite(cirq.Gate):
    def _num_qubits_(self):
        return 2

    def _decompose_(self, qubits):
        return [cirq.H(qubits[1]), cirq.CNOT(*qubits[::-1]), cirq.global_phase_operation(1j)]


class Increment(cirq.ArithmeticGate):
    def registers(self):
        return [[2, 2]]

    def with_registers(self, *registers):
        return self

    def apply(self, value):
        return value + 1


SYMBOLIC = [
    *(family(exponent=T, global_shift=shift) for family in FAMILIES for shift in (0, -0.5, 0.3)),
    cirq.rx(T * U - 1 / U),
    cirq.rz(sympy.sin(T) / 3 + sympy.pi * U**2),
    cirq.ms(T),
    cirq.FSimGate(T, U),
    cirq.PhasedFSimGate(T, U, 0.3, T * U, 1.2),
    cirq.PhasedXPowGate(phase_exponent=U, exponent=T),
    cirq.PhasedXPowGate(phase_exponent=U, exponent=T, global_shift=0.2),
    cirq.PhasedXZGate(x_exponent=T, z_exponent=U, axis_phase_exponent=0.3),
    cirq.PhasedISwapPowGate(phase_exponent=U, exponent=T),
    cirq.givens(T),
    cirq.TwoQubitDiagonalGate([T, U, 0.3, 2]),
    cirq.ThreeQubitDiagonalGate([T, U, 0.3, 2, 1, 0, -1, 0.7]),
    cirq.DiagonalGate([T, U, 0.3, 2]),
    cirq.PhaseGradientGate(num_qubits=2, exponent=T),
    cirq.PauliStringPhasorGate(cirq.DensePauliString("XYZ"), exponent_neg=T, exponent_pos=U),
    cirq.PauliInteractionGate(cirq.X, True, cirq.Y, False, exponent=T),
    cirq.ParallelGate(cirq.Y**T, 2),
    cirq.GlobalPhaseGate(sympy.exp(sympy.I * T)),
    cirq.GlobalPhaseGate(1j**T),
    cirq.Y.controlled() ** T,
    cirq.Y.controlled(2) ** T,
]
FIXED = [
    *(cirq.resolve_parameters(gate, VALUES) for gate in SYMBOLIC),
    *(family(exponent=exponent) for family in FAMILIES for exponent in (1, -1, 0.5, -0.5, 0.25, -0.25, 3)),
    *(cirq.X, cirq.Y, cirq.Z, cirq.I, cirq.CSWAP, cirq.IdentityGate(2), cirq.WaitGate(cirq.Duration(nanos=3))),
    cirq.MatrixGate(cirq.testing.random_unitary(8, random_state=1)),
    cirq.QuantumFourierTransformGate(3),
    cirq.inverse(cirq.QuantumFourierTransformGate(3)),
    cirq.QubitPermutationGate([2, 0, 1]),
    cirq.DensePauliString("XIY", coefficient=-1j),
    cirq.PauliStringPhasorGate(cirq.DensePauliString("XIZ"), exponent_neg=0.3),
    cirq.BooleanHamiltonianGate(["a", "b"], ["a ^ b"], 0.4),
    cirq.UniformSuperpositionGate(3, 2),
    cirq.SingleQubitCliffordGate.X_sqrt,
    cirq.CliffordGate.CNOT,
    cirq.circuits.qasm_output.QasmUGate(0.3, 0.5, 1.7),
    cirq.ControlledGate(cirq.Y**0.3, control_values=[0, (0, 1)]),
    cirq.ControlledGate(cirq.H, control_values=cirq.SumOfProducts([[0, 1], [1, 0]])),
    Composite(),
    Increment(),
]


def assert_matches(*operations, **values):
    circuit = cirq.Circuit(cirq.I.on_each(A, B, C, D), operations)
    expected = cirq.resolve_parameters(circuit, values).unitary(qubit_order=[D, C, B, A])
    program = qdebug.load(circuit)
    inputs = {name: value for name, value in values.items() if f"input float {name};" in program.listing.text}
    assert_same_matrix(unitary_of(program, **inputs), expected, operations)


def assert_runs_as_in_cirq(circuit, *keys):
    records = cirq.Simulator(seed=1).run(circuit, repetitions=150).records
    shots = (" ".join("".join(map(str, records[key][shot][-1])) for key in keys) for shot in range(150))
    assert_fits(outcomes_of(circuit), Counter(shots))


@pytest.mark.parametrize("gate", SYMBOLIC + FIXED, ids=lambda gate: type(gate).__name__)
def test_each_gate_with_its_phase_and_under_a_control(gate):
    operation = gate.on(*[C, A, B][: cirq.num_qubits(gate)])
    assert_matches(operation, **VALUES)
    assert_matches(cirq.ControlledOperation([D], operation, control_values=[0]), **VALUES)


@pytest.mark.parametrize("seed", range(8))
def test_random_circuits_with_repeated_subcircuits(seed):
    rng = random.Random(seed)
    invertible = [gate for gate in SYMBOLIC[:45] + FIXED if cirq.inverse(gate, None) is not None]

    def drawn(qubits, count):
        return [gate.on(*rng.sample(qubits, cirq.num_qubits(gate))) for gate in rng.choices(invertible, k=count)]

    inner = cirq.CircuitOperation(cirq.FrozenCircuit(cirq.I.on_each(A, B, C), drawn([A, B, C], 4)))
    moved = inner.with_qubits(C, D, A).with_params({T: 2 * U}).repeat(rng.choice([-2, -1, 0, 3]))
    outer = cirq.CircuitOperation(cirq.FrozenCircuit(inner, drawn([A, B, C], 2)), repetitions=2)
    assert_matches(drawn([A, B, C, D], 6), moved, outer.controlled_by(D), cirq.X(A) * cirq.Z(C), **VALUES)


def test_a_controlled_subcircuit_of_nothing_but_a_phase():
    phase = cirq.CircuitOperation(cirq.FrozenCircuit(cirq.global_phase_operation(1j)))
    assert_same_matrix(unitary_of(cirq.Circuit(phase.controlled_by(cirq.q(0)))), cirq.unitary(cirq.S))


def test_a_symbolic_number_of_repetitions():
    assert_matches(cirq.CircuitOperation(cirq.FrozenCircuit(cirq.T(A), cirq.H(A)), repetitions=T), t=3)


def test_qubits_are_named_as_in_cirq():
    qubits = [cirq.GridQubit(1, 2), cirq.GridQubit(-1, 2), cirq.NamedQubit("alice"), cirq.LineQubit(7)]
    listing = qdebug.load(cirq.Circuit(cirq.H.on_each(qubits))).listing.text
    assert "qubit q_m1_2;\nqubit q_1_2;\nqubit q_7;\nqubit alice;" in listing


def test_results_read_as_in_cirq():
    circuit = cirq.Circuit(cirq.X(A), cirq.measure(A, B, C, key="m", invert_mask=(False, True)), cirq.measure(D, A))
    assert outcomes_of(circuit) == {"110 01": 1}
    assert_runs_as_in_cirq(circuit, "m", "q(3),q(0)")


M, BITS, KEY = sympy.Symbol("m"), sympy.IndexedBase("m"), cirq.MeasurementKey("m")


@pytest.mark.parametrize(
    "condition",
    [
        "m",
        M > 1,
        sympy.Eq(sympy.Mod(M - 3, 2), 1),
        (M / 2 < 1) | sympy.Eq(M**2, 9),
        sympy.Eq(BITS[0], 1) & sympy.Ne(BITS[0], BITS[1]),
        cirq.BitMaskKeyCondition("m", bitmask=2, target_value=2, equal_target=True),
        cirq.KeyCondition(KEY, index=0),
        cirq.BitMaskKeyCondition("m", index=-2, target_value=1),
    ],
    ids=str,
)
def test_conditions(condition):
    circuit = cirq.Circuit(cirq.H(A), cirq.measure(B, A, key="m"), cirq.H(B), cirq.measure(B, A, key="m"))
    circuit += [cirq.X(C).with_classical_controls(condition), cirq.measure(C, key="out")]
    assert_runs_as_in_cirq(circuit, "m", "out")


def test_subcircuits_with_measurements():
    coin = cirq.FrozenCircuit(cirq.ry(1.2)(A), cirq.measure(A, key="m"), cirq.X(B).with_classical_controls("m"))
    end = cirq.measure(B, key="out")
    assert_runs_as_in_cirq(cirq.Circuit(cirq.CircuitOperation(coin, repetitions=3), end), "m", "out")
    named = cirq.CircuitOperation(coin, repetitions=2, use_repetition_ids=True).with_measurement_key_mapping({"m": "k"})
    assert_runs_as_in_cirq(cirq.Circuit(named, end), "0:k", "1:k", "out")
    until = cirq.CircuitOperation(coin, repeat_until=cirq.KeyCondition(KEY))
    assert outcomes_of(cirq.Circuit(until, end)) == pytest.approx({"1 1": 1})


def test_resets_preparations_and_pauli_measurements():
    prepare = cirq.StatePreparationChannel(np.array([0, 0.6, 0.8j, 0]))
    circuit = cirq.Circuit(cirq.H.on_each(A, B, C), prepare(A, B), cirq.reset(C))
    circuit += [cirq.measure_single_paulistring(-cirq.Z(A) * cirq.Z(B), key="p"), cirq.measure(A, B, C, key="m")]
    assert outcomes_of(circuit) == pytest.approx({"0 010": 0.36, "0 100": 0.64})
    assert_runs_as_in_cirq(circuit, "p", "m")


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (cirq.measure(A, B, confusion_map={(0, 1): np.eye(4)}), "confusion map"),
        (cirq.IdentityGate(qid_shape=(3,))(cirq.LineQid(5, 3)), "is a qudit"),
        (cirq.X(A).with_classical_controls("never"), "`never`, which has not been measured"),
        (cirq.testing.SingleQubitGate()(A), "neither a matrix nor a decomposition"),
    ],
)
def test_what_cannot_carry_over_is_named_with_its_place(operation, message):
    with pytest.raises(qdebug.InputError, match=f"{message}.*moment 1"):
        qdebug.load(cirq.Circuit(cirq.Moment(cirq.H(A)), cirq.Moment(operation)))


def test_a_rotation_keeps_the_angle_that_was_written():
    listing = qdebug.load(cirq.Circuit(cirq.ry(0.8)(A), cirq.rx(np.pi / 3)(A), cirq.Z(A) ** 0.3)).listing.text
    assert "ry(0.8) " in listing and "rx(pi/3) " in listing and f"p({0.3 * np.pi!r}) " in listing


@pytest.mark.parametrize("repetitions", [1, -3])
def test_a_controlled_subcircuit_that_is_only_a_phase(repetitions):
    phases = cirq.FrozenCircuit(cirq.global_phase_operation(1j), cirq.global_phase_operation(np.exp(0.3j)))
    circuit = cirq.Circuit(cirq.CircuitOperation(phases, repetitions=repetitions).controlled_by(cirq.LineQubit(0)))
    assert np.allclose(unitary_of(circuit), np.diag([1, (1j * np.exp(0.3j)) ** repetitions]))
