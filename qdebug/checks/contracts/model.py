"""What a contract claims, and what trying to prove it gives. A basis state is an integer whose bit k is qubit k."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from qdebug.checks.assertions.verdicts import Verdict
from qdebug.engines.reversible.integers import Word
from qdebug.language.gates.gate import Gate
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import listed

# An integer, or one that stands for its values on all inputs at once.
Integer = int | Word
# Amplitudes by basis state.
State = dict[int, complex]

# The kind of assertion that a contract is reported as, however it was put.
CONTRACT_KIND = "op"
_SHOWN_REGISTERS = 12


@dataclass(frozen=True)
class Operand:
    """Qubits that are read as one unsigned integer, the first as its lowest bit."""

    name: str
    qubits: tuple[int, ...]

    @cached_property
    def _runs(self) -> list[tuple[int, int, int]]:
        """For each row of neighbouring qubits: its place in the integer, its first qubit and a mask of its length."""
        runs: list[tuple[int, int, int]] = []
        for place, qubit in enumerate(self.qubits):
            if place and qubit == self.qubits[place - 1] + 1:
                start, first, mask = runs.pop()
                runs.append((start, first, mask << 1 | 1))
            else:
                runs.append((place, qubit, 1))
        return runs

    def read(self, state: Integer) -> Integer:
        value: Integer = 0
        for place, first, mask in self._runs:
            value |= (state >> first & mask) << place
        return value

    def written(self, state: Integer, value: Integer) -> Integer:
        """The state with these qubits set to a value, wrapped at their width."""
        for place, first, mask in self._runs:
            state = state & ~(mask << first) | (value >> place & mask) << first
        return state


def values_in(operands: Iterable[Operand], state: int) -> dict[str, int]:
    return {operand.name: int(operand.read(state)) for operand in operands}


def describe_values(operands: Iterable[Operand], state: int) -> str:
    """`a = 3, b = 13`. Of many operands, those that are 0 are left out."""
    values = values_in(operands, state)
    shown = [f"{name} = {_digits(value)}" for name, value in values.items() if value or len(values) <= _SHOWN_REGISTERS]
    if len(shown) == len(values):
        return ", ".join(shown)
    return f"{listed(shown, most=_SHOWN_REGISTERS, last=', ')}, the others 0" if shown else "all 0"


def _digits(value: int) -> str:
    return str(value) if value.bit_length() <= 256 else hex(value)


class PhasedBasisState(NamedTuple):
    """A basis state, and its phase in turns."""

    state: Integer
    turns: float = 0.0


class Rule(ABC):
    """A function of a basis state. A precondition is one whose result is 1 where it holds, and else 0.

    One that `is_foreign` is the user's Python, which may treat a `Word` unlike an integer without saying so.
    """

    is_foreign = False

    @abstractmethod
    def apply(self, state: Integer) -> PhasedBasisState:
        """Raises `InputError` where it has no value."""


@dataclass(frozen=True)
class Contract:
    """On every state of the `inputs` that `where` allows, `gates` do what `specification` does, up to one phase.

    All other qubits below `width` start in |0>. Each gate has a target.
    """

    inputs: tuple[Operand, ...]
    gates: tuple[Gate, ...]
    specification: Rule | tuple[Gate, ...]
    where: Rule | None
    width: int

    @cached_property
    def input_qubits(self) -> list[int]:
        return [qubit for operand in self.inputs for qubit in operand.qubits]

    @cached_property
    def touched(self) -> frozenset[int]:
        """The inputs, and the qubits of all gates."""
        gates = self.gates if isinstance(self.specification, Rule) else self.gates + self.specification
        return frozenset(self.input_qubits).union(qubit for gate in gates for qubit in gate.qubits)

    def run(self, rule: Rule, state: int) -> tuple[int, float]:
        """One of its rules on one input. An error says which input that was."""
        try:
            result = rule.apply(state)
        except InputError as error:
            found = error.diagnostics[0]
            placed = replace(found, message=f"{found.message}, on the input {describe_values(self.inputs, state)}")
            raise InputError.of([placed]) from error.__cause__
        return int(result.state), result.turns


@dataclass(frozen=True)
class Violation:
    """An input on which a contract fails, which `preparation` makes from |0…0>.

    `inputs` has that basis state; or two that each come out right, but not with the right phase between them. It is
    empty for any other input, which `product` may name qubit by qubit.
    """

    preparation: Sequence[Gate]
    inputs: tuple[int, ...] = ()
    product: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Proof:
    """`reason` says how a pass was proved, or why the verdict is undecided."""

    verdict: Verdict
    reason: str = ""
    violation: Violation | None = None


def acting(gates: Iterable[Gate]) -> tuple[Gate, ...]:
    """The gates that act on qubits. A contract ignores global phases."""
    return tuple([gate.with_target() for gate in gates if gate.qubits])
