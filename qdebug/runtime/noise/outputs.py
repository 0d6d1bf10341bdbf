"""What a noisy program outputs."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import LimitError
from qdebug.runtime.noise.execution import NoisyExecution
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import RunResult, exact_probabilities, sampled_counts

# Up to this many shots cost less one by one than a wide density matrix does.
_FEW_SHOTS = 4096


def noisy_probabilities(program: Program, options: Options) -> RunResult:
    """The exact distribution. Raises `LimitError` if that is out of reach."""
    from qdebug.runtime.noise.parities import MixedExecution

    start = MixedExecution(program, options)
    try:
        result = exact_probabilities(program, options, start)
    except LimitError as error:
        if error.diagnostics[0].code not in ("beyond-engine", "max-outcomes", "max-memory"):
            raise
        message = "with noise, the exact distribution of this program is out of reach"
        raise LimitError("beyond-engine", message, help="sample it with --shots N") from None
    return _with_notes(result, start)


def noisy_counts(program: Program, options: Options, shots: int) -> RunResult:
    """Seeded shots, each with errors of its own."""
    # An engine that was asked for, such as an SDK, must be the one that runs.
    if shots > _FEW_SHOTS and options.engine == "auto" and type(options) is Options:
        with suppress(LimitError):
            if (exact := noisy_probabilities(program, options)).exact:
                odds = np.array(list(exact.probabilities.values()))
                drawn = np.random.default_rng(options.seed).multinomial(shots, odds / odds.sum()).tolist()
                counts = {key: count for key, count in zip(exact.probabilities, drawn, strict=True) if count}
                return replace(exact, probabilities={}, counts=counts, shots=shots)
    start = NoisyExecution(program, options)
    return _with_notes(sampled_counts(program, options, shots, start), start)


def _with_notes(result: RunResult, start: NoisyExecution) -> RunResult:
    return replace(result, warnings=[*result.warnings, *start.notes_on_model()])
