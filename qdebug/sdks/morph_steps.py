"""The steps of `morph`'s scripts that need no SDK. In every state, qubit 0 is the least significant bit.

Steps, here and in each SDK's `morph_steps.py`, are copied into scripts as text. They are never imported.
"""

import copy
import pickle
import random
from typing import Any

import numpy as np


def compare(expected: Any, actual: Any, tolerance: float) -> None:
    overlap = np.vdot(actual, expected)
    distance = np.linalg.norm(actual * np.exp(1j * np.angle(overlap)) - expected)
    with np.printoptions(precision=4, suppress=True):
        print("source   ", expected)
        print("follow-up", actual)
    print(f"similarity {abs(overlap):.6f}, distance {distance:.2g}")
    if not distance <= tolerance:
        raise SystemExit("the states differ by more than a global phase")
    print("the states agree")


def report(result: Any, tolerance: float) -> None:
    """For qdebug's comparison of two circuits that are too wide to run."""
    print(result)
    similarity = result.lanes[0].similarity
    if result.diverged and (similarity is None or 2 - 2 * similarity > tolerance**2):
        raise SystemExit("the circuits differ")


def on_qubits(state: Any, places: list[int]) -> Any:
    """The state of these qubits, in this order, with all others at 0."""
    values = np.arange(2 ** len(places))
    indices = sum((values >> k & 1) << place for k, place in enumerate(places))
    return np.pad(np.asarray(state, dtype=complex), (0, 2 << max(places)))[indices]


def as_vector(density: Any) -> Any:
    """The vector of a pure state. That of a mixed one comes out too short."""
    density = np.asarray(density, dtype=complex)
    k = np.argmax(np.diag(density).real)
    return density[:, k] / np.sqrt(density[k, k].real)


def edges(shape: str, size: int, seed: int) -> list[tuple[int, int]]:
    """A connected graph on the qubits 0 to size - 1."""
    if shape == "tree":
        return [(random.Random(seed + k).randrange(k), k) for k in range(1, size)]
    line = [(k - 1, k) for k in range(1, size)]
    return [*line, (size - 1, 0)] if shape == "ring" and size > 2 else line


def deep_copied(circuit: Any) -> Any:
    return copy.deepcopy(circuit)


def pickled(circuit: Any) -> Any:
    return pickle.loads(pickle.dumps(circuit))
