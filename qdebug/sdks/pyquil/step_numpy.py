"""Steps PyQuil's numpy simulator. Runs in a worker, and is copied into reproducers: it cannot import qdebug."""

from typing import Any

from pyquil.quilatom import Qubit
from pyquil.quilbase import Gate
from pyquil.simulation import NumpyWavefunctionSimulator


def evolve(state: Any, program: Any, qubits: Any) -> Any:
    """The state after the program has acted on these qubits. Qubit 0 is the least significant bit."""
    width = len(state).bit_length() - 1
    simulator = NumpyWavefunctionSimulator(width)
    simulator.wf = state.reshape((2,) * width)
    for gate in program.instructions:
        moved = Gate(gate.name, gate.params, [Qubit(width - 1 - qubits[q.index]) for q in gate.qubits])
        moved.modifiers = list(gate.modifiers)
        simulator.do_gate(moved)
    return simulator.wf.reshape(-1)
