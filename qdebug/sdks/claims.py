"""Assertions on probabilities, observables, measured bits and counts, for Qiskit, Cirq and PyQuil circuits.

Like all others, each is added at the end of the circuit, and `qdebug.check` judges it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real

from qdebug.language.program.conditions import DEFAULT_TOLERANCE
from qdebug.language.program.counts import table_problem
from qdebug.language.qasm.frontend import parse_statement
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted
from qdebug.sdks.assertions import adding
from qdebug.sdks.reading.builder import Unsupported
from qdebug.sdks.reading.templates import Members, TemplateWriter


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
