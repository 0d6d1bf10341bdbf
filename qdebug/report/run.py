"""The results of `run`: a histogram, or JSON."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from qdebug.language.source.prose import counted, rounded
from qdebug.report.formats.json_output import Json, diagnostics_json
from qdebug.report.formats.text import bar, paint, printable, table
from qdebug.runtime.outputs import RunResult


def render_run(result: RunResult, most: int) -> str:
    """The `most` likeliest outcomes, in the order of their bits."""
    values: Mapping[str, float] = result.probabilities if result.shots is None else result.counts
    keys, sizes = list(values), np.fromiter(values.values(), dtype=np.float64).round(12)
    shown = sorted(keys[index] for index in np.argsort(-sizes, kind="stable")[:most])
    labels = [rounded(values[key]) if result.shots is None else f"{values[key]:,}" for key in shown]
    heading, column = printable(" ".join(result.registers)), "probability" if result.shots is None else "count"
    peak = max(values.values())
    rows = [[key, label, paint(bar(values[key] / peak), "margin")] for key, label in zip(shown, labels, strict=True)]
    lines = [table([heading, column, ""], rows)]
    if hidden := len(values) - len(shown):
        lines.append(f"… and {counted(hidden, 'more outcome')}, none likelier; --top N shows more")
    if result.of_qubits:
        lines.append("Nothing is measured into a variable, so these are the outcomes of measuring every qubit.")
    if result.shots is not None:
        lines.append(f"{counted(result.shots, 'shot')}, seed {result.seed}")
    elif not result.exact:
        lines.append(
            f"{paint('undecided', 'undecided')}: these are estimates. The paths followed have probability "
            f"{rounded(result.covered, 3)}; the rest were sampled with seed {result.seed}. "
            "Follow more with --max-paths, or use --shots N."
        )
    return "\n".join(lines)


def run_json(result: RunResult) -> Json:
    if result.shots is None:
        probabilities = {key: float(f"{value:.14g}") for key, value in result.probabilities.items()}
        fields: Json = {"probabilities": probabilities, "exact": result.exact, "covered": result.covered}
    else:
        fields = {"counts": result.counts, "shots": result.shots}
    warnings = diagnostics_json(result.warnings)
    return fields | {"registers": result.registers, "seed": result.seed, "errors": [], "warnings": warnings}
