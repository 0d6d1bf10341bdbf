"""The flags that commands share, and the `Settings` that they add up to."""

from __future__ import annotations

import functools
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click
from click.core import ParameterSource

from qdebug.cli.output import ProgressBar, emit
from qdebug.cli.paths import INPUT_FILE, note_input
from qdebug.cli.programs import chosen_program
from qdebug.engines.interface import ENGINE_NAMES
from qdebug.language.program.program import Program
from qdebug.language.source.limits import SIZE_LIMITS, Limits, parse_limit
from qdebug.report.formats.text import paint, printable
from qdebug.runtime.options import Options
from qdebug.runtime.project import find_project
from qdebug.sdks.loading.inputs import RunSettings, takes_input
from qdebug.sdks.loading.loader import load_argument, script_argument

Command = Callable[..., int]
Decorator = Callable[[Command], Command]


class Settings(NamedTuple):
    """The shared flags of one command.

    `seed` is None unless the user gave one. `typed` names the parameters that the command line itself set, and not the
    project.
    """

    limits: Limits
    include_dirs: Sequence[Path]
    engine: str = "auto"
    inputs: Sequence[tuple[str, str]] = ()
    seed: int | None = None
    verbose: bool = False
    noise: Path | None = None
    typed: frozenset[str] = frozenset()

    def load(
        self, argument: str, breakpoints: Sequence[tuple[str | None, int]] = (), wants_failure: bool = False
    ) -> Program:
        """Of a script's circuits, one that holds a breakpoint is preferred. A breakpoint's file may be left out.

        With `wants_failure`, a circuit that the script failed to verify comes first, on the input that shows it.
        """
        script = script_argument(argument, self.limits)
        if script is None:
            return load_argument(argument, include_dirs=self.include_dirs, limits=self.limits)
        with script:
            run = script.run("offered")
            replay = run.failed_contract() if wants_failure and not run.is_selected else None
            return replay or chosen_program(run, breakpoints)

    def inputs_for(self, program: Program, strict: bool = True) -> dict[str, str]:
        """A project's inputs serve all its programs, so only a typed one that the program lacks can be a mistake."""
        if not self.inputs or (strict and "inputs" in self.typed):
            return dict(self.inputs)
        return {name: text for name, text in self.inputs if takes_input(program, name)}

    def command_line(self, name: str, argument: str, program: Program | None, *more: str) -> str:
        """Another command on the same program and with the same flags, for the user to copy."""
        flags: list[tuple[str, str, object]] = [("include_dirs", "-I", folder) for folder in self.include_dirs]
        inputs = self.inputs_for(program, strict=False) if program else dict(self.inputs)
        flags += [("inputs", "--input", "=".join(pair)) for pair in inputs.items()]
        flags += [("engine", "--engine", self.engine), ("seed", "--seed", self.seed), ("noise", "--noise", self.noise)]
        flags += [(limit, _flag(limit), getattr(self.limits, limit)) for limit in _READING_LIMITS | _RUNNING_LIMITS]
        words = [word for parameter, flag, value in flags if parameter in self.typed for word in (flag, str(value))]
        return shlex.join(["qdebug", name, argument, *words, *more])

    def for_runs(self, inputs: Mapping[str, str] | None = None) -> RunSettings:
        """These settings as the lower layers take them, by default with all the inputs."""
        given = dict(self.inputs) if inputs is None else inputs
        return RunSettings(self.engine, self.seed, self.limits, given, self.noise and str(self.noise))

    @contextmanager
    def running(self, program: Program, strict_inputs: bool = True, explains: bool = True) -> Iterator[Options]:
        """Options for a program, with a progress bar while the block lasts.

        Among several programs, inputs are not `strict`: each takes those that it declares.
        """
        said: set[str] = set()

        def explain(sentence: str) -> None:
            if self.verbose and explains and sentence not in said:
                said.add(sentence)
                emit(paint(printable(f"{program.source.name}: {sentence}"), "dim"), err=True)

        settings = self.for_runs(self.inputs_for(program, strict_inputs))
        with ProgressBar(program.source.name, "gates") as bar:
            options = settings.options(program, strict=True, explain=explain, advance=bar.advance)
            yield replace(options, expect=bar.expect)


def project_defaults(command: click.Command) -> dict[str, object]:
    """The values that the project gives to a command's flags, by parameter name."""
    project = find_project(Path.cwd())
    words = dict(project.settings)
    if project.path:
        note_input(project.path)
        # Reports name an included file by this path, and those of CI must not depend on where the clone is.
        home = project.path.parent
        way = Path(os.path.relpath(home))
        words["include-dir"] = [
            way / each.relative_to(home) if each.is_relative_to(home) else each for each in project.include_dirs
        ]
        words["input"] = [f"{name}={text}" for name, text in project.inputs.items()]
    names = {flag: str(parameter.name) for parameter in command.params for flag in parameter.opts}
    return {names[f"--{key}"]: value for key, value in words.items() if f"--{key}" in names}


def _pairs(_: click.Context, __: click.Parameter, values: Sequence[str]) -> tuple[tuple[str, str], ...]:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f"`{value}` is not NAME=VALUE")
    return tuple((name.strip(), text) for name, _sign, text in (value.partition("=") for value in values))


_READING_LIMITS = {
    "max_source_size": "Largest source file.  [default: 64MB]",
    "max_nesting": "Deepest nesting of expressions, blocks, calls or includes.  [default: 200]",
    "max_qubits": "Most declared qubits.  [default: 1M]",
}
_RUNNING_LIMITS = {
    "max_operations": "Most executed operations on one path.  [default: 10M]",
    "max_iterations": "Most iterations of one while loop.  [default: 100000]",
    "max_memory": "Memory for states.  [default: half of what the process may use]",
    "max_work": "Most steps, of about a nanosecond, forecast for a sparse state.  [default: 300G]",
    "max_paths": "Measurement paths to follow before sampling.  [default: 1024]",
    "max_outcomes": "Most outcomes in an exact distribution.  [default: 1048576]",
}
_INCLUDE = click.option(
    "-I",
    "--include-dir",
    "include_dirs",
    multiple=True,
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Look for included files here too.",
)
_RUNNING = {
    "engine": click.option("--engine", type=click.Choice(ENGINE_NAMES), default="auto", help="Force one simulator."),
    "inputs": click.option(
        "--input", "inputs", multiple=True, metavar="NAME=VALUE", callback=_pairs, help="Set an input variable."
    ),
    "seed": click.option("--seed", type=click.IntRange(min=0), metavar="N", help="Seed for whatever is sampled."),
    "verbose": click.option("-v", "--verbose", is_flag=True, help="Say more, such as which engine answered and why."),
}


_NOISE = click.option(
    "--noise", type=INPUT_FILE, help="Simulate with the error rates in this JSON file; `own` for the program's alone."
)


def _flag(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def _limit_option(limit: str, text: str) -> Decorator:
    def amount(value: object) -> int:
        return parse_limit(limit, str(value))

    return click.option(_flag(limit), type=amount, metavar="SIZE" if limit in SIZE_LIMITS else "N", help=text)


def _with_settings(flags: dict[str, Decorator], limits: dict[str, str]) -> Decorator:
    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**arguments: Any) -> int:
            source_of = click.get_current_context().get_parameter_source
            typed = frozenset(name for name in arguments if source_of(name) is ParameterSource.COMMANDLINE)
            chosen = {name: value for name in limits if (value := arguments.pop(name)) is not None}
            given = {name: arguments.pop(name) for name in flags}
            settings = Settings(Limits(**chosen), **given, typed=typed)
            return command(settings=settings, **arguments)

        decorated: Command = gathered
        for name, text in reversed(limits.items()):
            decorated = _limit_option(name, text)(decorated)
        for flag in reversed(flags.values()):
            decorated = flag(decorated)
        return decorated

    return decorate


# Each gives the command a `settings` argument. Put it innermost, so that its flags come last in --help.
reading_settings = _with_settings({"include_dirs": _INCLUDE}, _READING_LIMITS)
running_settings = _with_settings({**_RUNNING, "include_dirs": _INCLUDE}, _READING_LIMITS | _RUNNING_LIMITS)
noisy_settings = _with_settings(
    {**_RUNNING, "noise": _NOISE, "include_dirs": _INCLUDE}, _READING_LIMITS | _RUNNING_LIMITS
)
