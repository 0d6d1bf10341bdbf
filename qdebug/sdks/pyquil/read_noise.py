"""Quil's noise pragmas. Wherever they stand, they hold for the whole program."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from qdebug.language.gates.channel import kraus_channel, misreading
from qdebug.language.gates.matrices import Matrix, with_operands_reversed
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Span
from qdebug.sdks.pyquil.read_syntax import QuilInstruction
from qdebug.sdks.reading.builder import Builder, Callee, Unsupported

_PRAGMA = re.compile(r'(ADD-KRAUS\s+(\S+)|READOUT-POVM)((?:\s+\d{1,18})+)\s*"\s*\(([^"]*)\)\s*"')
_Target = tuple[str, tuple[int, ...]]


class QuilNoise:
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
        matrix = _matrix(found[4], len(target[1]))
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


def _matrix(text: str, width: int) -> Matrix:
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
