"""The user's settings, from the editor's section `qdebug` and from the project."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from qdebug.engines.interface import ENGINE_NAMES
from qdebug.language.source.advice import SettingNames
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits, default_memory
from qdebug.language.source.prose import listed
from qdebug.runtime.project import Project

SECTION = "qdebug"
_MEGABYTE = 1 << 20
_MEMORY = 1024 * _MEGABYTE
_FILE_SIZE = 4 * _MEGABYTE


@dataclass(frozen=True, slots=True)
class EditorSettings:
    """The editor's settings. `delay` is in milliseconds, `time_limit` in seconds, and sizes are in megabytes.

    What the editor leaves as None or empty comes from the `project` of a file; see `within`.
    """

    check: bool = True
    delay: float = 300
    time_limit: float = 10
    max_memory: float | None = None
    max_file_size: float | None = None
    engine: str = ""
    inputs: Mapping[str, object] = field(default_factory=dict)
    noise: Mapping[str, object] = field(default_factory=dict)
    include_paths: tuple[str, ...] = ()
    disabled_rules: tuple[str, ...] = ()
    inlay_hints: bool = True
    code_lens: bool = True
    project: Project = field(default_factory=Project)

    def within(self, project: Project) -> EditorSettings:
        """The settings for a file of `project`. Each one that the editor sets replaces the project's."""
        return replace(
            self,
            engine=self.engine or project.engine,
            inputs=self.inputs or project.inputs,
            include_paths=self.include_paths or tuple(map(str, project.include_dirs)),
            disabled_rules=self.disabled_rules or project.disabled_rules,
            project=project,
        )

    @property
    def limits(self) -> Limits:
        """A project can lower the two sizes but not raise them, since merely opening a file starts a check."""
        limits = self.project.limits
        memory = _size(self.max_memory, min(limits.max_memory, _MEMORY))
        source_size = _size(self.max_file_size, min(limits.max_source_size, _FILE_SIZE))
        return replace(limits, max_source_size=source_size, max_memory=min(memory, default_memory()))


def _size(megabytes: float | None, default: int) -> int:
    return default if megabytes is None else int(megabytes * _MEGABYTE)


def _is_noise(value: object) -> bool:
    from qdebug.runtime.noise.model import ErrorRates

    try:
        return isinstance(value, dict) and bool(ErrorRates.read(value))
    except InputError:
        return False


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
    "noise": ("noise", ('error rates from 0 to 1, such as {"error_rate_2q": 0.01}', _is_noise)),
    "includePaths": ("include_paths", _WORDS),
    "lint.disable": ("disabled_rules", _WORDS),
    "inlayHints": ("inlay_hints", _SWITCH),
    "codeLens": ("code_lens", _SWITCH),
}
_SETTING_OF_FLAG = {"max-memory": "check.maxMemory", "max-source-size": "maxFileSize", "engine": "engine"}


def read_settings(*layers: object) -> tuple[EditorSettings, list[str]]:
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
    return EditorSettings(**values), complaints


def _find(given: object, name: str) -> Any:
    """`a.b` may be one key, or `b` inside `a`."""
    if not isinstance(given, dict):
        return None
    first, _, rest = name.partition(".")
    return given[name] if name in given else _find(given.get(first), rest)


def _editor_setting(flag: str, example: str | None) -> str | None:
    if flag == "input":
        value = f'{{"{example}": VALUE}} in ' if example else ""
        return f"{value}the setting {SECTION}.inputs"
    if flag in _SETTING_OF_FLAG:
        return f"{f'`{example}` in ' if example else ''}the setting {SECTION}.{_SETTING_OF_FLAG[flag]}"
    return f"`qdebug check` and --{flag}" if flag.startswith("max-") else None


IN_THE_EDITOR = SettingNames(_editor_setting)
