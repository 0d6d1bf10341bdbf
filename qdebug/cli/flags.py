"""Flags and kinds of value that several commands have. Those that add up to `Settings` are in `options`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from qdebug.cli.output import STDOUT
from qdebug.cli.overwriting import note_input, note_output, require_no_program

_Command = TypeVar("_Command", bound=Callable[..., object])
_MOST_JOBS = 1024


class _Input(click.Path):
    """What cannot be read is reported by whoever reads it, so that one bad file does not stop the others."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        note_input(Path("/dev/stdin" if value == "-" else value))
        return super().convert(value, param, ctx)


class _Output(click.Path):
    def __init__(self, is_report: bool) -> None:
        super().__init__(dir_okay=False, readable=False, path_type=Path)
        self._is_report = is_report

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(value)
        if param and path != STDOUT:
            note_output(path, param.opts[0])
            if self._is_report:
                require_no_program(path, param.opts[0])
        return super().convert(value, param, ctx)


# Every path on a command line has one of these types, which is what keeps outputs from replacing inputs.
PROGRAM = _Input(readable=False, allow_dash=True)
INPUT_FILE = _Input(dir_okay=False, readable=False, path_type=Path)
INPUT_PATH = _Input(readable=False, path_type=Path)
REPORT_FILE = _Output(is_report=True)
OUTPUT_FILE = _Output(is_report=False)
FOLDER = click.Path(file_okay=False, readable=False, path_type=Path)

scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
output_option = click.option("-o", "--output", type=OUTPUT_FILE, help="Write the result to FILE, not to stdout.")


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
