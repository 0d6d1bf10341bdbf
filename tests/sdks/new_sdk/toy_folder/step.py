"""Steps Toy's simulator, in a lane's worker."""

import toy


def evolve(state, circuit, qubits):
    return toy.evolved(state, circuit, qubits)
