"""Qiskit's state vector as the oracle for engines, and random circuits to hold them to it."""

import itertools

import numpy as np
from qiskit.quantum_info import Operator, Statevector, partial_trace

from qdebug.language.gates.gate import Gate
from qdebug.language.gates.table import BASES, standard_gate, unitary

FAMILIES = ("general", "clifford", "reversible", "undone")

_CLIFFORDS = ("h", "h", "s", "sdg", "x", "y", "z", "sx", "cx", "cx", "cy", "cz", "swap", "iswap", "ecr", "dcx")
_REVERSIBLE = ("x", "x", "x", "x", "x", "swap", "y", "z", "t", "p", "rz", "rzz", "rccx", "h", "ry")
_GENERAL = tuple(name for name, spec in BASES.items() if spec.targets)


def random_gates(family, qubits, count, random):
    """`undone` circuits take most of their gates back, so that qubits become unentangled again."""
    if family == "undone":
        done = random_gates("general", qubits, count // 3, random)
        between = random_gates("reversible", qubits[:2], count - 2 * len(done), random)
        return done + [gate.inverse() for gate in reversed(done)] + between
    gates = []
    while len(gates) < count:
        order = random.permutation(qubits).tolist()
        gate = _clifford(order, random) if family == "clifford" else _controlled(family, order, random)
        gates += [gate] * (len(gate.targets) == len(gate.unitary.matrix).bit_length() - 1)
    return gates


def scrambled(qubits, layers, random):
    """Layers of arbitrary rotations and of CX gates on random pairs."""
    gates = []
    for _ in range(layers):
        gates += [standard_gate("u", qubit, parameters=random.uniform(0.4, 2.7, 3).tolist()) for qubit in qubits]
        order = random.permutation(qubits).tolist()
        gates += [standard_gate("cx", *pair) for pair in zip(order[::2], order[1::2], strict=False)]
    return gates


def _clifford(order, random):
    name = str(random.choice(_CLIFFORDS))
    gate = standard_gate(name, *order[: 2 if name[0] == "c" else BASES[name].targets])
    return Gate(gate.unitary, gate.targets, gate.controls, gate.controls[: random.integers(2)])


def _controlled(family, order, random):
    spec = BASES[str(random.choice(_GENERAL if family == "general" else _REVERSIBLE))]
    controls = order[spec.targets :][: random.choice([0, 0, 0, 1, 1, 1, 2, 2, 3, len(order)])]
    negated = tuple(qubit for qubit in controls if random.random() < 0.4)
    parameters = tuple(random.uniform(0.4, 2.7, len(spec.parameters)).tolist())
    return Gate(unitary(spec.name, parameters), tuple(order[: spec.targets]), tuple(controls), negated)


def _finest(qubits, splits_off):
    """Tries every subset, the smallest first."""
    for size in range(1, len(qubits) // 2 + 1):
        for group in map(list, itertools.combinations(qubits, size)):
            rest = [qubit for qubit in qubits if qubit not in group]
            if splits_off(group, rest):
                return sorted([group, *_finest(rest, splits_off)], key=lambda each: qubits.index(each[0]))
    return [qubits]


class ReferenceState:
    def __init__(self, qubits):
        self.qubits = qubits
        self.state = Statevector.from_int(0, (2,) * len(qubits))

    def copy(self):
        twin = ReferenceState(self.qubits)
        twin.state = self.state.copy()
        return twin

    def _places(self, qubits):
        return [self.qubits.index(qubit) for qubit in qubits]

    def _reads(self, pattern):
        indices = np.arange(self.state.dim)
        tests = [(indices >> self.qubits.index(qubit) & 1) == bit for qubit, bit in pattern.items()]
        return np.all(tests, axis=0)

    def apply(self, gates):
        for gate in gates:
            evolved = self.state.evolve(Operator(gate.unitary.matrix), self._places(gate.targets))
            self.state = Statevector(np.where(self._reads(gate.condition), evolved.data, self.state.data))

    def project(self, qubit, outcome):
        kept = self.state.data * self._reads({qubit: outcome})
        self.state = Statevector(kept / np.linalg.norm(kept))

    def odds(self, qubits):
        return self.state.probabilities(self._places(qubits))

    def _rows(self, qubits):
        width = len(self.qubits)
        axes = [width - 1 - place for place in reversed(self._places(qubits))]
        return np.moveaxis(self.state.data.reshape((2,) * width), axes, range(len(axes))).reshape(1 << len(axes), -1)

    def reduced_state(self, qubits):
        places = self._places(qubits)
        kept = partial_trace(self.state, [place for place in range(len(self.qubits)) if place not in places]).data
        axes = [len(places) - 1 - sorted(places).index(place) for place in reversed(places)]
        axes += [axis + len(places) for axis in axes]
        return kept.reshape((2,) * len(axes)).transpose(axes).reshape(kept.shape)

    def pure_state(self, qubits):
        rows = self._rows(qubits)
        column = rows[:, np.linalg.norm(rows, axis=0).argmax()]
        return column / np.linalg.norm(column)

    def product_groups(self, qubits):
        def density(group):
            rows = self._rows(group)
            return rows @ rows.conj().T

        def splits_off(group, rest):
            return np.linalg.norm(density(group + rest) - np.kron(density(rest), density(group))) <= 1e-9

        return _finest(qubits, splits_off)

    def pure_groups(self, qubits):
        def splits_off(group, _):
            rows, state = self._rows(group), self.pure_state(group)
            return np.linalg.norm(rows - np.outer(state, state.conj() @ rows)) * 2**0.5 <= 1e-9

        return _finest(qubits, splits_off)
