"""A made-up SDK. A circuit is a list of steps, each with a name, qubits and values. Qubit 0 is the lowest bit."""

import numpy as np


class Circuit:
    def __init__(self, width):
        self.width, self.steps = width, []

    def add(self, name, qubits, *values):
        self.steps.append((name, tuple(qubits), values))

    def h(self, qubit):
        self.add("h", [qubit])

    def x(self, qubit):
        self.add("x", [qubit])

    def p(self, angle, qubit):
        self.add("p", [qubit], angle)

    def cx(self, control, target):
        self.add("cx", [control, target])

    def extend(self, other):
        self.steps += other.steps


# Each `c` before one of these names is a control.
MATRICES = {
    "h": lambda: np.array([[1, 1], [1, -1]]) / np.sqrt(2),
    "x": lambda: [[0, 1], [1, 0]],
    "p": lambda angle: np.diag([1, np.exp(1j * angle)]),
    "rz": lambda angle: np.diag(np.exp([-0.5j * angle, 0.5j * angle])),
}


class Simulator:
    def run(self, circuit):
        return evolved(np.eye(1 << circuit.width, dtype=complex)[0], circuit, range(circuit.width))


def evolved(state, circuit, places):
    for name, qubits, values in circuit.steps:
        if name != "note":
            *controls, target = (1 << places[qubit] for qubit in qubits)
            zeros = np.array([k for k in range(len(state)) if k & (sum(controls) | target) == sum(controls)])
            pairs = np.array([zeros, zeros | target])
            state[pairs] = np.array(MATRICES[name.lstrip("c")](*values)) @ state[pairs]
    return state
