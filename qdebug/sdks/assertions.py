"""The Python functions that add assertions to an SDK's circuit.

Each is added at the end of the circuit, as something that its SDK runs as no operation. `qdebug.check` judges it.
`qubits` is one qubit or several, named as the SDK names them.
"""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TypeVar

import numpy as np

from qdebug.language.program.conditions import DEFAULT_TOLERANCE
from qdebug.language.program.statements import Assertion
from qdebug.language.qasm.assertions.counts import table_problem
from qdebug.language.qasm.assertions.state import Amplitudes, ExpectedState, Kets
from qdebug.language.qasm.frontend import parse_statement
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted
from qdebug.language.source.text import Span
from qdebug.sdks.following.ledger import recording
from qdebug.sdks.following.places import calling_place
from qdebug.sdks.markers.carrier import Carrier, note_made
from qdebug.sdks.markers.marker import Marker
from qdebug.sdks.markers.preparations import preparation
from qdebug.sdks.markers.templates import Members, TemplateWriter
from qdebug.sdks.reading.formulas import state_vector
from qdebug.sdks.registry import any_sdk, describe, guard_assertions, owner_of, sdk_of
from qdebug.sdks.sdk import Sdk, Unsupported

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
    stripped: AnyCircuit = owner_of(circuit).carrier().strip(circuit)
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
            raise Unsupported(f"expected a {any_sdk()} circuit, not a `{type(circuit).__name__}`")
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
    expected = assertion.find(ExpectedState) if isinstance(assertion, Assertion) else None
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


# Assertions on probabilities, observables, measured bits and counts. Each is carried as a template.


def assert_probability(
    circuit: object, qubits: object, outcomes: object, at_least: float | None = None, at_most: float | None = None
) -> None:
    """Claims that measuring the qubits would give one of `outcomes` with a probability within these bounds.

    With neither bound, it must be 1. An outcome is a bit string or an integer, in the SDK's own order of bits.
    Nothing is measured, so this goes before the measurements.
    """
    with adding(circuit, "assert-that") as addition:
        targets, writer = addition.qubits(qubits), TemplateWriter(addition.sdk.big_endian)
        if not targets:
            raise Unsupported("`assert_probability` needs a qubit or more")
        is_single = isinstance(outcomes, str) or not isinstance(outcomes, Iterable)
        given = [outcomes] if is_single else list(outcomes)  # type: ignore[call-overload]
        wanted = dict.fromkeys(_outcome(each, len(targets)).replace(" ", "") for each in given)
        if not wanted:
            raise Unsupported("there are no outcomes, so their probability is always 0")
        if wrong := next((bits for bits in wanted if len(bits) != len(targets)), None):
            raise Unsupported(f'"{wrong}" is no outcome of {counted(len(targets), "qubit")}')
        register = writer.register(Members(targets, are_qubits=True))
        quantity = "prob(" + " || ".join(f'{register} == "{bits}"' for bits in wanted) + ")"
        addition.append(" && ".join(f"{quantity} {each}" for each in _bounds(at_least, at_most)), writer.qubits)


def assert_expectation(
    circuit: object, observable: object, value: float, atol: float = DEFAULT_TOLERANCE, *, qubits: object = None
) -> None:
    """Claims that the expectation of the SDK's own Pauli string or sum is `value`, to within `atol`.

    A Qiskit observable is on all the circuit's qubits, or else on `qubits`.
    """
    with adding(circuit, "assert-that") as addition:
        carrier, writer = addition.carrier, TemplateWriter()
        targets = None if qubits is None else addition.qubits(qubits)
        terms = []
        for coefficient, factors in carrier.pauli_terms(circuit, observable, targets):
            paulis = [f"{letter}({writer.qubit(carrier.qubit(circuit, qubit))})" for qubit, letter in factors]
            terms.append(" * ".join(paulis if coefficient == "1.0" and paulis else [coefficient, *paulis]))
        if not writer.qubits:
            raise Unsupported("this observable acts on no qubit, so its value says nothing about the state")
        total = " + ".join(terms).replace(" + -", " - ")
        addition.append(f"expval({total}) ~= {carrier.number(value)}{_tolerance(atol)}", writer.qubits)


def assert_counts(circuit: object, probabilities: Mapping[str, float], atol: float = DEFAULT_TOLERANCE) -> None:
    """Claims that, over all runs, the outcomes so far have these probabilities. Other outcomes have 0.

    Keys are as `qdebug run` prints them: the circuit's bits, or its qubits if it has none.
    """
    with adding(circuit, "assert-counts") as addition:
        if not isinstance(probabilities, Mapping) or not probabilities:
            raise Unsupported('expected outcomes with their probabilities, such as {"00": 0.5, "11": 0.5}')
        writer, registers = TemplateWriter(addition.sdk.big_endian), addition.carrier.outputs(circuit)
        width, tolerance = sum(len(each.items) for each in registers), _tolerance(atol)
        if not width:
            raise Unsupported("the circuit has nothing to count yet")
        table = {_outcome(key, width): _number(odds, "a probability") for key, odds in probabilities.items()}
        if len({key.replace(" ", "") for key in table}) < len(probabilities):
            raise Unsupported("an outcome is listed twice")
        if problem := table_problem(list(table.values()), width, atol):
            is_shots = max(table.values()) > 1
            raise Unsupported(problem, "divide each count by the number of shots" if is_shots else None)
        entries = ", ".join(f'"{key}": {odds!r}' for key, odds in table.items())
        names = ", ".join(writer.register(each) for each in registers)
        addition.append(f"{names} {{ {entries} }}{tolerance}", writer.qubits)


def assert_that(circuit: object, condition: object, atol: float | None = None) -> None:
    """Claims that a condition is true in every run.

    It is the text of an `assert-that` on the circuit's own names, or the SDK's own classical expression.
    """
    with adding(circuit, "assert-that") as addition:
        writer, tolerance = TemplateWriter(addition.sdk.big_endian), "" if atol is None else _tolerance(atol)
        if isinstance(condition, bool):
            message = f"Python has already worked this out as {condition}, before the circuit ran"
            raise Unsupported(message, "give the condition as text, such as 'c == 3'")
        if not isinstance(condition, str):
            addition.append(addition.carrier.condition(circuit, condition) + tolerance, [])
            return
        text = " ".join(condition.split()).rstrip("; ") + tolerance
        try:
            parse_statement(f"assert-that {text}", 3)
        except InputError as error:
            found = error.diagnostics[0]
            hint = "write `&&`, `||` and `!`" if re.search(r"\b(and|or|not)\b", text) else found.help
            raise Unsupported(f"`{text}` is not a condition: {found.message}", hint) from None
        template = writer.text(text, lambda name: addition.carrier.named(circuit, name))
        addition.append(template, writer.qubits)


def _outcome(given: object, width: int) -> str:
    if isinstance(given, Integral):
        if not 0 <= int(given) < 1 << width:
            raise Unsupported(f"{given} is no outcome of {counted(width, 'bit')}", "a bit string goes in quotes")
        return format(int(given), f"0{width}b")
    if not isinstance(given, str) or not re.fullmatch(r"[01_ ]*[01][01_ ]*", given):
        raise Unsupported(f'an outcome is a bit string such as "01", or an integer, and not {given!r}')
    return " ".join(given.replace("_", "").split())


def _number(value: object, what: str) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise Unsupported(f"{what} must be a real number, not {value!r}")
    return float(value)


def _bounds(at_least: float | None, at_most: float | None) -> list[str]:
    given = {">=": at_least, "<=": at_most}
    bounds = {operator: _number(each, "a bound") for operator, each in given.items() if each is not None}
    if not 0 <= bounds.get(">=", 0) <= bounds.get("<=", 1) <= 1:
        raise Unsupported("the bounds must lie from 0 to 1, with `at_least` no greater than `at_most`")
    return [f"{operator} {bound!r}" for operator, bound in bounds.items()] or ["~= 1"]


def _tolerance(atol: float) -> str:
    if _number(atol, "`atol`") < 0:
        raise Unsupported("`atol` cannot be negative")
    return "" if atol == DEFAULT_TOLERANCE else f" atol={float(atol)!r}"
