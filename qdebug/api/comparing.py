"""Comparing programs from Python."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from qdebug.comparison.compare import PATHS, compare_loaded
from qdebug.comparison.lanes.names import TIMEOUT
from qdebug.comparison.passes import PassComparison, PassFollower
from qdebug.comparison.results import Comparison
from qdebug.language.program.program import Layout, Program
from qdebug.language.source.advice import IN_PYTHON
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.report.comparison import plain_comparison, plain_passes
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.loading.loader import load


@IN_PYTHON.in_errors()
def compare(
    program: object,
    other: object = None,
    *,
    on: str | Iterable[str] | None = None,
    unitary: bool = False,
    same_layout: bool = False,
    any_layout: bool = False,
    layout: tuple[Sequence[int], Sequence[int]] | None = None,
    seed: int = 0,
    inputs: Mapping[Any, object] | None = None,
    paths: int = PATHS,
    timeout: float = TIMEOUT,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
    limits: Limits | None = None,
) -> Comparison:
    """Steps anything that `load` takes through the lanes `on`, or compares it with an `other` program.

    `layout` declares where each qubit of `program` starts and ends in `other`, as two lists of qubit numbers.
    The result is true if nothing diverged. Nothing is written: a reproducer's text is in its lane's `divergence`.
    Raises `InputError` for a bad program, lane or version or a missing SDK, and `LimitError`.

    >>> result = compare("qreg q[2]; h q[0]; cu3(-0.7, 1.1, 2.3) q[0], q[1];", on="cirq:qasm")
    >>> result.ok, result.lanes[0].divergence.kind
    (False, 'angle-wrapping')
    """
    settings = RunSettings(seed=seed, limits=limits, inputs=inputs)
    given = [program] if other is None else [program, other]
    folders = [Path(folder) for folder in include_dirs]
    programs = [load(each, include_dirs=folders, limits=limits) for each in given]
    if layout is not None:
        programs[-1] = _with_layout(programs, layout)
    options = [settings.options(each, strict=other is None) for each in programs]
    result = compare_loaded(
        programs,
        options,
        on,
        unitary=unitary,
        same_layout=same_layout,
        any_layout=any_layout,
        paths=paths,
        timeout=timeout,
    )
    return replace(result, render_text=plain_comparison)


def _with_layout(programs: Sequence[Program], layout: tuple[Sequence[int], Sequence[int]]) -> Program:
    try:
        initial, final = (tuple(map(operator.index, end)) for end in layout)
    except (TypeError, ValueError):
        raise InputError("usage", "`layout` must be two lists of qubit numbers: at the start, and at the end") from None
    if len(programs) < 2 or not len(initial) == len(final) == len(set(initial)) == len(set(final)):
        raise InputError("usage", "`layout` needs two programs, and two lists of one length that repeat no qubit")
    return replace(programs[1], layout=Layout(tuple(map(str, range(len(initial)))), initial, final))


@IN_PYTHON.in_errors()
def compare_passes(
    circuit: object,
    pass_manager: object,
    *,
    seed: int = 0,
    inputs: Mapping[Any, object] | None = None,
    limits: Limits | None = None,
) -> PassComparison:
    """Runs a Qiskit pass manager, or a list of Cirq transformers, and compares the circuit after each pass.

    The result's `culprit` names the first pass after which the circuit means something else. That pass is then run
    again on smaller circuits. Raises `InputError`, `LimitError`, and whatever a pass raises.
    """
    options = RunSettings(seed=seed, limits=limits).options()
    return replace(PassFollower(circuit, pass_manager, options, dict(inputs or {})).result(), render_text=plain_passes)
