"""The job that runs a user's script in a worker, and gives its circuit, or what went wrong, as hand-over text."""

from __future__ import annotations

import ast
import atexit
import faulthandler
import inspect
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

from qdebug.language.source.diagnostics import InputError, QdebugError, did_you_mean
from qdebug.language.source.prose import listed
from qdebug.language.source.text import Span
from qdebug.sdks.extras import install_command
from qdebug.sdks.reading import handover
from qdebug.sdks.reading.places import is_users, place_in, python_source
from qdebug.sdks.registry import ANY_SDK, SDKS, sdk_of


class _LineNoter:
    """Starts noting lines in each SDK as the script imports it, so that no other SDK is loaded."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in SDKS else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_install(module: ModuleType) -> None:
            execute(module)
            if SDKS[name].is_imported:
                SDKS[name].note_lines()
                SDKS[name].guard_assertions()

        spec.loader.exec_module = execute_and_install  # type: ignore[method-assign]
        return spec


class _Script:
    def __init__(self, shown: str, name: str) -> None:
        self._shown, self._name, self._path = shown, name, Path(shown).absolute()
        # Read now, in case the script changes folder or rewrites itself.
        self._source = python_source(str(self._path))
        self._variables: dict[str, Any] = {}

    def circuit(self) -> object:
        tree = ast.parse(self._path.read_bytes(), str(self._path))
        functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
        # Asking for a function is like importing it: the script's main block is not wanted.
        module = ModuleType("__qdebug_script__" if self._name in functions else "__main__")
        module.__file__, self._variables = str(self._path), vars(module)
        sys.modules[module.__name__], sys.argv = module, [self._shown]
        sys.path.insert(0, str(self._path.resolve().parent))
        sys.meta_path.insert(0, _LineNoter())
        try:
            exec(compile(tree, str(self._path), "exec", dont_inherit=True), vars(module))
        except SystemExit as stop:
            script = stop.__traceback__ and stop.__traceback__.tb_next
            if stop.code not in (None, 0) or script is None or script.tb_lineno < tree.body[-1].lineno:
                raise
        return self._named(vars(module)) if self._name else self._only(vars(module), functions)

    def finish(self) -> None:
        """Does what Python does at exit, since the worker is killed: files that the script left open are written."""
        atexit._run_exitfuncs()
        self._variables.clear()
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, OSError, ValueError):
                stream.flush()

    def _named(self, variables: dict[str, Any]) -> object:
        name = self._name
        if name not in variables:
            known = [key for key, value in variables.items() if sdk_of(value) or _takes_nothing(value)]
            raise InputError("no-circuit", f"`{self._shown}` defines no `{name}`{did_you_mean(name, known)}")
        value, verb, place = variables[name], "is", None
        if callable(value) and not sdk_of(value):
            if (code := getattr(value, "__code__", None)) and (source := python_source(code.co_filename)):
                place = source.line_span(code.co_firstlineno)
            if not _takes_nothing(value):
                raise InputError("no-circuit", f"`{name}` needs arguments; name a function without any", place)
            value, verb = value(), "returns"
        if not sdk_of(value):
            message = f"`{name}` {verb} a `{type(value).__name__}`, not a {ANY_SDK} circuit"
            raise InputError("no-circuit", message, place)
        return value

    def _only(self, variables: dict[str, Any], functions: list[str]) -> object:
        circuits = [name for name, value in variables.items() if sdk_of(value)]
        public = [name for name in circuits if not name.startswith("_")] or circuits
        if len({id(variables[name]) for name in public}) == 1:
            return variables[public[0]]
        names = public or [name for name in functions if _takes_nothing(variables.get(name))]
        choices = listed([f"`{self._shown}:{name}`" for name in names or ["NAME"]], " or ", most=20)
        if public:
            raise InputError("ambiguous-circuit", f"`{self._shown}` makes several circuits; choose {choices}")
        message = f"`{self._shown}` leaves no circuit in a global variable; name a function that returns one: {choices}"
        raise InputError("no-circuit", message)

    def failure(self, error: BaseException) -> QdebugError:
        place = _users_line(error.__traceback__)
        if isinstance(error, QdebugError):
            found = error.diagnostics[0]
            return type(error)(found.code, found.message, found.span or place, found.help)
        if isinstance(error, SystemExit):
            how = f"status {error.code or 0}" if isinstance(error.code or 0, int) else f"the message `{error.code}`"
            return InputError("script-exit", f"`{self._shown}` exits with {how} before it has finished", place)
        if isinstance(error, ModuleNotFoundError) and error.name in SDKS:
            message = f"`{error.name}` is not installed; install it with {install_command(error.name)}"
            return InputError("missing-sdk", message, place)
        reason = str(error)
        if isinstance(error, SyntaxError) and (source := python_source(error.filename or "")):
            place, reason = source.line_span(min(error.lineno or 1, len(source.line_starts))), error.msg
        message = f"`{self._shown}` raises {type(error).__name__}" + (f": {reason[:1000]}" if reason else "")
        return InputError("script-error", message, place)


def _takes_nothing(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return False
    return True


def _users_line(traceback: TracebackType | None) -> Span | None:
    place = None
    while traceback:
        if is_users(traceback.tb_frame.f_code.co_filename):
            place = place_in(traceback.tb_frame.f_code, traceback.tb_lasti) or place
        traceback = traceback.tb_next
    return place


def run_script(shown: str, name: str, stacks: Path, seconds: float) -> str:
    """The hand-over text. If the script hangs or crashes Python, the process ends, and `stacks` says where it was."""
    # Our stdout is for results, and a plot's window would wait for someone to close it.
    os.dup2(2, 1)
    os.environ["MPLBACKEND"] = "Agg"
    with stacks.open("w") as dump:
        faulthandler.enable(dump)
        faulthandler.dump_traceback_later(seconds, exit=True, file=dump)
        script = _Script(shown, name)
        try:
            text = handover.hand_over(script.circuit())
        except BaseException as error:
            text = handover.dump_error(script.failure(error))
        script.finish()
        faulthandler.cancel_dump_traceback_later()
        faulthandler.disable()
    return text
