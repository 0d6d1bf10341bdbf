"""Circuits of any width whose states are known."""

import math
from itertools import pairwise

import numpy as np

from qdebug.engines.interface import EngineContext
from qdebug.language.gates.gate import Gate
from qdebug.language.gates.table import standard_gate as gate
from qdebug.language.gates.table import unitary


def prepared(kind, gates, **budget):
    engine = kind(EngineContext(), **budget)
    engine.apply(gates)
    return engine


def on_each(name, qubits):
    return [gate(name, qubit) for qubit in qubits]


def rotations(qubits, seed=0):
    random = np.random.default_rng(seed)
    return [gate("u", qubit, parameters=random.uniform(0.3, 2.8, 3).tolist()) for qubit in qubits]


def ghz(qubits):
    return [gate("h", qubits[0])] + [gate("cx", *pair) for pair in pairwise(qubits)]


def w_state(qubits):
    gates = [gate("x", qubits[0])]
    for done, (first, second) in enumerate(pairwise(qubits)):
        angle = 2 * math.acos(math.sqrt(1 / (len(qubits) - done)))
        gates += [gate("cry", first, second, parameters=[angle]), gate("cx", second, first)]
    return gates


def cluster(qubits):
    return on_each("h", qubits) + [gate("cz", *pair) for pair in pairwise(qubits)]


def ring(qubits):
    return [*cluster(qubits), gate("cz", qubits[-1], qubits[0])]


def even_parity(qubits, helpers):
    """The uniform mixture of all patterns with an even number of ones: only all the qubits together show it."""
    gates = ghz(qubits) + on_each("h", qubits)
    return gates + [gate("cx", qubit, helper) for qubit, helper in zip(qubits, helpers, strict=True)]


def braided(circuits, order):
    """The circuits side by side, after idle gates that make a decision diagram stack the qubits in this order."""
    links = [gate("cx", *pair) for pair in pairwise(order)]
    return links + [each for circuit in circuits for each in circuit]


def brickwork(width, depth, seed=0):
    random, gates = np.random.default_rng(seed), []
    for layer in range(depth):
        gates += [gate("ry", qubit, parameters=[random.uniform(0.3, 2.8)]) for qubit in range(width)]
        gates += [gate("cx", qubit, qubit + 1) for qubit in range(layer % 2, width - 1, 2)]
    return gates


def swap_test(control, first, second):
    swaps = [gate("cswap", control, *pair) for pair in zip(first, second, strict=True)]
    return [gate("h", control), *swaps, gate("h", control)]


def phase_flip(qubits, pattern):
    """-1 on one pattern, whose lowest bit must be 1."""
    negated = tuple(qubit for place, qubit in enumerate(qubits) if not pattern >> place & 1)
    return Gate(unitary("z"), (qubits[0],), tuple(qubits[1:]), negated)


def grover(qubits, marked, rounds):
    hadamards, flips = on_each("h", qubits), on_each("x", qubits)
    reflection = [*hadamards, *flips, phase_flip(qubits, (1 << len(qubits)) - 1), *flips, *hadamards]
    return hadamards + [phase_flip(qubits, marked), *reflection] * rounds


def adder(first, second, carry):
    """Adds `first` to `second`, modulo 2^width."""
    stages = list(zip([carry, *first], second, first, strict=False))
    forth = [each for c, b, a in stages for each in (gate("cx", a, b), gate("cx", a, c), gate("ccx", c, b, a))]
    back = [each for c, b, a in stages[::-1] for each in (gate("ccx", c, b, a), gate("cx", a, c), gate("cx", c, b))]
    return forth + back
