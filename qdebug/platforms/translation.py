"""A program, or a list of gates, as source for another platform."""

from __future__ import annotations

from collections.abc import Sequence

from qdebug.execution.options import Options
from qdebug.gates.gate import Gate
from qdebug.platforms.cirq.write import CirqWriter
from qdebug.platforms.pyquil.write import PyquilWriter, QuilWriter
from qdebug.platforms.qiskit.write import QiskitWriter
from qdebug.platforms.writing.circuit import Circuit
from qdebug.platforms.writing.lowering import lower
from qdebug.platforms.writing.openqasm import Qasm2Writer, Qasm3Writer
from qdebug.platforms.writing.writer import Writer
from qdebug.program.program import Program
from qdebug.source.diagnostics import InputError, did_you_mean

WRITERS: dict[str, type[Writer]] = {
    "qasm2": Qasm2Writer,
    "qasm3": Qasm3Writer,
    "quil": QuilWriter,
    "qiskit": QiskitWriter,
    "cirq": CirqWriter,
    "pyquil": PyquilWriter,
}


def translate(program: Program, target: str, options: Options | None = None) -> str:
    """Source text with the program's meaning, global phase included. No SDK is needed.

    Raises an `InputError` at the statement that the target cannot express.
    """
    return _writer(target)(lower(program, options or Options())).text()


def gates_source(gates: Sequence[Gate], width: int, target: str) -> str:
    """Stand-alone source for gates on the qubits `q[0]` to `q[width - 1]`.

    Python names its result `circuit`, or for PyQuil `program`.
    """
    return _writer(target)(Circuit.of(gates, width)).text()


def _writer(target: str) -> type[Writer]:
    if target not in WRITERS:
        raise InputError("usage", f"cannot translate to `{target}`{did_you_mean(target, WRITERS)}")
    return WRITERS[target]
