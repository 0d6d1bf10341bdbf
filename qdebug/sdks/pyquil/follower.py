"""Following PyQuil's programs through a script, for the ledger."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from pyquil import Program
from pyquil.quilbase import Pragma

from qdebug.sdks.following import ledger as notes
from qdebug.sdks.following.ledger import Inputs, follow
from qdebug.sdks.markers.marker import Carried, from_details
from qdebug.sdks.reading.builder import Unsupported


@cache
def install() -> None:
    follow(Program, "__init__", notes.created)
    follow(Program, "inst __add__ __iadd__ if_then while_do prepend_instructions", notes.combined)
    follow(Program, "copy", notes.copied)
    follow(Program, "dagger", notes.mirrored)


def copy(program: Any) -> Any:
    return program.copy()


def is_same(one: Any, other: Any) -> bool:
    return bool(one == other)


def carried_in(program: Any) -> Iterator[Carried]:
    for each in program.instructions:
        if isinstance(each, Pragma) and re.match("ASSERT-", each.command, re.IGNORECASE):
            # Reading the program reports a pragma that is wrong.
            with suppress(Unsupported):
                yield from_details(each.command.lower(), len(each.args), each.freeform_string)


def runs_in(device: object, arguments: Mapping[str, Any]) -> Iterator[tuple[Any, Iterable[Inputs]]]:
    maps = arguments.get("memory_maps") or [arguments.get("memory_map") or {}]
    for program in notes.circuits_in(arguments.values(), depth=0):
        yield program, [{name: _value(values) for name, values in each.items()} for each in maps]


def _value(values: Any) -> object:
    return values[0] if len(values) == 1 else list(values)
