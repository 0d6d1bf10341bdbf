"""Circuits that were saved: in an SDK's own file format, or by `qdebug.hand_over`."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.language.source.prose import listed
from qdebug.language.source.text import Source
from qdebug.sdks.extras import require
from qdebug.sdks.reading import handover
from qdebug.sdks.reading.listing import to_program
from qdebug.sdks.registry import describe
from qdebug.sdks.sdk import Sdk


def load_handed_over(source: Source, limits: Limits) -> Program:
    return _filed_under(source.name, to_program(handover.parse(source.text, source.name), limits))


def load_saved(sdk: Sdk, path: Path, data: bytes, selector: str | None, limits: Limits) -> Program:
    """`selector` is a circuit's name in the file, or else its number."""
    circuits = [(key, each) for key, each in _decoded(sdk, path, data) if sdk.owns(each)]
    if not circuits:
        raise InputError("no-circuit", f"`{path}` holds no circuit")
    names = [key for key, _ in circuits]
    if len(set(names)) < len(names) or (selector and selector not in names and selector.isdecimal()):
        circuits = [(str(number), each) for number, (_, each) in enumerate(circuits)]
    matches = [circuit for key, circuit in circuits if selector in (None, key)]
    if len(matches) != 1:
        problem = "holds several circuits" if matches else f"has no circuit `{selector}`"
        choices = listed([f"`{path}:{key}`" for key, _ in circuits], " or ")
        raise InputError("ambiguous-circuit", f"`{path}` {problem}; choose {choices}")
    name = str(path) if selector is None else f"{path}:{selector}"
    return _filed_under(name, to_program(describe(matches[0]), limits))


def _decoded(sdk: Sdk, path: Path, data: bytes) -> list[tuple[str, Any]]:
    require(sdk.name)
    try:
        with warnings.catch_warnings(action="ignore"):
            return sdk.decode(data)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in an SDK's Rust code is no `Exception`.
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError("unreadable-file", f"{sdk.title} cannot read `{path}`: {reason}") from None


def _filed_under(name: str, program: Program) -> Program:
    """Results carry the name of the program's source, here its listing, and that must be the name the user gave."""
    program.source.name = name
    return program
