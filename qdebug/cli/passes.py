"""`compare --passes`: the passes run in their script's own process, which sends back plain results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from qdebug.cli.flags import Settings
from qdebug.comparison.passes import PassComparison, PassFollower
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.runtime.options import Options
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.registry import SDKS
from qdebug.sdks.scripts.script import Script
from qdebug.sdks.translation import translate


def follow_passes(file: str, passes: str, settings: Settings, timeout: float) -> PassComparison:
    """Follows a program through a script's passes. `passes` is `SCRIPT.py:NAME`, where the name may also be a call."""
    path, selector = _parts(passes)
    if not selector:
        raise InputError(
            "usage", f"--passes takes a script and a name in it, such as `build.py:manager`, not `{passes}`"
        )
    own_path, own_name = _parts(file)
    name = own_name if own_name and own_path.resolve() == path.resolve() else None
    with Script(path, selector, settings.limits) as script:
        run = script.run(seconds=timeout, task=partial(_followed, file, name, selector, settings))
    if run.error and run.error.diagnostics[0].code == "script-timeout":
        raise LimitError("script-timeout", f"`{passes}` takes more than {timeout:g} s (raise that with --timeout)")
    if run.error:
        raise run.error
    if run.stop:
        hint = 'submit jobs under `if __name__ == "__main__":`, which is not run here'
        raise InputError(run.stop.code, run.stop.message, run.stop.span, hint)
    found: PassComparison = run.results[0]
    return found


def _parts(argument: str) -> tuple[Path, str]:
    stem, _, selector = argument.partition(".py:")
    return Path(f"{stem}.py"), selector


def _followed(
    file: str, name: str | None, selector: str, settings: Settings, value_of: Callable[[str], Any]
) -> PassComparison:
    """Runs in the script's process. `name` is that of the circuit, if this script makes it."""
    compiler = _made(value_of(selector))
    options = RunSettings(seed=settings.seed, limits=settings.limits).options()
    circuit = _made(value_of(name)) if name else _translated(file, compiler, settings, options)
    inputs: dict[Any, object] = dict(settings.inputs) if "inputs" in settings.typed else {}
    found = PassFollower(circuit, compiler, options, inputs).result()
    return replace(found, reproducer=found.reproducer and replace(found.reproducer, circuit=None))


def _made(value: Any) -> Any:
    """A function without arguments stands for what it returns."""
    return value() if getattr(getattr(value, "__code__", None), "co_argcount", None) == 0 else value


def _translated(file: str, compiler: Any, settings: Settings, options: Options) -> Any:
    for sdk in SDKS.values():
        if sdk.is_imported and (compiling := sdk.compiling()) and compiling.is_compiler(compiler):
            made: dict[str, Any] = {}
            exec(translate(settings.load(file), sdk.name, options), made)
            return made[sdk.variable]
    raise InputError("usage", f"a `{type(compiler).__name__}` is no pass manager or list of transformers")
