"""Steps PyQuil's own matrices. Runs in a worker, and is copied into reproducers: it cannot import qdebug."""

from typing import Any

import numpy as np
from pyquil.quilatom import Qubit, substitute_array
from pyquil.quilbase import Gate
from pyquil.simulation import NumpyWavefunctionSimulator, tools


def gate_matrix(program: Any, gate: Any, modifiers: Any, width: int) -> Any:
    """`lifted_gate` honours modifiers, which the simulator does not; it knows a DEFGATE only from its table."""
    table = dict(tools.QUANTUM_GATES)
    for definition in program.defined_gates:
        if definition.name == gate.name:
            values = dict(zip(definition.parameters or [], gate.params))  # noqa: B905
            defined = np.array(substitute_array(definition.matrix, values) if values else definition.matrix, complex)
            tools.QUANTUM_GATES[gate.name] = (lambda *_, matrix=defined: matrix) if values else defined
    small = Gate(gate.name, gate.params, [Qubit(k) for k in reversed(range(width))])
    small.modifiers = modifiers
    try:
        return tools.lifted_gate(small, width)
    finally:
        tools.QUANTUM_GATES.clear()
        tools.QUANTUM_GATES.update(table)


def evolve(state: Any, program: Any, qubits: Any) -> Any:
    """The state after the program has acted on these qubits. Qubit 0 is the least significant bit."""
    width = len(state).bit_length() - 1
    tensor, simulator = state.reshape((2,) * width).copy(), NumpyWavefunctionSimulator(1)
    for gate in program.instructions:
        axes, modifiers = [width - 1 - qubits[q.index] for q in gate.qubits], list(gate.modifiers)
        # A matrix with many controls would be huge, so the outer ones pick a slice of the state.
        where = [slice(None)] * width
        while len(axes) > 6 and modifiers and modifiers[0] == "CONTROLLED":
            where[axes.pop(0)], modifiers = slice(1, 2), modifiers[1:]
        simulator.wf = tensor[tuple(where)]
        tensor[tuple(where)] = simulator.do_gate_matrix(gate_matrix(program, gate, modifiers, len(axes)), axes).wf
    return tensor.reshape(-1)
