"""A program, or a list of gates, as source for another platform."""

from __future__ import annotations

from collections.abc import Sequence

from qdebug.language.gates.gate import Gate
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.runtime.circuit import Circuit
from qdebug.runtime.options import Options
from qdebug.sdks.registry import SDKS
from qdebug.sdks.writing.lowering import lower
from qdebug.sdks.writing.openqasm import Qasm2Writer, Qasm3Writer
from qdebug.sdks.writing.writer import Writer

WRITERS: dict[str, type[Writer]] = {
    "qasm2": Qasm2Writer,
    "qasm3": Qasm3Writer,
    **{sdk.language: sdk.writer(sdk.language) for sdk in SDKS.values() if sdk.language},
    **{name: sdk.writer(name) for name, sdk in SDKS.items()},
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
