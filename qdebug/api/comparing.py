"""Comparing programs from Python."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from qdebug.comparison.api import PATHS, compare_loaded
from qdebug.comparison.lanes.simulator import TIMEOUT
from qdebug.comparison.results import Comparison
from qdebug.engines.interface import EngineContext
from qdebug.language.source.limits import Limits
from qdebug.report.compare_text import plain_comparison
from qdebug.runtime.options import Options
from qdebug.sdks.loading.inputs import input_values
from qdebug.sdks.loading.loader import load


def compare(
    program: object,
    other: object = None,
    *,
    on: str | Iterable[str] | None = None,
    unitary: bool = False,
    same_layout: bool = False,
    any_layout: bool = False,
    seed: int = 0,
    inputs: Mapping[Any, object] | None = None,
    paths: int = PATHS,
    timeout: float = TIMEOUT,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
    limits: Limits | None = None,
) -> Comparison:
    """Steps anything that `load` takes through the lanes `on`, or compares it with an `other` program.

    The result is true if nothing diverged. Nothing is written: a reproducer's text is in its lane's `divergence`.
    Raises `InputError` for a bad program, lane or version or a missing SDK, and `LimitError`.

    >>> result = compare("qreg q[2]; h q[0]; cu3(-0.7, 1.1, 2.3) q[0], q[1];", on="cirq:qasm")
    >>> result.ok, result.lanes[0].divergence.kind
    (False, 'angle-wrapping')
    """
    folders, context = [Path(folder) for folder in include_dirs], EngineContext(limits or Limits())
    given = [program] if other is None else [program, other]
    programs = [load(each, include_dirs=folders, limits=limits) for each in given]
    options = [Options("auto", input_values(each, inputs or {}, other is None), seed, context) for each in programs]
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
