"""A request's arguments, checked as they are read."""

from __future__ import annotations

import json
from typing import Any, TypeVar

from qdebug.language.source.diagnostics import InputError

T = TypeVar("T")

_KINDS: dict[type, str] = {
    str: "a string",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}


class Arguments:
    """`null` counts as absent, for a field and for the arguments as a whole."""

    def __init__(self, fields: object, name: str = "arguments") -> None:
        self.fields: dict[str, Any] = {} if fields is None else _checked(fields, dict, name)

    def optional(self, name: str, kind: type[T]) -> T | None:
        value = self.fields.get(name)
        return None if value is None else _checked(value, kind, name)

    def required(self, name: str, kind: type[T]) -> T:
        value = self.optional(name, kind)
        if value is None:
            raise InputError("usage", f"`{name}` is missing")
        return value

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.optional(name, bool)
        return default if value is None else value

    def count(self, name: str, default: int, most: int | None = None) -> int:
        value = self.optional(name, int)
        if value is not None and value < 0:
            raise InputError("usage", f"`{name}` cannot be negative")
        value = default if value is None else value
        return value if most is None else min(value, most)

    def items(self, name: str, kind: type[T]) -> list[T]:
        return [_checked(item, kind, f"{name}[{k}]") for k, item in enumerate(self.optional(name, list) or ())]

    def objects(self, name: str) -> list[Arguments]:
        return [Arguments(item) for item in self.items(name, dict)]

    def inner(self, name: str) -> Arguments:
        return Arguments(self.fields.get(name), name)

    @property
    def frame(self) -> int:
        """The session's index of the frame `frameId`; the innermost by default. Ids count from 1."""
        return max(self.count("frameId", 1), 1) - 1


def _checked(value: object, kind: type[T], name: str) -> T:
    if type(value) is not kind:
        raise InputError("usage", f"`{name}` must be {_KINDS[kind]}, not {json.dumps(value)[:60]}")
    return value
