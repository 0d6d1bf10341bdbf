"""In a PyQuil program, an assertion is a pragma."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from pyquil.gates import I
from pyquil.quilatom import Qubit, QubitPlaceholder
from pyquil.quilbase import Pragma

from qdebug.sdks.pyquil.read_statements import LOST_PRAGMA
from qdebug.sdks.reading.builder import Unsupported
from qdebug.sdks.reading.markers import Marker


def qubit(program: Any, given: Any) -> int:
    if isinstance(given, QubitPlaceholder):
        raise Unsupported("a pragma cannot name a placeholder", "address the qubits before adding the assertion")
    number = given.index if isinstance(given, Qubit) else given
    if not isinstance(number, Integral) or int(number) < 0:
        raise Unsupported(f"{given!r} is not a qubit's number")
    return int(number)


def aligned(expected: Any, targets: list[int]) -> tuple[Any, list[int]]:
    """A program on the targets themselves keeps its qubits; one on other qubits is matched in sorted order."""
    if not expected.get_qubit_indices() <= set(targets):
        return expected, targets
    return expected + [I(target) for target in targets], sorted(targets)


def append(program: Any, marker: Marker, targets: Iterable[int]) -> None:
    program.inst(Pragma(marker.name.upper(), list(targets), marker.details))


def strip(program: Any) -> Any:
    return program.filter_instructions(lambda each: not _is_ours(each))


def _is_ours(instruction: Any) -> bool:
    return isinstance(instruction, Pragma) and instruction.command.upper().startswith(("ASSERT-", LOST_PRAGMA))
