"""The primitive operation: a small unitary on target qubits, under any number of controls."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import groupby

import numpy as np

from qdebug.language.gates import matrices
from qdebug.language.gates.matrices import Matrix
from qdebug.language.source.prose import call_text

# cos(π/2) is 6e-17, not 0. Entries this small are rounding, and hide that a gate is diagonal or a permutation.
_ROUNDING = 4e-16


class Unitary:
    """A matrix with its origin: the uncontrolled gate `name(*parameters)`, raised to each of `powers` in turn.

    `name` is a key of the gate table, or any label when `standard` is false. An inverse is the power -1.
    Instances are immutable and shared, so they can key a cache. `unrounded` is the matrix as it was given, which is
    enough to multiply by.
    """

    def __init__(
        self,
        matrix: Matrix,
        name: str = "unitary",
        parameters: tuple[float, ...] = (),
        powers: tuple[float, ...] = (),
        standard: bool = False,
    ) -> None:
        self.unrounded: Matrix = np.array(matrix, np.complex128, order="C")
        self.name, self.parameters, self.powers, self.standard = name, parameters, powers, standard

    def __repr__(self) -> str:
        return call_text(power_words(self.powers), self.written_name, [f"{value:.6g}" for value in self.parameters])

    @property
    def written_name(self) -> str:
        """The gate table tells version 3's `u2` and `u3` from version 2's by a prefix that no program has."""
        return self.name.removeprefix("std_") if self.standard else self.name

    @cached_property
    def matrix(self) -> Matrix:
        """The matrix with exact zeros. Finding them costs as much as the rest of a gate, so it is done on first use."""
        matrix = self.unrounded.copy()
        matrix[abs(matrix) < _ROUNDING] = 0
        matrix.setflags(write=False)
        return matrix

    @cached_property
    def images(self) -> tuple[int, ...] | None:
        """Where each basis state goes, if each goes to one basis state (times a phase); else None."""
        columns, rows = np.nonzero(self.matrix.T)
        return tuple(rows.tolist()) if len(columns) == len(self.matrix) else None

    @cached_property
    def is_diagonal(self) -> bool:
        return self.images == tuple(range(len(self.matrix)))

    @cached_property
    def inverse(self) -> Unitary:
        powers = self.powers[:-1] if self.powers[-1:] == (-1,) else (*self.powers, -1)
        return Unitary(self.matrix.conj().T, self.name, self.parameters, powers, self.standard)

    def power(self, exponent: float) -> Unitary:
        if exponent == 1:
            return self
        if exponent == -1:
            return self.inverse
        raised = matrices.power(self.matrix, exponent)
        return Unitary(raised, self.name, self.parameters, (*self.powers, exponent), self.standard)

    def raised(self, powers: Iterable[float]) -> Unitary:
        """To each of these powers in turn."""
        return reduce(Unitary.power, powers, self)


@dataclass(slots=True, unsafe_hash=True)
class Gate:
    """`unitary` acts on `targets` (the first is the least significant bit) where all `controls` are satisfied.

    A control is satisfied by 1, or by 0 if it is also in `negated`. A global phase has no targets.
    """

    unitary: Unitary
    targets: tuple[int, ...]
    controls: tuple[int, ...] = ()
    negated: tuple[int, ...] = ()

    @property
    def qubits(self) -> tuple[int, ...]:
        return self.controls + self.targets

    @property
    def condition(self) -> dict[int, int]:
        """The value that each control needs, in the order of the controls."""
        return {qubit: int(qubit not in self.negated) for qubit in self.controls}

    @property
    def signature(self) -> Hashable:
        """Equal for gates that have the same matrix on the same qubits, however they were made."""
        return self.unitary.matrix.tobytes(), self.targets, self.controls, self.negated

    def inverse(self) -> Gate:
        return Gate(self.unitary.inverse, self.targets, self.controls, self.negated)

    def on(self, places: Sequence[int] | dict[int, int]) -> Gate:
        """The same gate with each qubit k moved to `places[k]`."""
        targets, controls, negated = (
            tuple(places[qubit] for qubit in group) for group in (self.targets, self.controls, self.negated)
        )
        return Gate(self.unitary, targets, controls, negated)

    def with_target(self) -> Gate:
        """A controlled global phase as the phase gate on its last control that it is; any other gate as it is."""
        if self.targets or not self.controls:
            return self
        last, factor = self.controls[-1], complex(self.unitary.matrix[0, 0])
        diagonal = [factor, 1] if last in self.negated else [1, factor]
        negated = tuple(qubit for qubit in self.negated if qubit != last)
        return Gate(Unitary(matrices.monomial([0, 1], diagonal), "phase"), (last,), self.controls[:-1], negated)


def control_words(controls: Iterable[int], negated: Container[int]) -> list[str]:
    """OpenQASM's modifier for each control."""
    return ["negctrl" if qubit in negated else "ctrl" for qubit in controls]


def grouped_control_words(controls: Iterable[int], negated: Container[int]) -> list[str]:
    """As `control_words`, with `ctrl(2)` for two in a row."""
    runs = [(word, len(list(run))) for word, run in groupby(control_words(controls, negated))]
    return [word if count == 1 else f"{word}({count})" for word, count in runs]


def power_words(powers: Sequence[float], number: Callable[[float], str] = "{:g}".format) -> list[str]:
    """OpenQASM's modifiers for powers that are taken in turn, the outermost first."""
    return ["inv" if power == -1 else f"pow({number(power)})" for power in reversed(powers)]


def wires_of(gates: Iterable[Gate]) -> set[int]:
    found: set[int] = set()
    for gate in gates:
        found.update(gate.targets, gate.controls)
    return found


def inverse_of(gates: Sequence[Gate]) -> list[Gate]:
    return [gate.inverse() for gate in reversed(gates)]
