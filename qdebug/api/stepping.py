"""Stepping through a program in a notebook."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from qdebug.language.source.advice import IN_PYTHON
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.report.debugger.stepper import MOST_STEPS, Stepper, StepRecording
from qdebug.session.session import Session


@IN_PYTHON.in_errors()
def debug(
    program: object,
    *,
    inputs: Mapping[Any, object] | None = None,
    seed: int | None = None,
    steps: int = MOST_STEPS,
    first_qubit: int = 0,
    engine: str = "auto",
    include_dirs: Iterable[str | os.PathLike[str]] = (),
    limits: Limits | None = None,
) -> Stepper:
    """One run of anything that `load` takes, which a notebook shows as the state panel with a slider.

    Without a `seed`, measurements take outcomes on which an assertion fails, if there are any. A longer run than
    `steps` is shown at even intervals and at its assertions. The spheres start at `first_qubit`.
    """
    if steps < 1 or first_qubit < 0:
        raise InputError("usage", "`steps` must be at least 1, and `first_qubit` at least 0")
    session = Session(program, engine=engine, inputs=inputs, seed=seed, include_dirs=include_dirs, limits=limits)
    recording = StepRecording(first_qubit, session.replay_failure(by_chance=True) if seed is None else None)
    recording.add_run(session, steps)
    return Stepper(recording)
