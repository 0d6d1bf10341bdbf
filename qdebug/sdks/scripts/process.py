"""Running a user's script in this process, which ends with it. What it leaves is written to a file."""

from __future__ import annotations

import ast
import atexit
import builtins
import faulthandler
import gc
import inspect
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib._bootstrap_external import SourceLoader
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType, TracebackType
from typing import Any, NoReturn

from qdebug.language.source.diagnostics import Diagnostic, InputError, QdebugError, did_you_mean
from qdebug.language.source.files import write_atomically
from qdebug.language.source.pickling import pickled
from qdebug.language.source.python_syntax import error_line, imports_of
from qdebug.language.source.text import Source, Span
from qdebug.sdks.following.follower import note_lines
from qdebug.sdks.following.hooks import wrap_method
from qdebug.sdks.following.ledger import Ledger, circuits_in
from qdebug.sdks.following.places import adopt, calling_place, is_users, place_in, python_source
from qdebug.sdks.registry import SDKS, any_sdk, install_command, sdk_of
from qdebug.sdks.scripts import notebooks
from qdebug.sdks.scripts.devices import NOT_SUBMITTED, guard_devices, guard_subprocesses, not_submitted
from qdebug.sdks.scripts.inventory import Inventory, Wanted
from qdebug.sdks.scripts.results import ScriptRun

# The files in a job's folder.
OUTCOME, STACKS, OUTPUT = "outcome", "stacks.txt", "output.txt"
# The scripts that are running in this process and in those that started it, one a line.
RUNNING_VARIABLE = "QDEBUG_RUNNING_SCRIPTS"
# Importing any other library may do something, or depend on what the script did before.
_PRELOADED = (
    "qdebug",
    "numpy",
    "scipy",
    "sympy",
    "networkx",
    "pandas",
    *SDKS,
    *(name for sdk in SDKS.values() for name in sdk.companions),
)


@dataclass(slots=True)
class ScriptJob:
    """`parts` are the script's text or the notebook's cells, and `modules` the texts that replace files on disk.

    Both are by the file name that Python is given. `selector` is what follows the colon in `script.py:selector`.
    """

    shown: str
    path: Path
    selector: str
    parts: dict[str, str]
    wanted: Wanted
    seconds: float
    folder: Path
    modules: dict[str, str] = field(default_factory=dict)
    captures_output: bool = False
    # The script ends quietly once it has made this many assertions.
    stop_after: int | None = None
    # Called in the script's process, just before it runs.
    prepare: Callable[[ScriptProcess], object] | None = None
    # Called there after the script is imported, with a way to evaluate its names. Its value is the only result.
    task: Callable[[Callable[[str], Any]], object] | None = None


def run_script(job: ScriptJob) -> NoReturn:
    """If the script hangs or crashes Python, there is no outcome, and the stacks say where it was."""
    if job.captures_output:
        os.dup2(os.open(job.folder / OUTPUT, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    # Our stdout is for results, and a plot's window would wait for someone to close it.
    os.dup2(2, 1)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    os.environ["MPLBACKEND"] = "Agg"
    os.environ[RUNNING_VARIABLE] = f"{os.environ.get(RUNNING_VARIABLE, '')}{job.path.resolve()}\n"
    with (job.folder / STACKS).open("w") as dump:
        faulthandler.enable(dump)
        faulthandler.dump_traceback_later(job.seconds, exit=True, file=dump)
        ScriptProcess(job).run()


class _RehearsalOver(BaseException):
    """Ends a rehearsal. Few scripts catch what is not an `Exception`."""


class ScriptProcess:
    """Runs one job's script, collects its circuits, and ends the process."""

    def __init__(self, job: ScriptJob) -> None:
        self._pid = os.getpid()
        self._is_notebook = job.path.suffix.lower() == notebooks.SUFFIX
        self._variables: dict[str, Any] = {}
        self._functions: list[str] = []
        self._ending = threading.Lock()
        # It is set only during a rehearsal.
        self._on_stop: Callable[[ScriptRun], object] | None = None
        # It is removed once the process has ended.
        self.folder = job.folder
        self._begin(job)

    def _begin(self, job: ScriptJob) -> None:
        """Starts a run or a rehearsal of the job's texts, with nothing recorded yet."""
        self._job, self._unread, self._ledger = job, list(job.parts), Ledger()
        self._ledger.on_assertion = self._end_if_far_enough
        for filename, text in (job.parts | job.modules).items():
            adopt(filename, text)

    def _end_if_far_enough(self) -> None:
        if self.assertions_made == self._job.stop_after:
            if self._on_stop:
                raise _RehearsalOver
            self._end()

    def run(self) -> NoReturn:
        self._prepare()
        try:
            with self._ledger:
                self._execute()
                selected = None if self._job.task else self._selected()
            if self._job.task:
                selected = self._job.task(self._evaluated)
        except BaseException as error:
            self._end(error=self._failure(error))
        self._end(selected)

    @property
    def assertions_made(self) -> int:
        return len(self._ledger.assertions)

    def rehearse(
        self, texts: Mapping[str, str], stop_after: int | None, on_stop: Callable[[ScriptRun], object]
    ) -> ScriptRun:
        """Runs the script with these texts in place of its files.

        The process goes on, so that it can try many texts. Libraries keep their state between them, so what a
        rehearsal shows must be confirmed by a run. A stop at a device still ends the process, after `on_stop`.
        """
        job, imported, folder = self._job, set(sys.modules), Path.cwd()
        modules = {name: text for name, text in texts.items() if name not in job.parts}
        parts = {name: texts.get(name, text) for name, text in job.parts.items()}
        self._begin(replace(job, parts=parts, modules=modules, stop_after=stop_after))
        self._on_stop = on_stop
        run, selected = ScriptRun(python_source(str(job.path)) or Source(job.shown, "")), None
        try:
            try:
                with self._ledger, suppress(_RehearsalOver):
                    self._execute()
                    selected = self._selected()
            except (Exception, SystemExit) as error:
                run.error = self._failure(error)
            self._collect(run, selected)
        finally:
            self._job, self._on_stop = job, None
            os.chdir(folder)
            for name in sys.modules.keys() - imported:
                if is_users(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "<built in>"):
                    del sys.modules[name]
        return run

    def _prepare(self) -> None:
        job = self._job
        if job.modules or job.prepare:
            wrap_method(SourceLoader, "get_code", self._code_of_module)
        note_lines()
        guard_devices(self._stop)
        guard_subprocesses(job.folder)
        sys.argv = [job.shown]
        sys.path.insert(0, str(job.path.resolve().parent))
        if self._is_notebook:
            os.chdir(job.path.parent)
        if job.prepare:
            job.prepare(self)

    def _code_of_module(self, original: Any, loader: SourceFileLoader, name: str) -> Any:
        """An edited module is neither read from Python's cache nor written to it."""
        for filename, text in self._job.modules.items():
            if os.path.realpath(filename) == os.path.realpath(loader.path):
                return compile(text, filename, "exec", dont_inherit=True)
        return original(loader, name)

    def _execute(self) -> None:
        trees = {name: self._parsed(name, text) for name, text in self._job.parts.items()}
        self._functions = [node.name for tree in trees.values() for node in tree.body if type(node) is ast.FunctionDef]
        # Asking for a function is like importing it: the script's main block is not wanted.
        is_imported = self._job.task or self._job.selector in self._functions or "(" in self._job.selector
        module = ModuleType("__qdebug_script__" if is_imported else "__main__")
        sys.modules[module.__name__], self._variables = module, vars(module)
        if self._is_notebook:
            vars(builtins).update(notebooks.built_ins(self._variables))
        else:
            module.__file__ = str(self._job.path)
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if self._is_notebook else 0
        for filename, tree in trees.items():
            self._unread.remove(filename)
            try:
                _run_code(compile(tree, filename, "exec", flags, dont_inherit=True), self._variables)
            except SystemExit as stop:
                lines = [
                    each.tb_lineno for each in _steps(stop.__traceback__) if each.tb_frame.f_globals is vars(module)
                ]
                if stop.code not in (None, 0) or self._unread or not lines or lines[0] < tree.body[-1].lineno:
                    raise

    def _parsed(self, filename: str, text: str) -> ast.Module:
        if not self._is_notebook:
            return ast.parse(text, filename)
        return ast.parse(
            notebooks.without_magics(text) if notebooks.is_python(Source(filename, text)) else "", filename
        )

    def _selected(self) -> object:
        """The circuit that the selector names. None leaves it open, also after a `main` that returns nothing."""
        name, variables = self._job.selector, self._variables
        if not name or name.isdecimal():
            return None
        value, verb, place = self._evaluated(name), "is" if name.isidentifier() else "gives", None
        if callable(value) and not sdk_of(value):
            if (code := getattr(value, "__code__", None)) and (source := python_source(code.co_filename)):
                place = source.line_span(code.co_firstlineno)
            if not _takes_nothing(value):
                hint = f"call it, as in '{self._job.shown}:{name}(…)'"
                raise InputError("no-circuit", f"`{name}` needs arguments", place, hint)
            value, verb = value(), "returns"
        # A function may return its circuit together with its registers.
        inside = list(circuits_in([value], depth=1))
        if len(inside) == 1:
            return inside[0]
        if (name in variables and verb == "is") or not (self._ledger.runs or self._ledger.assertions or inside):
            raise InputError(
                "no-circuit", f"`{name}` {verb} a `{type(value).__name__}`, not a {any_sdk()} circuit", place
            )
        return None

    def _evaluated(self, selector: str) -> Any:
        try:
            tree = ast.parse(selector, mode="eval")
        except (SyntaxError, ValueError):
            raise InputError("usage", f"`{selector}` is not a name or a call in Python") from None
        for name in (node.id for node in ast.walk(tree) if isinstance(node, ast.Name)):
            is_bound = any(isinstance(node, (ast.comprehension, ast.Lambda)) for node in ast.walk(tree))
            if name not in self._variables and not hasattr(builtins, name) and not is_bound:
                known = [key for key, value in self._variables.items() if sdk_of(value) or callable(value)]
                raise InputError("no-circuit", f"`{self._job.shown}` defines no `{name}`{did_you_mean(name, known)}")
        return eval(compile(tree, "<selector>", "eval"), self._variables)

    def _stop(self, call: str) -> NoReturn:
        """Ends the process where it stands, since the script could catch any exception and try again."""
        place = calling_place()
        stop = Diagnostic(NOT_SUBMITTED, not_submitted(call), place, "warning")
        selected = self._variables.get(self._job.selector)
        self._end(selected if sdk_of(selected) else None, stop=stop)

    def _end(
        self, selected: object = None, error: QdebugError | None = None, stop: Diagnostic | None = None
    ) -> NoReturn:
        # Another thread that reaches a device waits here for the end.
        self._ending.acquire()
        try:
            source = Source(self._job.shown, "")
            try:
                run = ScriptRun(source, stop=stop, error=error)
                self._collect(run, selected)
                if self._on_stop:
                    self._on_stop(run)
                outcome = pickled((run, _libraries()))
            except BaseException as failure:
                outcome = pickled((ScriptRun(source, stop=stop, error=self._failure(failure)), []))
            # Several forks of the script may stop at once.
            write_atomically(self._job.folder / OUTCOME, outcome)
            self._finish(is_early=stop is not None)
        finally:
            if os.getpid() != self._pid:
                # The script forked, and this is its child.
                os.kill(self._pid, signal.SIGTERM)
            os._exit(0)

    def _collect(self, run: ScriptRun, selected: object) -> None:
        job = self._job
        if job.task:
            run.results = [selected] if not run.stop else []
            return
        named = {name: value for name, value in list(self._variables.items()) if sdk_of(value)}
        inventory = Inventory(self._ledger, named, only_runs=run.error is not None)
        run.functions = [name for name in self._functions if _takes_nothing(self._variables.get(name))]
        run.results = self._ledger.results
        run.missed, run.has_choice = inventory.missed(), inventory.choices > 1
        if run.error and not inventory.circuits("judged"):
            run.missed = []
        elif selected is not None:
            run.circuits, run.is_selected = [inventory.selected(selected, job.selector)], True
        elif job.selector.isdecimal():
            circuit = inventory.numbered(job.selector)
            if circuit is None:
                raise InputError("no-circuit", f"`{job.shown}` has no circuit {job.selector}")
            run.circuits = [circuit]
        else:
            run.circuits = inventory.circuits(job.wanted)
            if not (inventory.choices or run.results or run.missed or run.stop or run.error):
                run.error = run.no_circuit()
        if run.stop:
            self._account_for_the_rest(run, inventory)

    def _account_for_the_rest(self, run: ScriptRun, inventory: Inventory) -> None:
        from qdebug.sdks.scripts.remainder import Remainder

        def sources(filenames: list[str]) -> list[Source]:
            return [source for name in filenames if (source := python_source(name))]

        place = calling_place()
        stack: list[Span] = list(place.stack) if place else []
        if threading.current_thread() is not threading.main_thread():
            stack += _main_thread_stack()
        started = [name for name in [*self._job.parts, *_module_files().values()] if name not in self._unread]
        own = sources([name for name in started if is_users(name)])
        rest = Remainder(stack, own, sources(self._unread), self._job.path.resolve().parent)
        rest.leave_undecided(run, inventory)

    def _finish(self, is_early: bool) -> None:
        """Does what Python does at exit: files that the script left open are written."""
        streams = [sys.stdout, sys.stderr]
        if is_early:
            streams += [
                each for each in gc.get_objects() if issubclass(type(each), (io.TextIOWrapper, io.BufferedWriter))
            ]
        else:
            # A handler that submits a job is stopped like any other code.
            self._ending.release()
            atexit._run_exitfuncs()
            self._variables.clear()
        for stream in streams:
            with suppress(AttributeError, OSError, ValueError):
                stream.flush()

    def _failure(self, error: BaseException) -> QdebugError:
        shown = self._job.shown
        codes = ((step.tb_frame.f_code, step.tb_lasti) for step in _steps(error.__traceback__))
        places = [place_in(code, instruction) for code, instruction in codes if is_users(code.co_filename)]
        place = next(filter(None, reversed(places)), None)
        if isinstance(error, QdebugError):
            found = error.diagnostics[0]
            return type(error)(found.code, found.message, found.span or place, found.help)
        if isinstance(error, SystemExit):
            how = f"status {error.code or 0}" if isinstance(error.code or 0, int) else f"the message `{error.code}`"
            return InputError("script-exit", f"`{shown}` exits with {how} before it has finished", place)
        if isinstance(error, ModuleNotFoundError) and error.name in SDKS:
            message = f"`{error.name}` is not installed; install it with {install_command(error.name)}"
            return InputError("missing-sdk", message, place)
        reason = str(error)
        if isinstance(error, SyntaxError) and (source := python_source(error.filename or "")):
            place, reason = error_line(source, error), error.msg
        message = f"`{shown}` raises {type(error).__name__}" + (f": {reason[:1000]}" if reason else "")
        return InputError("script-error", message, place)


def _run_code(code: CodeType, variables: dict[str, Any]) -> None:
    result = eval(code, variables)
    if code.co_flags & inspect.CO_COROUTINE:
        import asyncio

        asyncio.run(result)


def _steps(traceback: TracebackType | None) -> Iterator[TracebackType]:
    while traceback:
        yield traceback
        traceback = traceback.tb_next


def _main_thread_stack() -> Iterator[Span]:
    """Where the script itself stands, when another of its threads reaches a device."""
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame:
        if is_users(frame.f_code.co_filename) and (place := place_in(frame.f_code, frame.f_lasti)):
            yield place
        frame = frame.f_back


def _takes_nothing(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return False
    return True


def _module_files() -> dict[str, str]:
    """The file of each imported module. No module is asked for it, since that may make it import more."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    return {name: filename for name, filename in files.items() if isinstance(filename, str)}


def _libraries() -> list[str]:
    return [name for name, filename in _module_files().items() if not is_users(filename)]


def run_forked(job: ScriptJob, modules: Sequence[str]) -> int:
    """Runs the script in a fork of this warm worker, so that libraries are imported once for many runs.

    Gives the fork's exit status, negative for a signal. `modules` are those that an earlier run ended up importing.
    """
    note_lines()
    imports = imports_of(node for text in job.parts.values() for node in ast.walk(notebooks.python_tree(text)))
    for name in (*(each.module or each.name for each in imports), *modules):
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


def _is_preloaded(name: str, job: ScriptJob) -> bool:
    package = name.partition(".")[0]
    if package not in _PRELOADED:
        return False
    beside = PathFinder.find_spec(package, [str(job.path.resolve().parent)])
    return not (beside and beside.origin and is_users(beside.origin))
