"""Assertions for Qiskit, Cirq and PyQuil circuits.

Each is added at the end of the circuit, as something that its SDK runs as no operation. `qdebug.check` judges it.
`qubits` is one qubit or several, named as the SDK names them.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TypeVar

import numpy as np

from qdebug.language.program.statements import Amplitudes, Assertion, Kets
from qdebug.language.qasm.frontend import parse_statement
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted
from qdebug.language.source.text import Span
from qdebug.sdks.reading.builder import Unsupported
from qdebug.sdks.reading.deletions import note_made
from qdebug.sdks.reading.formulas import state_vector
from qdebug.sdks.reading.ledger import recording
from qdebug.sdks.reading.markers import Marker
from qdebug.sdks.reading.places import calling_place
from qdebug.sdks.reading.preparations import preparation
from qdebug.sdks.registry import ANY_SDK, describe, guard_assertions, sdk_of
from qdebug.sdks.sdk import Carrier, Sdk

AnyCircuit = TypeVar("AnyCircuit")


def assert_ent(circuit: object, qubits: object) -> None:
    """Claims that no split of the qubits into two groups leaves the groups uncorrelated."""
    _add(circuit, "assert-ent", qubits)


def assert_sup(circuit: object, qubits: object) -> None:
    """Claims that measuring the qubits has more than one possible outcome."""
    _add(circuit, "assert-sup", qubits)


def assert_eq(circuit: object, qubits: object, state: object, *, similarity: float = 1.0) -> None:
    """Claims that the qubits are in `state`, up to global phase, with at least that similarity.

    `state` is a vector, an integer, a bit string, kets such as `"|00> + |11>"`, or a circuit that prepares it, which
    may use the parameters of `circuit`. Bits are in the SDK's own order: the first qubit is the least significant in
    Qiskit and PyQuil, and the most significant in Cirq.
    """
    _add(circuit, "assert-eq", qubits, state, similarity)


def assert_ineq(circuit: object, qubits: object, state: object, *, similarity: float = 1.0) -> None:
    """Claims that the same `assert_eq` would fail."""
    _add(circuit, "assert-ineq", qubits, state, similarity)


def strip(circuit: AnyCircuit) -> AnyCircuit:
    """A copy without assertions, which compiles exactly as if it never had any."""
    sdk = sdk_of(circuit)
    if sdk is None:
        raise InputError("unsupported-input", f"expected a {ANY_SDK} circuit, not a `{type(circuit).__name__}`")
    stripped: AnyCircuit = sdk.carrier().strip(circuit)
    return stripped


@dataclass(frozen=True)
class Addition:
    """An assertion that is being added to a circuit, by the user's line at `place`."""

    circuit: object
    name: str
    sdk: Sdk
    place: Span | None

    @property
    def carrier(self) -> Carrier:
        return self.sdk.carrier()

    def qubits(self, given: object) -> list[Hashable]:
        targets = [self.carrier.qubit(self.circuit, each) for each in flattened(given)]
        if len(set(targets)) < len(targets):
            raise Unsupported("a qubit is named twice")
        return targets

    def append(self, state: str, targets: Sequence[Hashable], similarity: str = "") -> None:
        marker = Marker(self.name, len(targets), similarity, state)
        ledger = recording()
        marker = marker.made_at(self.place, ledger.next_serial if ledger else None)
        self.carrier.append(self.circuit, marker, targets)
        note_made(self.circuit, marker, self.place)
        if ledger:
            ledger.note_assertion(self.circuit, marker, self.place)


@contextmanager
def adding(circuit: object, name: str) -> Iterator[Addition]:
    """Every assertion is made inside this, which reports what is `Unsupported` at the user's line."""
    place = calling_place()
    try:
        sdk = sdk_of(circuit)
        if sdk is None:
            raise Unsupported(f"expected a {ANY_SDK} circuit, not a `{type(circuit).__name__}`")
        guard_assertions()
        yield Addition(circuit, name, sdk, place)
    except Unsupported as problem:
        raise InputError("invalid-assertion", str(problem), place, problem.help) from None


def _add(circuit: object, name: str, qubits: object, state: object = "", similarity: object = 1.0) -> None:
    with adding(circuit, name) as addition:
        targets = addition.qubits(qubits)
        if addition.sdk.owns(state):
            state, targets = addition.carrier.aligned(state, targets)
        addition.append(_state(state, len(targets), addition.sdk.big_endian), targets, _threshold(similarity))


def flattened(qubits: object) -> Iterator[object]:
    # Qiskit's registers are sequences without saying so.
    is_group = isinstance(qubits, Iterable) or (hasattr(qubits, "__len__") and hasattr(qubits, "__getitem__"))
    if is_group and not isinstance(qubits, str):
        for each in qubits:  # type: ignore[attr-defined]
            yield from flattened(each)
    else:
        yield qubits


def _threshold(similarity: object) -> str:
    if not isinstance(similarity, Real) or not 0 <= float(similarity) <= 1:
        raise Unsupported(f"the similarity must be a number from 0 to 1, not {similarity!r}")
    return "" if float(similarity) == 1 else repr(float(similarity))


def _state(state: object, width: int, big_endian: bool) -> str:
    if sdk_of(state):
        return preparation(describe(state), width, big_endian)
    if isinstance(state, Integral) and not isinstance(state, bool):
        if not 0 <= int(state) < 1 << width:
            raise Unsupported(f"{state} is no state of {counted(width, 'qubit')}", "a bit string goes in quotes")
        return f"|{int(state):0{width}b}>"
    if not isinstance(state, str):
        return _amplitudes(state, width)
    text = f"|{state}>" if re.fullmatch("[01]+", state) else " ".join(state.replace("⟩", ">").split())
    if text:
        _check_width(text, width)
    return text


def _check_width(text: str, width: int) -> None:
    try:
        assertion = parse_statement(Marker("assert-eq", 1, state=text).statement(["q"]), 3)
    except InputError as error:
        raise Unsupported(f"`{text}` is not a state: {error.diagnostics[0].message}") from None
    expected = assertion.expected if isinstance(assertion, Assertion) else None
    if isinstance(expected, Kets):
        fits = all(len(bits) == width for _, bits in expected.terms)
    else:
        fits = isinstance(expected, Amplitudes) and len(expected.values) == 1 << width
    if not fits:
        raise Unsupported(f"`{text}` is not a state of {counted(width, 'qubit')}")


def _amplitudes(state: object, width: int) -> str:
    try:
        vector = np.asarray(state, dtype=np.complex128)
    except (TypeError, ValueError):
        raise Unsupported(f"a `{type(state).__name__}` is not a vector, a string of kets or a circuit") from None
    if vector.shape != (1 << width,):
        raise Unsupported(
            f"a state of {counted(width, 'qubit')} has 2^{width} amplitudes, not the shape {vector.shape}"
        )
    if not np.isfinite(vector).all() or not vector.any():
        raise Unsupported("these amplitudes are no state: they cannot be normalised")
    return state_vector(vector)
