"""A project's defaults for flags, from `[tool.qdebug]` in the nearest pyproject.toml that has that table."""

from __future__ import annotations

import os
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.language.source.limits import Limits

# Nothing here writes a file, installs a package or opens a connection: a clone's settings are not yet trusted.
KEYS = (
    *("include-dir", "input", "engine", "seed", "jobs", "exact", "fail-under", "disable"),
    *(each.name.replace("_", "-") for each in fields(Limits)),
)


def project_defaults(command: click.Command, context: click.Context) -> dict[str, object]:
    """The values for those of a command's flags that the project sets, by parameter name."""
    path, table = _nearest_table()
    flags = {name: parameter for parameter in command.params for name in parameter.opts}
    defaults: dict[str, object] = {}
    for key, value in table.items():
        if key not in KEYS:
            raise _wrong(path, f"there is no setting `{key}`{did_you_mean(key, KEYS)}")
        if parameter := flags.get(f"--{key}"):
            defaults[str(parameter.name)] = words = _as_typed(path, key, value, parameter.multiple)
            try:
                parameter.type_cast_value(context, words)
            except click.BadParameter as error:
                raise _wrong(path, f"`{key}` is wrong: {error.message}") from None
    return defaults


def _nearest_table() -> tuple[Path, dict[str, Any]]:
    for folder in (Path.cwd(), *Path.cwd().parents):
        path = folder / "pyproject.toml"
        try:
            data = path.read_bytes() if path.is_file() else b""
        except OSError:
            continue
        if b"tool.qdebug" in data:
            import tomllib

            try:
                table = tomllib.loads(data.decode("utf-8-sig")).get("tool", {}).get("qdebug")
            except (ValueError, AttributeError, RecursionError) as error:
                raise _wrong(path, f"this is not valid TOML: {error}") from None
            if isinstance(table, dict):
                return path, table
    return Path(), {}


def _as_typed(path: Path, key: str, value: object, repeats: bool) -> str | list[str]:
    """The words that a user would give the flag. Folders are relative to the file."""
    if isinstance(value, dict) and key == "input":
        return [f"{name}={_word(item)}" for name, item in value.items()]
    if isinstance(value, dict) or (isinstance(value, list) and not repeats):
        raise _wrong(path, f"`{key}` takes one value")
    words = [_word(item) for item in (value if isinstance(value, list) else [value])]
    if key == "include-dir":
        # Reports name an included file by this path, and those of CI must not depend on where the clone is.
        words = [str(Path(os.path.relpath(path.parent), word)) for word in words]
    return words if repeats else words[0]


def _word(value: object) -> str:
    if isinstance(value, list):
        return "{" + ", ".join(map(_word, value)) + "}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _wrong(path: Path, problem: str) -> InputError:
    return InputError("invalid-setting", f"in [tool.qdebug] of `{path}`: {problem}")
