"""In a Cirq circuit, an assertion is a tagged identity in a moment of its own."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import cirq

from qdebug.sdks.reading.builder import Unsupported
from qdebug.sdks.reading.markers import Marker


def qubit(circuit: Any, given: Any) -> Any:
    if not isinstance(given, cirq.Qid) or given.dimension != 2:
        raise Unsupported(f"{given!r} is not a Cirq qubit")
    return given


def aligned(expected: Any, targets: list[Any]) -> tuple[Any, list[Any]]:
    """A circuit on the targets themselves keeps its qubits; one on other qubits is matched in sorted order."""
    if not expected.all_qubits() <= set(targets):
        return expected, targets
    return expected.unfreeze() + cirq.I.on_each(targets), sorted(targets)


def append(circuit: Any, marker: Marker, targets: Iterable[Any]) -> None:
    """It spans all qubits so far, or Cirq would slide a later measurement of another qubit in front of it."""
    if not isinstance(circuit, cirq.Circuit):
        raise Unsupported("a frozen circuit cannot take an assertion", "add it before calling `freeze`")
    qubits = list(dict.fromkeys([*targets, *sorted(circuit.all_qubits())]))
    circuit.append(cirq.Moment(cirq.identity_each(*qubits).with_tags(marker.label)))
