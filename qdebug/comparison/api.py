"""Comparing a program across SDKs, or with another program."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from qdebug.comparison.lockstep import Lockstep
from qdebug.comparison.pairs import compare_programs
from qdebug.comparison.results import Comparison
from qdebug.comparison.simulator import TIMEOUT, Announce, silent
from qdebug.comparison.steps import Paths
from qdebug.engines.interface import EngineContext
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.runtime.options import Options
from qdebug.sdks.loading.inputs import input_values
from qdebug.sdks.loading.loader import load

PATHS = 16


def compare(
    program: object,
    other: object = None,
    *,
    on: str | Iterable[str] | None = None,
    unitary: bool = False,
    same_layout: bool = False,
    seed: int = 0,
    inputs: Mapping[str, object] | None = None,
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
    programs = [load(each, include_dirs=folders, limits=limits) for each in (program, other)[: 1 + (other is not None)]]
    options = [Options("auto", input_values(each, inputs or {}, other is None), seed, context) for each in programs]
    return compare_loaded(programs, options, on, unitary=unitary, same_layout=same_layout, paths=paths, timeout=timeout)


def compare_loaded(
    programs: Sequence[Program],
    options: Sequence[Options],
    on: str | Iterable[str] | None = None,
    *,
    unitary: bool = False,
    same_layout: bool = False,
    paths: int = PATHS,
    timeout: float = TIMEOUT,
    announce: Announce = silent,
    names: Sequence[str] = (),
) -> Comparison:
    """One program on its lanes; or two with each other, and each of them on the lanes if any are named.

    `names` are what the result calls two programs, by default their sources' names.
    """
    if paths < 1 or not 0 < timeout < 1e6:
        raise InputError("usage", "`paths` must be at least 1, and `timeout` a positive number of seconds")
    on = on if on is None or isinstance(on, str) else list(on)

    def on_lanes(program: Program, its_options: Options) -> Comparison:
        lockstep = Lockstep(program, on, options=its_options, unitary=unitary, timeout=timeout, announce=announce)
        return _follow(lockstep, Paths(program, its_options, paths), its_options.seed)

    if len(programs) == 1:
        return on_lanes(programs[0], options[0])
    result = compare_programs(programs, options, unitary=unitary, same_layout=same_layout)
    names = _told_apart(*(names or [program.source.name for program in programs]))
    lanes = [replace(lane, name=name) for lane, name in zip(result.lanes, names, strict=True)]
    for program, its_options, name in zip(programs, options, names, strict=True) if on is not None else ():
        lanes += [replace(each, name=f"{each.name} ({name})") for each in on_lanes(program, its_options).lanes]
    return replace(result, lanes=tuple(lanes))


def _told_apart(first: str, second: str) -> tuple[str, str]:
    """A transpiled circuit has the name of its original."""
    return (first, second) if first != second else (f"{first} (first)", f"{second} (second)")


def _follow(lockstep: Lockstep, paths: Paths, seed: int) -> Comparison:
    warnings = dict.fromkeys(lockstep.program.warnings)
    for execution, steps in paths:
        warnings |= dict.fromkeys(execution.warnings.values())
        lockstep.follow(steps, execution.qubits)
        lockstep.settle()
        if all(result.status != "agree" for result in lockstep.results):
            break
    found = Comparison(tuple(lockstep.results), lockstep.unitary, seed, paths.followed, paths.complete)
    return replace(found, notes=tuple(lockstep.notes), warnings=tuple(warnings))
