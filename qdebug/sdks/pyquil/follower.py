"""Following PyQuil through a script: where each circuit goes, and which Python line adds each operation.

A program copies what it is given, so it keeps a log of the places.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from types import GeneratorType
from typing import Any

from pyquil import Program
from pyquil.quilbase import Gate

from qdebug.language.source.python import PythonPlace
from qdebug.sdks.following import ledger as notes
from qdebug.sdks.following.follower import Follower
from qdebug.sdks.following.hooks import Original, wrap_method
from qdebug.sdks.following.ledger import Inputs, follow
from qdebug.sdks.following.places import Notes, calling_place, matched, moved, place_of, set_place

_LOG = "_qdebug_log"
# A program keeps these apart from its body, so they are found by name, not by position.
_HOISTED = ("DECLARE ", "DEF")
# Placeholders are resolved later, so operands are no part of an instruction's signature.
_SIGNATURE = re.compile(r"(?:(?:DECLARE|DEF\w+|DAGGER|CONTROLLED|FORKED) )*[\w-]*")
_Entries = list[tuple[str, PythonPlace | None]]


class PyquilFollower(Follower):
    def install(self) -> None:
        _note_lines()
        _follow_circuits()

    def copy(self, program: Any) -> Any:
        return program.copy()

    def is_same(self, one: Any, other: Any) -> bool:
        return bool(one == other)

    def runs_in(self, device: object, arguments: Mapping[str, Any]) -> Iterator[tuple[Any, Iterable[Inputs]]]:
        maps = arguments.get("memory_maps") or [arguments.get("memory_map") or {}]
        for program in notes.circuits_in(arguments.values(), depth=0):
            yield program, [{name: _value(values) for name, values in each.items()} for each in maps]


@cache
def _follow_circuits() -> None:
    follow(Program, "__init__", notes.created)
    follow(Program, "inst __add__ __iadd__ if_then while_do prepend_instructions", notes.combined)
    follow(Program, "copy", notes.copied)
    follow(Program, "dagger", notes.mirrored)


def _value(values: Any) -> object:
    return values[0] if len(values) == 1 else list(values)


# The line of each instruction.


def places_of(program: Any, texts: Sequence[str]) -> list[PythonPlace | None]:
    """The place of each of the program's definitions and instructions, given their texts."""
    log: _Entries = getattr(program, _LOG, [])
    hoisted, signatures = dict(reversed(log)), [_signature(text) for text in texts]
    noted = [entry for entry in log if not entry[0].startswith(_HOISTED)]
    body = iter(matched(noted, [each for each in signatures if not each.startswith(_HOISTED)]))
    return [hoisted.get(each) if each.startswith(_HOISTED) else next(body) for each in signatures]


@cache
def _note_lines() -> None:
    wrap_method(Gate, "__new__", _created)
    wrap_method(Program, "inst", _added)
    wrap_method(Program, "copy", _copied)
    wrap_method(Program, "__add__", _joined)
    wrap_method(Program, "dagger", _inverted)


def _signature(text: str) -> str:
    match = _SIGNATURE.match(text)
    return match.group() if match else ""


def _log(program: Any) -> _Entries:
    log: _Entries = vars(program).setdefault(_LOG, Notes())
    return log


def _created(original: Original, *arguments: Any, **keywords: Any) -> Any:
    gate = original(*arguments, **keywords)
    set_place(gate, calling_place())
    return gate


def _copied(original: Original, program: Any) -> Any:
    copy = original(program)
    setattr(copy, _LOG, Notes(_log(program)))
    return copy


def _joined(original: Original, program: Any, other: Any) -> Any:
    """The left side has not moved, or `p = p + gate` in a loop would move all of it each time."""
    result, ours = original(program, other), _log(program)
    _log(result)[: len(ours)] = ours
    return result


def _inverted(original: Original, program: Any, *arguments: Any, **keywords: Any) -> Any:
    result, here = original(program, *arguments, **keywords), calling_place()
    places = places_of(program, [_text(each) for each in program.instructions])
    pairs = zip(result.instructions, reversed(places), strict=False)
    setattr(result, _LOG, Notes((_signature(_text(each)), moved(place, here)) for each, place in pairs))
    return result


def _added(original: Original, program: Any, *items: Any) -> Any:
    log = _log(program)
    for item in items:
        before = len(log)
        original(program, item)
        if isinstance(item, Program):
            here, theirs = calling_place(), _log(item)[: before if item is program else None]
            log[before:] = [(signature, moved(place, here)) for signature, place in theirs]
        # PyQuil takes these apart and comes back here with each part.
        elif not isinstance(item, (list, tuple, str, GeneratorType)):
            place = place_of(item) or calling_place()
            parts = item.to_instructions() if hasattr(item, "to_instructions") else [item]
            log[before:] = [(_signature(_text(part)), place) for part in parts]
    return program


def _text(instruction: Any) -> str:
    return str(instruction.to_quil_or_debug() if hasattr(instruction, "to_quil_or_debug") else instruction)
