"""The user's settings, from the section `qdebug`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from qdebug.engines.interface import ENGINE_NAMES
from qdebug.language.source.limits import Limits, default_memory
from qdebug.language.source.prose import listed

SECTION = "qdebug"
_MEGABYTE = 1 << 20


@dataclass(frozen=True, slots=True)
class Settings:
    """`delay` is in milliseconds, `time_limit` in seconds, and sizes are in megabytes."""

    check: bool = True
    delay: float = 300
    time_limit: float = 10
    max_memory: float = 1024
    max_file_size: float = 4
    engine: str = "auto"
    inputs: Mapping[str, object] = field(default_factory=dict)
    include_paths: tuple[str, ...] = ()
    disabled_rules: tuple[str, ...] = ()
    inlay_hints: bool = True
    code_lens: bool = True

    @property
    def limits(self) -> Limits:
        memory = min(int(self.max_memory * _MEGABYTE), default_memory())
        return Limits(max_source_size=int(self.max_file_size * _MEGABYTE), max_memory=memory)


_Kind = tuple[str, Callable[[Any], bool]]
_SWITCH: _Kind = "true or false", lambda value: isinstance(value, bool)
_AMOUNT: _Kind = "a number above 0", lambda value: type(value) in (int, float) and 0 < value < 1e9
_WORDS: _Kind = "a list of strings", lambda value: isinstance(value, list) and all(type(v) is str for v in value)
_FIELDS: dict[str, tuple[str, _Kind]] = {
    "check.enabled": ("check", _SWITCH),
    "check.delay": ("delay", ("a number from 0", lambda value: value == 0 or _AMOUNT[1](value))),
    "check.timeLimit": ("time_limit", _AMOUNT),
    "check.maxMemory": ("max_memory", _AMOUNT),
    "maxFileSize": ("max_file_size", _AMOUNT),
    "engine": ("engine", (listed(ENGINE_NAMES, " or "), lambda value: value in ENGINE_NAMES)),
    "inputs": ("inputs", ("an object of names and values", lambda value: isinstance(value, dict))),
    "includePaths": ("include_paths", _WORDS),
    "lint.disable": ("disabled_rules", _WORDS),
    "inlayHints": ("inlay_hints", _SWITCH),
    "codeLens": ("code_lens", _SWITCH),
}
_ADVICE = {
    "raise it with --max-memory": "raise it with the setting qdebug.check.maxMemory",
    "raise it with --max-source-size": "raise it with the setting qdebug.maxFileSize",
    "with --input ": "in the setting qdebug.inputs, or with `qdebug check` and --input ",
    "with --max-": "with `qdebug check` and --max-",
}


def read_settings(*layers: object) -> tuple[Settings, list[str]]:
    """Later layers win. A wrong value is left out, with a complaint; names that are not the server's are ignored."""
    values: dict[str, Any] = {}
    complaints = []
    for layer in layers:
        for name, (attribute, (expected, fits)) in _FIELDS.items():
            value = _find(layer, f"{SECTION}.{name}")
            value = _find(layer, name) if value is None else value
            # Lua has one value for an empty list and an empty object.
            if value is None or value in ([], {}):
                continue
            if fits(value):
                values[attribute] = tuple(value) if isinstance(value, list) else value
            else:
                complaints.append(f"The setting {SECTION}.{name} must be {expected}, so it is ignored.")
    return Settings(**values), complaints


def _find(given: object, name: str) -> Any:
    """`a.b` may be one key, or `b` inside `a`."""
    if not isinstance(given, dict):
        return None
    first, _, rest = name.partition(".")
    return given[name] if name in given else _find(given.get(first), rest)


def for_editor(message: str) -> str:
    """A message that names a command-line flag, with what to do about it in an editor."""
    for flag, setting in _ADVICE.items():
        message = message.replace(flag, setting)
    return message
