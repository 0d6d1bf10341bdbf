"""The inputs of an SDK's circuit go by the SDK's own names and objects."""

import math

import cirq
import pytest
import sympy
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector

import qdebug

THETA, LOOKALIKE = ParameterVector("θ", 3), Parameter("θ_0")


def flips_with_pi():
    """Passes only if θ[0] is π and the two other inputs are 0. θ[1] is not used."""
    circuit = QuantumCircuit(3)
    for qubit, parameter in enumerate([THETA[0], THETA[2], LOOKALIKE]):
        circuit.ry(parameter, qubit)
    qdebug.assert_eq(circuit, [0, 1, 2], "001")
    return circuit


@pytest.mark.parametrize(
    "inputs",
    [
        {THETA[0]: math.pi, THETA[2]: 0},
        {"θ[0]": math.pi, "θ[2]": 0},
        {THETA: [math.pi, 9, 0]},
        {"θ": "{pi, 9, 0}"},
    ],
)
def test_qiskit_parameters_names_and_vectors(inputs):
    for given in (flips_with_pi(), qdebug.hand_over(flips_with_pi())):
        assert qdebug.check(given, inputs={**inputs, LOOKALIKE: 0}).ok
        assert qdebug.check(given, inputs={**inputs, LOOKALIKE: 1}).exit_code == 1


def test_sympy_symbols():
    symbol, qubit = sympy.Symbol("half turns"), cirq.q(0)
    circuit = cirq.Circuit(cirq.X(qubit) ** symbol)
    qdebug.assert_eq(circuit, qubit, "1")
    assert all(qdebug.check(circuit, inputs={key: 1}).ok for key in (symbol, "half turns", "half_turns"))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({Parameter("other"): 1}, "has no input `other`"),
        ({THETA: [1, 2]}, "`θ` is wrong: the vector needs 3 values"),
        ({THETA: [1, 2, 3], "θ[2]": 1}, "given twice"),
        ({7: 1}, "has no input `7`"),
    ],
)
def test_wrong_keys_and_lengths(inputs, message):
    with pytest.raises(qdebug.InputError, match=message):
        qdebug.check(flips_with_pi(), inputs=inputs)
