"""Flags that several commands have. Those that add up to `Settings` are in `settings`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import click

from qdebug.checks.results import FINDING, OK, UNDECIDED
from qdebug.cli.output import emit
from qdebug.cli.paths import FOLDER, OUTPUT_FILE
from qdebug.report.formats.text import paint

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
