"""Running script after script in one warm worker, each in a fork, so that libraries are imported once."""

from __future__ import annotations

import ast
import faulthandler
import gc
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder

from qdebug.sdks.loading.script_runner import ScriptJob, run_script
from qdebug.sdks.noting import note_lines
from qdebug.sdks.reading.places import is_users
from qdebug.sdks.registry import SDKS

# Importing any other library may do something, or depend on what the script did before.
_PRELOADED = ("qdebug", "numpy", "scipy", "sympy", "networkx", "pandas", "qiskit_aer", *SDKS)


def run_forked(job: ScriptJob, modules: Sequence[str]) -> int:
    """The fork's exit status, negative for a signal. `modules` are those that an earlier run ended up importing."""
    note_lines()
    for name in (*_imported_by(job), *modules):
        if name not in sys.modules and _is_preloaded(name, job):
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                import_module(name)
    # Collecting in the fork would touch, and so copy, every page of what is imported.
    gc.freeze()
    # A fork has no copy of the watchdog's thread, and would wait for it for ever.
    faulthandler.cancel_dump_traceback_later()
    with warnings.catch_warnings(action="ignore"):
        pid = os.fork()
    if pid == 0:
        try:
            run_script(job)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _imported_by(job: ScriptJob) -> Iterator[str]:
    for text in job.parts.values():
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            for node in ast.walk(ast.parse(text)):
                if isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    yield node.module


def _is_preloaded(name: str, job: ScriptJob) -> bool:
    package = name.partition(".")[0]
    if package not in _PRELOADED:
        return False
    beside = PathFinder.find_spec(package, [str(job.path.resolve().parent)])
    return not (beside and beside.origin and is_users(beside.origin))
