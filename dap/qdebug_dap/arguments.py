"""A request's arguments, checked as they are read, and what a launch's arguments call each setting."""

from __future__ import annotations

import json
import re
from typing import Any, TypeVar

from qdebug.language.source.advice import SettingNames
from qdebug.language.source.diagnostics import InputError

_Value = TypeVar("_Value")

_KINDS: dict[type, str] = {
    str: "a string",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}


class Arguments:
    """A JSON object from the client. `null` counts as absent, for a field and for the arguments as a whole."""

    def __init__(self, fields: object, name: str = "arguments") -> None:
        self.fields: dict[str, Any] = {} if fields is None else _checked(fields, dict, name)

    def optional(self, name: str, kind: type[_Value]) -> _Value | None:
        value = self.fields.get(name)
        return None if value is None else _checked(value, kind, name)

    def required(self, name: str, kind: type[_Value]) -> _Value:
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

    def items(self, name: str, kind: type[_Value]) -> list[_Value]:
        return [_checked(item, kind, f"{name}[{k}]") for k, item in enumerate(self.optional(name, list) or ())]

    def objects(self, name: str) -> list[Arguments]:
        return [Arguments(item) for item in self.items(name, dict)]

    def inner(self, name: str) -> Arguments:
        return Arguments(self.fields.get(name), name)

    @property
    def frame(self) -> int:
        """The session's index of the frame `frameId`; the innermost by default. Ids count from 1."""
        return max(self.count("frameId", 1), 1) - 1


def _checked(value: object, kind: type[_Value], name: str) -> _Value:
    if type(value) is not kind:
        raise InputError("usage", f"`{name}` must be {_KINDS[kind]}, not {json.dumps(value)[:60]}")
    return value


def limit_key(name: str) -> str:
    """`max-memory` and `max_memory` are `maxMemory` among a launch's `limits`."""
    first, *rest = re.split("[-_]", name)
    return first + "".join(word.title() for word in rest)


def _launch_argument(flag: str, example: str | None) -> str | None:
    if flag == "input":
        value = f'{{"{example}": VALUE}} in ' if example else ""
        return f"{value}the launch configuration's `inputs`, or in VS Code's setting qdebug.inputs"
    if flag == "engine" and example:
        return f'`"engine": "{example}"` in the launch configuration'
    if flag in ("engine", "noise"):
        return f"the launch configuration's `{flag}`"
    return f"`{limit_key(flag)}` in the launch configuration's `limits`" if flag.startswith("max-") else None


IN_A_LAUNCH = SettingNames(_launch_argument)
