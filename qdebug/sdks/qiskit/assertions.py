"""In a Qiskit circuit, an assertion is a labelled barrier."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qiskit import circuit as qk

from qdebug.sdks.reading.builder import Unsupported
from qdebug.sdks.reading.markers import Marker


def qubit(circuit: Any, given: Any) -> Any:
    try:
        return circuit.qubits[circuit.find_bit(given).index if isinstance(given, qk.Qubit) else given.__index__()]
    except (qk.CircuitError, IndexError, AttributeError):
        raise Unsupported(f"the circuit has no qubit {given!r}") from None


def aligned(expected: Any, targets: list[Any]) -> tuple[Any, list[Any]]:
    """Qiskit matches circuits by position, as `compose` does."""
    return expected, targets


def append(circuit: Any, marker: Marker, targets: Iterable[Any]) -> None:
    """It spans all qubits, so that no pass can move a measurement of another qubit across it."""
    qubits = list(dict.fromkeys([*targets, *circuit.qubits]))
    circuit.append(qk.Barrier(len(qubits), label=marker.label), qubits)
