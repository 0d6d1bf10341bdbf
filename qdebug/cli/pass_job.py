"""`compare --passes`: the user's script and its passes run in a worker, which sends back plain results."""

from __future__ import annotations

import os
import runpy
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

from qdebug.cli.options import Settings
from qdebug.comparison.passes import PassComparison, PassFollower
from qdebug.engines.interface import EngineContext
from qdebug.language.source.diagnostics import Diagnostic, InputError, LimitError, QdebugError, did_you_mean
from qdebug.runtime.options import Options
from qdebug.runtime.workers.worker import Worker, WorkerError
from qdebug.sdks.registry import SDKS
from qdebug.sdks.translation import translate


def follow_passes(file: str, passes: str, settings: Settings, timeout: float) -> PassComparison:
    """`passes` is `SCRIPT.py:NAME`."""
    script, _, name = passes.rpartition(":")
    if not script.endswith(".py") or not name.isidentifier():
        raise InputError(
            "usage", f"--passes takes a script and a name in it, such as `build.py:manager`, not `{passes}`"
        )
    if not Path(script).is_file():
        raise InputError("unreadable-file", f"there is no file `{script}`")
    with Worker(environment={}) as worker:
        try:
            found = worker.call(_job, file, script, name, settings, timeout=timeout)
        except WorkerError as error:
            if error.kind == "timeout":
                raise LimitError(
                    "timeout", f"the passes take more than {timeout:g} s (raise that with --timeout)"
                ) from None
            raise InputError("script-error", f"the passes of `{script}` could not be run: {error.message}") from None
    if isinstance(found, PassComparison):
        return found
    kind, diagnostics = found
    raise kind.of(diagnostics)


def _job(
    file: str, script: str, name: str, settings: Settings
) -> PassComparison | tuple[type[QdebugError], list[Diagnostic]]:
    # Our stdout is for results.
    os.dup2(2, 1)
    try:
        variables = _variables(script)
        compiler = _named(variables, script, name)
        options = Options(seed=settings.seed or 0, context=EngineContext(settings.limits))
        circuit = _circuit(file, script, variables, compiler, settings)
        found = PassFollower(
            circuit, compiler, options, dict(settings.inputs) if "inputs" in settings.typed else {}
        ).result()
    except QdebugError as error:
        return type(error), list(error.diagnostics)
    except (Exception, SystemExit) as error:
        frames = [
            each for each in traceback.extract_tb(error.__traceback__) if each.filename == str(Path(script).absolute())
        ]
        where = f"`{script}`, line {frames[-1].lineno}," if frames else f"`{script}:{name}`"
        return InputError, [Diagnostic("script-error", f"{where} raises {type(error).__name__}: {error}", None)]
    return replace(found, reproducer=found.reproducer and replace(found.reproducer, circuit=None))


def _variables(script: str) -> dict[str, Any]:
    """As if it were imported, with the lines noted on which it builds circuits."""
    text = Path(script).read_bytes()
    for sdk in SDKS.values():
        if sdk.name.encode() in text and sdk.compiling():
            sdk.note_lines()
    sys.argv = [script]
    sys.path.insert(0, str(Path(script).resolve().parent))
    return runpy.run_path(str(Path(script).absolute()), run_name="__qdebug_script__")


def _named(variables: dict[str, Any], script: str, name: str) -> Any:
    if name not in variables:
        raise InputError(
            "usage", f"`{script}` defines no `{name}` outside its main block{did_you_mean(name, variables)}"
        )
    value = variables[name]
    is_maker = getattr(getattr(value, "__code__", None), "co_argcount", None) == 0
    return value() if is_maker else value


def _circuit(file: str, script: str, variables: dict[str, Any], compiler: Any, settings: Settings) -> Any:
    """A circuit that the same script makes is used as it is. Any other program is translated for the passes' SDK."""
    path, _, name = file.rpartition(":")
    if path.endswith(".py") and name.isidentifier():
        return _named(variables if Path(path).resolve() == Path(script).resolve() else _variables(path), path, name)
    for sdk in SDKS.values():
        if sdk.is_imported and (compiling := sdk.compiling()) and compiling.is_compiler(compiler):
            made: dict[str, Any] = {}
            exec(translate(settings.load(file), sdk.name, Options(context=EngineContext(settings.limits))), made)
            return made[sdk.variable]
    raise InputError("usage", f"a `{type(compiler).__name__}` is no pass manager or list of transformers")
