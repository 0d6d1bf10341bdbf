"""Quil's standard gates, modifiers, `DEFGATE` and noise pragmas. A gate's first qubit is the most significant."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from qdebug.language.gates import matrices
from qdebug.language.gates.channel import kraus_channel, misreading
from qdebug.language.gates.hints import mistyped
from qdebug.language.gates.matrices import Matrix, with_operands_reversed
from qdebug.language.gates.paulis import PAULI_MATRICES
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import counted
from qdebug.language.source.text import Span
from qdebug.sdks.pyquil.quil.expressions import Value, evaluate, written
from qdebug.sdks.pyquil.quil.syntax import NAME, QuilInstruction, split_arguments
from qdebug.sdks.reading.builder import MATRIX_QUBITS, Builder, Callee
from qdebug.sdks.sdk import Unsupported

MODIFIERS = ("DAGGER", "CONTROLLED", "FORKED")
_BOTH = " {q[0]}, {q[1]};"
_XY = "xx_plus_yy(-{p[0]}, 0)" + _BOTH

# name: (parameters, qubits, our gate or the statements that define it)
STANDARD: dict[str, tuple[int, int, str | tuple[str, ...]]] = {
    **{name: (0, 1, name.lower()) for name in "XYZHST"},
    **{name: (1, 1, name.lower()) for name in ("RX", "RY", "RZ")},
    **{name: (0, 2, name.lower()) for name in ("CZ", "SWAP", "ISWAP")},
    **{name: (1, 2, name.lower()) for name in ("RXX", "RYY", "RZZ")},
    "I": (0, 1, "id"),
    "PHASE": (1, 1, "p"),
    "U": (3, 1, "u"),
    "CNOT": (0, 2, "cx"),
    "CCNOT": (0, 3, "ccx"),
    "CSWAP": (0, 3, "cswap"),
    "CPHASE": (1, 2, "cp"),
    "CPHASE00": (1, 2, ("negctrl @ negctrl @ gphase({p[0]})" + _BOTH,)),
    "CPHASE01": (1, 2, ("negctrl @ p({p[0]})" + _BOTH,)),
    "CPHASE10": (1, 2, ("negctrl @ p({p[0]}) {q[1]}, {q[0]};",)),
    "PSWAP": (1, 2, ("swap" + _BOTH, "rzz({p[0]})" + _BOTH, "gphase({p[0]} / 2);")),
    **dict.fromkeys(("SQISW", "SQISWAP"), (0, 2, ("xx_plus_yy(-pi / 2, 0)" + _BOTH,))),
    # The matrix that both quilc and the specification give. The formula printed beside it is another gate.
    "CAN": (3, 2, ("rzz(-{p[0]})" + _BOTH, "rxx({p[1]})" + _BOTH, "ryy({p[2]})" + _BOTH)),
    # As Barenco (1995) defines it. PyQuil's matrix is this one where that is unitary, at alpha = phi.
    "BARENCO": (3, 2, ("cr(2 * {p[2]}, {p[1]})" + _BOTH, "p({p[0]}) {q[0]};")),
    "XY": (1, 2, (_XY,)),
    "PISWAP": (1, 2, (_XY,)),
    "FSIM": (2, 2, (_XY, "cp({p[1]})" + _BOTH)),
    "PHASEDFSIM": (
        5,
        2,
        (
            "p(({p[1]} + {p[2]}) / 2) {q[0]};",
            "p(-({p[1]} + {p[2]}) / 2) {q[1]};",
            _XY,
            "p(({p[1]} - {p[2]}) / 2 - {p[3]}) {q[0]};",
            "p(({p[2]} - {p[1]}) / 2 - {p[3]}) {q[1]};",
            "cp({p[4]})" + _BOTH,
        ),
    ),
}
_FORM = re.compile(r"(.*?)\s*(?:\bAS\s+(MATRIX|PERMUTATION|PAULI-SUM|SEQUENCE))?\s*:")


@dataclass(frozen=True, slots=True)
class Header:
    """The first line of a `DEFGATE` or `DEFCIRCUIT`."""

    name: str
    parameters: list[str]
    operands: list[str]
    form: str

    @classmethod
    def of(cls, definition: QuilInstruction) -> Header:
        name = re.match(NAME, definition.rest)
        parameters, rest = split_arguments(definition.rest[name.end() if name else 0 :].lstrip())
        form = _FORM.fullmatch(rest)
        words = [*(each[1:] for each in parameters), *(form[1].split() if form else ())]
        if not (name and form and all(p[:1] == "%" for p in parameters) and all(re.fullmatch(NAME, w) for w in words)):
            raise InputError("syntax-error", f"expected `{definition.word} NAME(%parameter, …) …:`", definition.span)
        return cls(name.group(), parameters, form[1].split(), form[2] or "MATRIX")


def modified(
    modifiers: Sequence[str], values: Sequence[Value], base: Callable[[Sequence[Value]], Callee]
) -> list[Callee]:
    """Calls on the same operands. `FORKED` makes two: each half of the parameters under one value of its qubit."""
    if not modifiers:
        return [base(values)]
    first, rest = modifiers[0], modifiers[1:]
    if first != "FORKED":
        return [callee.under("inv" if first == "DAGGER" else "ctrl") for callee in modified(rest, values, base)]
    half, odd = divmod(len(values), 2)
    if odd:
        raise InputError("parameter-count", "`FORKED` needs an even number of parameters")
    halves = values[:half], values[half:]
    return [callee.controlled([bit]) for bit, part in enumerate(halves) for callee in modified(rest, part, base)]


def require_count(name: str, noun: str, wanted: int, given: int) -> None:
    if wanted != given:
        code = "parameter-count" if noun == "parameter" else "operand-count"
        raise InputError(code, f"`{name}` takes {counted(wanted, noun)}, not {given}")


def meant_standard(name: str) -> str | None:
    """The standard gate that an unknown name spells in another way, or mistypes."""
    if name.upper() in STANDARD:
        return name.upper()
    same = (quil for quil, (_, _, ours) in STANDARD.items() if ours == name.lower())
    return next(same, None) or mistyped(name.upper(), STANDARD)


def standard(builder: Builder, name: str, values: Sequence[Value], width: int) -> Callee:
    parameters, qubits, meaning = STANDARD[name]
    require_count(name, "parameter", parameters, len(values))
    require_count(name, "qubit", qubits, width)
    arguments = tuple(map(written, values))
    if isinstance(meaning, str):
        return Callee(meaning, arguments)
    return builder.template(name, qubits, meaning, arguments)


def defined(builder: Builder, definition: QuilInstruction, values: Sequence[Value], width: int) -> Callee:
    header = Header.of(definition)
    require_count(header.name, "parameter", len(header.parameters), len(values))
    if any(isinstance(value, str) for value in values):
        message = f"`{header.name}` is defined by a matrix, so its parameters must be numbers, not memory"
        raise Unsupported(message, "write it as a `DEFCIRCUIT` of standard gates")
    known = dict(zip(header.parameters, map(complex, values), strict=True))
    try:
        matrix = _FORMS[header.form](header, [row for row in definition.body if row.word != "#"], known)
        with builder.at(definition.span):
            callee = builder.matrix_gate(header.name, matrix, big_endian=True)
    except (Unsupported, InputError) as error:
        raise InputError("invalid-matrix", str(error), definition.span) from None
    require_count(header.name, "qubit", len(matrix).bit_length() - 1, width)
    return callee


def _number(text: str, known: Mapping[str, complex]) -> complex:
    def look_up(name: str) -> complex:
        if name not in known:
            raise Unsupported(f"`{name}` is not a parameter of this gate")
        return known[name]

    return complex(evaluate(text, known, look_up))


def _matrix(header: Header, rows: list[QuilInstruction], known: Mapping[str, complex]) -> Matrix:
    entries = [[_number(entry, known) for entry in row.text.removesuffix(",").split(",")] for row in rows]
    if any(len(row) != len(entries) for row in entries):
        raise Unsupported(f"the matrix of `{header.name}` is not square")
    return matrices.matrix(entries)


def _permutation(header: Header, rows: list[QuilInstruction], known: Mapping[str, complex]) -> Matrix:
    """Entry k is the column that holds the 1 of row k."""
    entries = [_number(entry, known) for row in rows for entry in row.text.split(",")]
    if set(entries) != set(range(len(entries))):
        raise Unsupported(f"`{header.name}` is not a permutation of 0 to {len(entries) - 1}")
    _require_narrow(header, len(entries).bit_length() - 1)
    return matrices.monomial([int(entry.real) for entry in entries], [1] * len(entries)).T


def _pauli_sum(header: Header, terms: list[QuilInstruction], known: Mapping[str, complex]) -> Matrix:
    """exp(-iH), where H is the sum."""
    _require_narrow(header, len(header.operands))
    hamiltonian = np.zeros((1 << len(header.operands),) * 2, dtype=np.complex128)
    for term in terms:
        factors, rest = split_arguments(term.rest)
        letters = dict(zip(rest.split(), term.word, strict=False))
        fits = len(factors) == 1 and len(rest.split()) == len(letters) == len(term.word)
        if not (fits and set(letters) <= set(header.operands) and set(term.word) <= set(PAULI_MATRICES)):
            raise Unsupported(f"`{term.text}` is not a Pauli term on the qubits of `{header.name}`")
        product = matrices.matrix([[_number(factors[0], known)]])
        for operand in header.operands:
            product = np.kron(product, PAULI_MATRICES[letters.get(operand, "I")]).astype(np.complex128)
        hamiltonian += product
    if not np.allclose(hamiltonian, hamiltonian.conj().T):
        raise Unsupported(f"the coefficients of `{header.name}` must be real")
    energies, states = np.linalg.eigh(hamiltonian)
    result: Matrix = (states * np.exp(-1j * energies)) @ states.conj().T
    return result


def _require_narrow(header: Header, width: int) -> None:
    if width > MATRIX_QUBITS:
        raise Unsupported(f"`{header.name}` needs a matrix, and those are built for at most {MATRIX_QUBITS} qubits")


_FORMS = {"MATRIX": _matrix, "PERMUTATION": _permutation, "PAULI-SUM": _pauli_sum}


# Noise.

_PRAGMA = re.compile(r'(ADD-KRAUS\s+(\S+)|READOUT-POVM)((?:\s+\d{1,18})+)\s*"\s*\(([^"]*)\)\s*"')
_Target = tuple[str, tuple[int, ...]]


class QuilNoise:
    """The noise pragmas of a program. Wherever they stand, they hold for all of it."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._operators: dict[_Target, list[Matrix]] = defaultdict(list)
        self._readouts: dict[_Target, Callee] = {}
        self._unused: dict[_Target, Span] = {}

    def add(self, instruction: QuilInstruction) -> bool:
        """Says whether the instruction is a noise pragma."""
        if instruction.word != "PRAGMA" or not instruction.rest.startswith(("ADD-KRAUS", "READOUT-POVM")):
            return False
        found = _PRAGMA.fullmatch(instruction.rest)
        if not found:
            forms = '`PRAGMA ADD-KRAUS gate qubit… "(entries)"` or `PRAGMA READOUT-POVM qubit "(entries)"`'
            raise InputError("syntax-error", f"expected {forms}")
        target = found[2] or "MEASURE", tuple(map(int, found[3].split()))
        matrix = _pragma_matrix(found[4], len(target[1]))
        self._unused.setdefault(target, instruction.span)
        if found[2]:
            self._operators[target].append(with_operands_reversed(matrix))
        elif len(matrix) == 2 and np.allclose(matrix.sum(axis=0), 1) and (matrix == abs(matrix)).all():
            confusion = misreading(min(1.0, matrix[1, 0].real), min(1.0, matrix[0, 1].real))
            self._readouts[target] = self._builder.channel("misread", confusion)
        else:
            raise InputError("invalid-matrix", "a readout has four probabilities, and each column adds up to 1")
        return True

    def after_gate(self, name: str, numbers: Sequence[int], callee: Callee, qubits: Sequence[str]) -> None:
        """The operators stand for the gate and its noise together, so the gate is divided out of them."""
        target = name, tuple(numbers)
        if target not in self._operators:
            return
        self._unused.pop(target, None)
        if (gate := self._builder.matrix_of(callee)) is None:
            raise Unsupported(f"`{name}` has Kraus operators, so it must be a plain gate with a fixed matrix")
        try:
            channel = kraus_channel(f"noise of {name}", [each @ gate.conj().T for each in self._operators[target]])
        except ValueError as error:
            raise InputError("invalid-matrix", f"the noise of `{name}` is wrong: {error}") from None
        self._builder.call(self._builder.channel("noise", channel), qubits)

    def before_measurement(self, numbers: Sequence[int], qubits: Sequence[str]) -> None:
        target = "MEASURE", tuple(numbers)
        if target in self._readouts:
            self._unused.pop(target, None)
            self._builder.call(self._readouts[target], qubits)

    def in_circuit(self, name: str) -> None:
        """A circuit of gates is defined once for all qubits, so it cannot have the noise of some."""
        if any(name == noisy for noisy, _ in self._operators):
            raise Unsupported(f"`{name}` has Kraus operators on some qubits, so it cannot be used in a `DEFCIRCUIT`")

    def warn_if_unused(self) -> None:
        """A device's model lists every gate, so only one that applies to nothing at all is worth a word."""
        if self._unused and len(self._unused) == len(self._operators) + len(self._readouts):
            with self._builder.at(next(iter(self._unused.values()))):
                self._builder.warn("noise-not-applied", "no instruction of the program gets this noise")


def _pragma_matrix(text: str, width: int) -> Matrix:
    try:
        entries = [complex(word.replace("i", "j")) for word in text.split()]
    except ValueError:
        raise InputError(
            "invalid-matrix", "expected numbers such as `0.5` or `0.1-0.2i`, with spaces between"
        ) from None
    size = math.isqrt(len(entries))
    if size**2 != len(entries) or size != 1 << width:
        raise InputError("invalid-matrix", f"a matrix on these qubits has {4**width:,} entries, not {len(entries)}")
    return np.array(entries, dtype=np.complex128).reshape(size, size)
