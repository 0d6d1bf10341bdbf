"""Comparing a program across SDKs, or with another program."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from qdebug.comparison.lanes.names import TIMEOUT, Announce, silent
from qdebug.comparison.pairs.comparing import compare_programs
from qdebug.comparison.pairs.judging import PairRules
from qdebug.comparison.results import Comparison
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.options import Options

PATHS = 16


def compare_loaded(
    programs: Sequence[Program],
    options: Sequence[Options],
    on: str | Iterable[str] | None = None,
    *,
    unitary: bool = False,
    same_layout: bool = False,
    any_layout: bool = False,
    paths: int = PATHS,
    timeout: float = TIMEOUT,
    announce: Announce = silent,
    names: Sequence[str] = (),
) -> Comparison:
    """Compares one program across its lanes, or two with each other and then each across any lanes that are named.

    `names` are what the result calls two programs, by default their sources' names.
    """
    if paths < 1 or not 0 < timeout < 1e6:
        raise InputError("usage", "`paths` must be at least 1, and `timeout` a positive number of seconds")
    if same_layout and any_layout:
        raise InputError("usage", "--same-layout and --any-layout exclude each other")
    on = on if on is None or isinstance(on, str) else list(on)

    def on_lanes(program: Program, its_options: Options) -> Comparison:
        # Two programs need no lanes, and start sooner without them.
        from qdebug.comparison.lanes.lockstep import Lockstep

        lockstep = Lockstep(program, on, options=its_options, unitary=unitary, timeout=timeout, announce=announce)
        return lockstep.compare_paths(paths)

    if len(programs) == 1:
        return on_lanes(programs[0], options[0])
    names = _told_apart(*(names or [program.source.name for program in programs]))
    result = compare_programs(programs, options, PairRules(unitary, same_layout, any_layout), names)
    lanes = list(result.lanes)
    for program, its_options, name in zip(programs, options, names, strict=True) if on is not None else ():
        lanes += [replace(each, name=f"{each.name} ({name})") for each in on_lanes(program, its_options).lanes]
    return replace(result, lanes=tuple(lanes))


def _told_apart(first: str, second: str) -> tuple[str, str]:
    """A transpiled circuit has the name of its original."""
    return (first, second) if first != second else (f"{first} (first)", f"{second} (second)")
