"""From a launch's arguments, and the project's settings for what they leave out, to a session and its run."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from qdebug.language.program import statements as s
from qdebug.language.program.expressions import Measure
from qdebug.language.program.program import Program, all_nodes, all_statements
from qdebug.language.source.diagnostics import InputError, QdebugError, did_you_mean
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span
from qdebug.report.debugger.session_text import describe_replay
from qdebug.runtime.project import Project, find_project
from qdebug.sdks.loading.inputs import takes_input
from qdebug.sdks.loading.loader import load, script_argument
from qdebug.session.session import Session
from qdebug_dap import stops
from qdebug_dap.arguments import IN_A_LAUNCH, Arguments, limit_key
from qdebug_dap.context import AdapterContext
from qdebug_dap.coordinates import local_path

if TYPE_CHECKING:
    from qdebug.sdks.scripts.results import ScriptRun

_LIMITS = {limit_key(each.name): each.name for each in fields(Limits)}
# Seconds of the processor for a search that nobody asked for.
_PATIENCE = 2.0


@dataclass(frozen=True, slots=True)
class Launch:
    """A program that has been read, and how to run it."""

    arguments: Arguments
    project: Project
    limits: Limits
    program: Program
    # For a script. Its `program` is only a first choice, since breakpoints may come after the launch.
    run: ScriptRun | None = None

    @classmethod
    def read(cls, arguments: Arguments, show: Callable[[str], None]) -> Launch:
        """Reads the program that the arguments name. `show` is given what a script printed."""
        for flag in ("stopOnEntry", "stopOnExit", "noDebug"):
            arguments.flag(flag)
        _failure_line(arguments)
        folder = Path(local_path(arguments.optional("cwd", str) or ""))
        text = arguments.optional("source", str)
        if text is None:
            # Not joined as paths, which would change a `//` in a call's arguments.
            name = os.path.join(folder.absolute(), local_path(arguments.required("program", str)))  # noqa: PTH118
            given: Path | Source = Path(name)
        else:
            given = Source(arguments.optional("program", str) or "program.qasm", text)
        project = find_project(given.parent if isinstance(given, Path) else folder)
        limits = _limits(arguments.inner("limits"), project)
        folders = [folder / local_path(each) for each in arguments.items("includeDirs", str)]
        if text is None and (script := script_argument(name, limits)):
            with script:
                return cls._of_script(arguments, project, limits, script.run("offered", captures_output=True), show)
        return cls(arguments, project, limits, load(given, include_dirs=folders or project.include_dirs, limits=limits))

    @classmethod
    def _of_script(
        cls, arguments: Arguments, project: Project, limits: Limits, run: ScriptRun, show: Callable[[str], None]
    ) -> Launch:
        from qdebug.sdks.scripts.results import AmbiguousCircuit

        if run.output:
            show(run.output.removesuffix("\n"))
        try:
            circuit = run.only_circuit()
        except AmbiguousCircuit as choice:
            circuit = next((each for each in choice.circuits if each.own_listing), choice.circuits[0])
        return cls(arguments, project, limits, run.only_program(circuit), run)

    @property
    def test(self) -> str | None:
        return self.arguments.optional("test", str) or None

    @property
    def failure_line(self) -> int | None:
        return _failure_line(self.arguments)

    def seed(self, test: str | None) -> int | None:
        """The launch's seed comes first, then the test's own, and then the project's."""
        if self.arguments.fields.get("seed") is not None:
            return self.arguments.count("seed", 0)
        if test is not None:
            from qdebug.checks.testing.suite import read_suite

            if (own := read_suite(self.program).named(test).seed) is not None:
                return own
        return self.project.seed

    def open(self, context: AdapterContext, test: str | None) -> Session:
        arguments, project = self.arguments, self.project
        return Session(
            self.program,
            engine=arguments.optional("engine", str) or project.engine,
            inputs=arguments.optional("inputs", dict) or self._project_inputs(),
            seed=self.seed(test),
            test=test,
            compare=not arguments.flag("noDebug") and _lanes(arguments),
            limits=self.limits,
            noise=self._noise(),
            on_output=partial(stops.say, context),
            on_progress=context.on_progress,
            spelling=IN_A_LAUNCH,
        )

    def _noise(self) -> object:
        """Error rates, the path of a file that has them, or `own`."""
        noise = self.arguments.fields.get("noise")
        if isinstance(noise, str) and noise not in ("", "own"):
            return Path(local_path(self.arguments.optional("cwd", str) or "")) / local_path(noise)
        return None if noise == "" else noise

    def _project_inputs(self) -> dict[str, str]:
        """A project's inputs serve all its programs, and this one takes those that it declares."""
        return {name: value for name, value in self.project.inputs.items() if takes_input(self.program, name)}


def _failure_line(arguments: Arguments) -> int | None:
    """`replayFailure` is true, false, or the line of the assertion."""
    return None if type(arguments.fields.get("replayFailure")) is bool else arguments.optional("replayFailure", int)


def _lanes(arguments: Arguments) -> str | list[str] | bool:
    """The `compare` argument: a list of lanes, the same with commas, or true for the usual ones."""
    given = arguments.fields.get("compare")
    return given if isinstance(given, (str, bool)) else arguments.items("compare", str)


def _limits(given: Arguments, project: Project) -> Limits:
    for name in given.fields:
        if name not in _LIMITS:
            raise InputError("usage", f"there is no limit `{name}`{did_you_mean(name, _LIMITS)}")
        if given.required(name, int) < 1:
            raise InputError("usage", f"`{name}` must be positive")
    limits = project.limits
    if "max-iterations" not in project.settings:
        # The user can pause a loop that does not end, so only the limit on all operations stops one.
        limits = replace(limits, max_iterations=Limits().max_operations)
    return replace(limits, **{_LIMITS[name]: value for name, value in given.fields.items()})


def choose_run(context: AdapterContext, launch: Launch) -> None:
    """Replays a failing run, since that is what the user came for, unless they ask for another."""
    wants_failure = launch.arguments.fields.get("replayFailure")
    if wants_failure:
        try:
            _replay(context, launch)
        except QdebugError as error:
            stops.report(context, error)
    elif wants_failure is None and launch.seed(launch.test) is None and _depends_on_outcomes(launch.program):
        _replay_if_quick(context)


def _replay(context: AdapterContext, launch: Launch) -> None:
    line = launch.failure_line
    for test in _candidates(launch):
        session = context.session if test == launch.test else launch.open(context, test)
        if session is not context.session:
            context.adopt(session)
        if failing := session.replay_failure(line):
            _announce(context, failing, f" in {test}" if test else "")
            return
    if context.session.program.entry and not launch.test:
        context.adopt(launch.open(context, None))
    where = f" on line {line}" if line else ""
    context.sender.output(f"No assertion{where} fails, so outcomes follow the seed.")


def _candidates(launch: Launch) -> list[str | None]:
    """What may hold the failure: the test round its line, the program itself (None), and then the other tests."""
    if launch.test:
        return [launch.test]
    from qdebug.checks.testing.suite import read_suite

    tests = {test.name: test.definition.span for test in read_suite(launch.program).tests}
    line = launch.failure_line or 0
    around = [name for name, span in tests.items() if span.line <= line <= span.source.line_of(span.end)]
    return list(dict.fromkeys([*around, None, *tests]))


def _replay_if_quick(context: AdapterContext) -> None:
    session, deadline = context.session, time.process_time() + _PATIENCE

    def on_progress() -> None:
        context.on_progress()
        if time.process_time() > deadline:
            session.pause()

    session.on_progress = on_progress
    try:
        if failing := session.replay_failure(by_chance=True):
            _announce(context, failing, "", " Give a `seed` in the launch configuration for another run.")
    except QdebugError as error:
        # Any other error is the program's own, and the run will stop at it.
        if error.diagnostics[0].code == "interrupted":
            context.sender.output("A short search found no failing run; `replayFailure` searches to the end.")
    finally:
        session.on_progress = context.on_progress


def _announce(context: AdapterContext, failing: Span, where: str, advice: str = "") -> None:
    context.replayed = failing
    place = f"{Path(failing.source.name).name}:{failing.line}"
    context.sender.output(describe_replay(context.session, place, where) + advice)


def _depends_on_outcomes(program: Program) -> bool:
    """Whether there is both an assertion and something that is left to chance."""
    statements = list(all_statements(each for each in program.statements if type(each) is not s.GateCall))
    if not any(isinstance(each, s.Assertion) for each in statements):
        return False
    return any(isinstance(node, (Measure, s.Reset)) for each in statements for node in all_nodes(each))
