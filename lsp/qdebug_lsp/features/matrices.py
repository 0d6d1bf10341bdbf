"""A gate's matrix, for reading."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from qdebug.checks.assertions.kets import format_amplitude
from qdebug.language.gates.kernel import operator
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import BASES, GateSpec
from qdebug.report.formats.text import aligned

MOST_QUBITS = 3
_NOISE = 1e-12
_C, _S = "cos(theta/2)", "sin(theta/2)"
# For a call whose angles are not known.
_FORMULAS = {
    "p": (("1", "0"), ("0", "e^(i lambda)")),
    "rx": ((_C, f"-i {_S}"), (f"-i {_S}", _C)),
    "ry": ((_C, f"-{_S}"), (_S, _C)),
    "rz": (("e^(-i theta/2)", "0"), ("0", "e^(i theta/2)")),
    "u": ((_C, f"-e^(i lambda) {_S}"), (f"e^(i phi) {_S}", f"e^(i (phi + lambda)) {_C}")),
    "std_u3": (
        (f"e^(-i (phi + lambda)/2) {_C}", f"-e^(-i (phi - lambda)/2) {_S}"),
        (f"e^(i (phi - lambda)/2) {_S}", f"e^(i (phi + lambda)/2) {_C}"),
    ),
}


def built_in_matrix(spec: GateSpec, angles: Sequence[float] | None, operands: Sequence[str]) -> list[str]:
    """Paragraphs of Markdown. Of a wide gate, only the matrix that its controls apply."""
    is_whole = not spec.variadic and spec.controls + spec.targets <= MOST_QUBITS and angles is not None
    caption = [] if is_whole or not (spec.controls or spec.variadic) else ["Where all controls are 1, it applies:"]
    if angles is None:
        return [*caption, _table(_FORMULAS[spec.base])] if spec.base in _FORMULAS else []
    if not 0 < spec.targets <= MOST_QUBITS:
        return []
    shown = spec if is_whole else BASES[spec.base]
    qubits = range(shown.controls + shown.targets)
    return [*caption, *describe_matrix(operator([shown.gate(angles, qubits)], qubits), operands[-len(qubits) :])]


def describe_matrix(matrix: Matrix, operands: Sequence[str]) -> list[str]:
    cleaned = np.where(np.abs(matrix) < _NOISE, 0, matrix)
    table = _table([[_entry(complex(value)) for value in row] for row in cleaned])
    order = f"Rows and columns count up in `|{' '.join(reversed(operands))}>`."
    return [table, order] if len(operands) > 1 else [table]


def _entry(value: complex) -> str:
    text = format_amplitude(value).strip("()")
    return {"1i": "i", "-1i": "-i", "-0": "0"}.get(text, text)


def _table(rows: Sequence[Sequence[str]]) -> str:
    lines = aligned(rows, to_right=True)
    return "```text\n" + "".join(f"│ {line} │\n" for line in lines) + "```"
