"""The `--format` flag."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., object])


def format_option(*extra: str) -> Callable[[_Command], _Command]:
    """Gives the command an `output_format` argument: text, json, or one of `extra`."""
    choices = click.Choice(["text", "json", *extra])
    return click.option("--format", "output_format", type=choices, default="text", help="How to print the result.")
