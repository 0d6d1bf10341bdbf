"""States in words: ket notation, largest amplitudes first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter

import numpy as np

from qdebug.engines.interface import BeyondEngine, Engine
from qdebug.language.source.prose import complex_text
from qdebug.runtime.backend import entangled_outside

_MATRIX_QUBITS = 6
_SHOWN_BITS = 48
_NOISE = 1e-7
# The factors that need no digits before a ket.
UNIT_FACTORS = {"1": "", "-1": "-", "1i": "i", "-1i": "-i"}

Terms = list[tuple[int, complex]]


def format_amplitude(amplitude: complex, digits: int = 3) -> str:
    real, imaginary = (0.0 if abs(part) < 1e-9 * abs(amplitude) else part for part in (amplitude.real, amplitude.imag))
    return complex_text(complex(real, imaginary), lambda part: f"{part:.{digits}g}", bracketed=True)


def format_entry(number: complex) -> str:
    """An amplitude or a matrix's entry in a cell of its own."""
    text = format_amplitude(number).strip("()") if abs(number) > 1e-9 else "0"
    return {"1i": "i", "-1i": "-i"}.get(text, text)


def format_bits(index: int, width: int) -> str:
    bits = format(index, f"0{width}b")
    return bits if width <= _SHOWN_BITS else f"{bits[:16]}…{bits[-16:]}"


def format_ket(terms: Terms, width: int, most: int = 4) -> str:
    """`0.707|00> - 0.707i|11>`, with the highest bit first."""
    return ket_sum(terms, lambda index: format_bits(index, width), most)


def ket_sum(
    terms: Terms, label: Callable[[int], str], most: int, factor: Callable[[complex], str] = format_amplitude
) -> str:
    """The first `most` terms. `label` writes what stands inside a ket, and `factor` what stands before it."""
    written = [(factor(amplitude), label(index)) for index, amplitude in terms[:most]]
    text = " + ".join(f"{UNIT_FACTORS.get(before, before)}|{inside}>" for before, inside in written)
    return text.replace(" + -", " - ") + (" + …" if len(terms) > most else "")


def largest_first(terms: Terms) -> Terms:
    """Sorts terms by size. Equal amplitudes go by index, whatever rounding did to them."""
    in_order = sorted(terms, key=itemgetter(0))
    fractions, exponents = np.frexp(np.abs([amplitude for _, amplitude in in_order]))
    sizes = np.ldexp(fractions.round(9), exponents)
    return [in_order[k] for k in np.argsort(-sizes, kind="stable").tolist()]


def without_noise(terms: Terms) -> Terms:
    """Drops the terms that are tiny beside the largest. In a wide state, all the amplitudes may be tiny."""
    least = _NOISE * max((abs(amplitude) for _, amplitude in terms), default=0.0)
    return [term for term in terms if abs(term[1]) > least]


def pure_terms(engine: Engine, qubits: Sequence[int], count: int) -> Terms | None:
    """The largest amplitudes of these qubits' own state, the first made positive; None if they have none.

    Raises `BeyondEngine` if the engine cannot tell.
    """
    if len(qubits) <= _MATRIX_QUBITS:
        weights, vectors = np.linalg.eigh(engine.reduced_state(qubits))
        if weights[-1] < 1 - 1e-10:
            return None
        terms = [(index, complex(value)) for index, value in enumerate(vectors[:, -1])]
    else:
        members, unseen = set(qubits), set(qubits)
        while unseen:
            partners = engine.entangled_with(unseen.pop())
            if not members.issuperset(partners):
                return None
            unseen.difference_update(partners)
        terms = engine.largest_amplitudes(qubits, count)
    return with_first_positive(largest_first(without_noise(terms))[:count])


def with_first_positive(terms: Terms) -> Terms:
    """The same state, with the global phase that all states are shown in."""
    phase = abs(terms[0][1]) / terms[0][1] if terms else 1
    return [(index, amplitude * phase) for index, amplitude in terms]


def describe_state(engine: Engine, targets: Sequence[int], names: Callable[[Sequence[int]], str]) -> str:
    """A few words for a failed assertion; empty if the state is beyond describing."""
    try:
        terms = pure_terms(engine, targets, 5)
    except BeyondEngine:
        return ""
    if terms is not None:
        return f"the state is {format_ket(terms, len(targets))}"
    linked = entangled_outside(engine, targets)
    if len(linked) == len(targets):
        return f"{'it is' if len(targets) == 1 else 'they are'} entangled with other qubits"
    return f"{names(linked)} {'is' if len(linked) == 1 else 'are'} entangled with other qubits"
