"""A project's settings: `[tool.qdebug]` in the nearest pyproject.toml that has that table.

The commands and both editor servers read them here. No setting writes a file, installs a package or opens a
connection, because the settings of a fresh clone are not yet trusted.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from qdebug.engines.interface import ENGINE_NAMES
from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.limits import Limits, parse_limit
from qdebug.language.source.prose import listed

FILE_NAME = "pyproject.toml"


class Project(NamedTuple):
    """The settings of one project.

    `path` is the pyproject.toml, and `settings` has what it sets, checked, by key. Both are empty without one.
    """

    path: Path | None = None
    # A project travels to worker processes, so its default must pickle, which a read-only mapping does not.
    settings: Mapping[str, Any] = {}

    @property
    def include_dirs(self) -> tuple[Path, ...]:
        """The folders to look for includes in, as absolute paths."""
        return tuple(self.settings.get("include-dir", ()))

    @property
    def inputs(self) -> dict[str, str]:
        """The inputs of all the project's programs, so give them to `input_values` with `strict=False`."""
        return dict(self.settings.get("input", {}))

    @property
    def engine(self) -> str:
        return str(self.settings.get("engine", "auto"))

    @property
    def seed(self) -> int | None:
        return self.settings.get("seed")

    @property
    def disabled_rules(self) -> tuple[str, ...]:
        return tuple(self.settings.get("disable", ()))

    @property
    def limits(self) -> Limits:
        return Limits(**{name: self.settings[key] for key, name in _LIMITS.items() if key in self.settings})


def find_project(folder: Path) -> Project:
    """Looks in `folder` and then above it. Raises `InputError` for a wrong setting."""
    start = Path(os.path.abspath(folder))  # noqa: PTH100 (`resolve` would follow links out of the project)
    for each in (start, *start.parents):
        table = _read_table(each / FILE_NAME)
        if table is not None:
            return _checked(each / FILE_NAME, table)
    return Project()


def _read_table(path: Path) -> dict[str, Any] | None:
    try:
        data = path.read_bytes() if path.is_file() else b""
    except OSError:
        return None
    # A mistake in a file that does not mention qdebug is for other tools to report.
    if b"tool.qdebug" not in data:
        return None
    import tomllib

    try:
        table = tomllib.loads(data.decode("utf-8-sig")).get("tool", {}).get("qdebug")
    except (ValueError, AttributeError, RecursionError) as error:
        raise _wrong(path, f"this is not valid TOML: {error}") from None
    return table if isinstance(table, dict) else None


def _checked(path: Path, table: dict[str, Any]) -> Project:
    readers: dict[str, Callable[[object], object]] = {**_READERS, "include-dir": partial(_folders, path.parent)}
    settings = {}
    for key, value in table.items():
        if key not in readers:
            raise _wrong(path, f"there is no setting `{key}`{did_you_mean(key, readers)}")
        try:
            settings[key] = readers[key](value)
        except ValueError as error:
            raise _wrong(path, f"`{key}` is wrong: {error}") from None
    return Project(path, settings)


def _wrong(path: Path, problem: str) -> InputError:
    return InputError("invalid-setting", f"in [tool.qdebug] of `{path}`: {problem}")


def _word(value: object) -> str:
    """One value, as it would be typed after its flag."""
    if isinstance(value, (list, dict)):
        raise ValueError("it takes one value")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _words(value: object) -> list[str]:
    return [_word(item) for item in (value if isinstance(value, list) else [value])]


def _folders(home: Path, value: object) -> list[Path]:
    for word in _words(value):
        if not (home / word).is_dir():
            raise ValueError(f"there is no folder `{word}`")
    return [home / word for word in _words(value)]


def _inputs(value: object) -> dict[str, str]:
    if isinstance(value, dict):
        return {name: _constant(item) for name, item in value.items()}
    pairs = [word.partition("=") for word in _words(value)]
    if not all(sign for _, sign, _ in pairs):
        raise ValueError('it takes a table such as { theta = "pi/4" }')
    return {name.strip(): text for name, _, text in pairs}


def _constant(value: object) -> str:
    if isinstance(value, list):
        return "{" + ", ".join(map(_constant, value)) + "}"
    return _word(value)


def _engine(value: object) -> str:
    if _word(value) not in ENGINE_NAMES:
        raise ValueError(f"`{value}` is not {listed(ENGINE_NAMES, ' or ')}")
    return _word(value)


def _whole_number(value: object) -> int:
    if not _word(value).isdecimal():
        raise ValueError(f"`{value}` is not a whole number from 0")
    return int(_word(value))


def _jobs(value: object) -> str:
    return "auto" if value == "auto" else str(_whole_number(value))


def _switch(value: object) -> bool:
    if _word(value) not in ("true", "false"):
        raise ValueError(f"`{value}` is neither true nor false")
    return _word(value) == "true"


def _percentage(value: object) -> float:
    word = _word(value)
    if not word.replace(".", "", 1).isdecimal() or float(word) > 100:
        raise ValueError(f"`{value}` is not a number from 0 to 100")
    return float(word)


def _limit(name: str, value: object) -> int:
    return parse_limit(name, _word(value))


_LIMITS = {each.name.replace("_", "-"): each.name for each in fields(Limits)}
_READERS: dict[str, Callable[[object], object]] = {
    "input": _inputs,
    "engine": _engine,
    "seed": _whole_number,
    "jobs": _jobs,
    "exact": _switch,
    "fail-under": _percentage,
    "disable": _words,
    **{key: partial(_limit, name) for key, name in _LIMITS.items()},
}
