"""Global qubit numbers and their names."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from qdebug.language.program.statements import QubitDeclaration
from qdebug.language.program.values import Qubits
from qdebug.language.source.prose import consecutive_runs, listed


class Register(NamedTuple):
    """Qubits that were declared together. A physical qubit such as `$3` has no declaration."""

    name: str
    start: int
    size: int
    scalar: bool
    declaration: QubitDeclaration | None

    @property
    def qubits(self) -> Qubits:
        return Qubits(range(self.start, self.start + self.size), self.scalar)


class QubitTable:
    """The registers of a run. Qubits are numbered as they are declared, physical ones first."""

    def __init__(self, registers: Iterable[Register] = ()) -> None:
        self.registers = list(registers)

    def __len__(self) -> int:
        return self.registers[-1].start + self.registers[-1].size if self.registers else 0

    def add(self, name: str, size: int | None, declaration: QubitDeclaration | None) -> Qubits:
        self.registers.append(Register(name, len(self), 1 if size is None else size, size is None, declaration))
        return self.registers[-1].qubits

    def copy(self) -> QubitTable:
        return QubitTable(self.registers)

    def register_of(self, qubit: int) -> Register:
        return self.registers[bisect_right(self.registers, qubit, key=lambda register: register.start) - 1]

    def name(self, qubit: int) -> str:
        register = self.register_of(qubit)
        return register.name if register.scalar else f"{register.name}[{qubit - register.start}]"

    def names(self, qubits: Sequence[int]) -> str:
        """`q[0], q[1]`; four or more in a row become `q[0:3]`, and a long list is cut short."""
        runs = [run for _, own in groupby(qubits, self.register_of) for run in consecutive_runs(own)]
        return listed([name for run in runs for name in self._run_names(run)], last=", ")

    def _run_names(self, run: list[int]) -> list[str]:
        if len(run) < 4:
            return [self.name(qubit) for qubit in run]
        register = self.register_of(run[0])
        return [f"{register.name}[{run[0] - register.start}:{run[-1] - register.start}]"]
