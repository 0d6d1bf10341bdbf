"""The flags that several commands have, and the `Settings` that most of them add up to."""

from __future__ import annotations

import functools
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click
from click.core import ParameterSource

from qdebug.checks.results import FINDING, OK, UNDECIDED
from qdebug.cli.output import ProgressBar, emit
from qdebug.cli.paths import FOLDER, INPUT_FILE, OUTPUT_FILE, note_input
from qdebug.cli.programs import chosen_program
from qdebug.engines.interface import ENGINE_NAMES
from qdebug.language.program.program import Program
from qdebug.language.source.limits import SIZE_LIMITS, Limits, parse_limit
from qdebug.report.formats.text import paint, printable
from qdebug.runtime.options import Options
from qdebug.runtime.project import find_project
from qdebug.sdks.loading.inputs import RunSettings, takes_input
from qdebug.sdks.loading.loader import load_argument, script_argument

if TYPE_CHECKING:
    from qdebug.checks.coverage.model import Coverage

_Command = TypeVar("_Command", bound=Callable[..., object])
_MOST_JOBS = 1024

scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
output_option = click.option("-o", "--output", type=OUTPUT_FILE, help="Write the result to FILE, not to stdout.")
fail_under_option = click.option(
    "--fail-under",
    type=click.FloatRange(0, 100),
    metavar="P",
    help="Exit 1 if gate branch coverage is below P percent.",
)
_RunCommand = Callable[..., int]
_Decorator = Callable[[_RunCommand], _RunCommand]


def format_option(*extra: str) -> Callable[[_Command], _Command]:
    """Gives the command an `output_format` argument: text, json, or one of `extra`."""
    choices = click.Choice(["text", "json", *extra])
    return click.option("--format", "output_format", type=choices, default="text", help="How to print the result.")


def jobs_option(default: str) -> Callable[[_Command], _Command]:
    """Gives the command a `jobs` argument as `Workers` takes it: None is one for each core."""
    text = f"Worker processes: auto is one for each core, and 0 works in this one.  [default: {default}]"
    return click.option("-j", "--jobs", type=_jobs, default=default, metavar="N|auto", help=text)


def _jobs(word: str) -> int | None:
    if word == "auto":
        return None
    if not (word.isascii() and word.isdigit() and int(word) <= _MOST_JOBS):
        raise ValueError(f"`{word}` is neither `auto` nor a number from 0 to {_MOST_JOBS}")
    return int(word)


def seconds_option(flag: str, default: float, purpose: str) -> Callable[[_Command], _Command]:
    kind = click.FloatRange(0, 1_000_000, min_open=True)
    return click.option(flag, type=kind, default=default, metavar="SECONDS", help=f"{purpose}  [default: {default:g}]")


def count_option(flag: str, default: int, purpose: str, most: int | None = None) -> Callable[[_Command], _Command]:
    text = f"{purpose}  [default: {default}]"
    return click.option(flag, type=click.IntRange(1, most), default=default, metavar="N", help=text)


def out_option(default: str, purpose: str) -> Callable[[_Command], _Command]:
    return click.option("--out", type=FOLDER, default=default, metavar="DIR", help=f"{purpose}  [default: {default}]")


def threshold_code(coverage: Coverage, least: float | None) -> int:
    """The exit code for --fail-under. A miss is said on stderr, and is undecided if paths were sampled."""
    if least is None or coverage.gate_branches.percent >= least:
        return OK
    verdict = paint("failed", "error") if coverage.exact else paint("undecided", "undecided")
    emit(f"{verdict}: gate branch coverage is {coverage.gate_branches}, below {least:g}%", err=True)
    return FINDING if coverage.exact else UNDECIDED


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
        """Loads one program.

        Of a script's circuits, one that holds a breakpoint is preferred. A breakpoint's file may be left out.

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
        """The inputs to give a program.

        A project's inputs serve all its programs, so only a typed one that the program lacks can be a mistake.
        """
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


def _limit_option(limit: str, text: str) -> _Decorator:
    def amount(value: object) -> int:
        return parse_limit(limit, str(value))

    return click.option(_flag(limit), type=amount, metavar="SIZE" if limit in SIZE_LIMITS else "N", help=text)


def _with_settings(flags: dict[str, _Decorator], limits: dict[str, str]) -> _Decorator:
    def decorate(command: _RunCommand) -> _RunCommand:
        @functools.wraps(command)
        def gathered(**arguments: Any) -> int:
            source_of = click.get_current_context().get_parameter_source
            typed = frozenset(name for name in arguments if source_of(name) is ParameterSource.COMMANDLINE)
            chosen = {name: value for name in limits if (value := arguments.pop(name)) is not None}
            given = {name: arguments.pop(name) for name in flags}
            settings = Settings(Limits(**chosen), **given, typed=typed)
            return command(settings=settings, **arguments)

        decorated: _RunCommand = gathered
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
