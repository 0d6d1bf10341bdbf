"""In a PyQuil program, an assertion is a pragma."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any

from pyquil.gates import I
from pyquil.quilatom import MemoryReference, Qubit, QubitPlaceholder
from pyquil.quilbase import Pragma

from qdebug.sdks.markers.carrier import Carrier
from qdebug.sdks.markers.marker import Carried, Marker, from_details
from qdebug.sdks.markers.templates import Members, PauliTerm, classical_name
from qdebug.sdks.pyquil.quil.statements import LOST_PRAGMA
from qdebug.sdks.reading.formulas import real
from qdebug.sdks.sdk import Unsupported


class PyquilCarrier(Carrier):
    def append(self, program: Any, marker: Marker, targets: Iterable[int]) -> None:
        program.inst(Pragma(marker.name.upper(), list(targets), marker.details))

    def carried_in(self, program: Any) -> Iterator[Carried]:
        for each in program.instructions:
            if isinstance(each, Pragma) and each.command.upper().startswith("ASSERT-"):
                # Reading the program reports a pragma that is wrong.
                with suppress(Unsupported):
                    yield from_details(each.command.lower(), len(each.args), each.freeform_string)

    def strip(self, program: Any) -> Any:
        return program.filter_instructions(lambda each: not _is_ours(each))

    def qubit(self, program: Any, given: Any) -> int:
        if isinstance(given, QubitPlaceholder):
            raise Unsupported("a pragma cannot name a placeholder", "address the qubits before adding the assertion")
        number = given.index if isinstance(given, Qubit) else given
        if not isinstance(number, Integral) or int(number) < 0:
            raise Unsupported(f"{given!r} is not a qubit's number")
        return int(number)

    def with_idle_qubits(self, circuit: Any, qubits: Sequence[Any]) -> Any:
        return circuit + [I(qubit) for qubit in qubits]

    def named(self, program: Any, name: str) -> Members | None:
        if declared := program.declarations.get(name):
            is_scalar = declared.memory_size == 1 and declared.memory_type != "BIT"
            if is_scalar:
                return Members([classical_name(name)], scalar=True)
            return Members([classical_name(f"{name}[{place}]") for place in range(declared.memory_size)])
        if name == "q":
            return Members(range(max(program.get_qubit_indices(), default=0) + 1), are_qubits=True)
        return Members([int(name[1:])], are_qubits=True, scalar=True) if name.startswith("$") else None

    def condition(self, program: Any, expression: Any) -> str:
        if not isinstance(expression, MemoryReference):
            raise Unsupported(f"a `{type(expression).__name__}` is neither text nor a reference to memory")
        return classical_name(f"{expression.name}[{expression.offset}]")

    def number(self, value: Any) -> str:
        return self.condition(None, value) if isinstance(value, MemoryReference) else real(value)

    def outputs(self, program: Any) -> list[Members]:
        names = [name for name, declared in program.declarations.items() if declared.memory_type == "BIT"]
        registers = [members for name in names if (members := self.named(program, name))]
        return registers or [Members(sorted(program.get_qubit_indices()), are_qubits=True)]

    def pauli_terms(self, program: Any, observable: Any, targets: Sequence[Any] | None) -> list[PauliTerm]:
        from pyquil import paulis

        if targets is not None:
            raise Unsupported("this observable names its own qubits, so it takes no `qubits=`")
        if not isinstance(observable, (paulis.PauliSum, paulis.PauliTerm)):
            raise Unsupported(f"a `{type(observable).__name__}` is not a `PauliSum` or a `PauliTerm`")
        terms = observable.simplify().terms if isinstance(observable, paulis.PauliSum) else [observable]
        return [(self.number(term.coefficient), list(term)) for term in terms]


def _is_ours(instruction: Any) -> bool:
    return isinstance(instruction, Pragma) and instruction.command.upper().startswith(("ASSERT-", LOST_PRAGMA))
