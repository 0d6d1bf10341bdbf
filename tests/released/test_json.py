"""JSON that the first release printed, with `schema` 1. A field may be added, but none may go or change its type."""

import json
from pathlib import Path

import pytest

from tests.support.commands import qdebug

SAVED = Path(__file__).parent / "json"


def fields(value, path=""):
    """Each field's path and type. A null stands for any type, so it has only a path."""
    if isinstance(value, dict):
        return {each for key, inner in value.items() for each in fields(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {each for inner in value for each in fields(inner, f"{path}[]")} | {path}
    kind = float if type(value) is int else type(value)
    return {path} if value is None else {path, f"{path}: {kind.__name__}"}


@pytest.mark.parametrize("command", ["check", "lint", "run", "test", "coverage", "fix", "compare"])
def test_every_released_field_is_still_there(command, monkeypatch):
    monkeypatch.chdir(SAVED)
    files = ["program.qasm", "other.qasm"] if command == "compare" else ["program.qasm"]
    printed = qdebug(command, *files, "--format", "json").json
    assert printed["schema"] == 1
    assert fields(json.loads(Path(f"{command}.json").read_text("utf-8"))) - fields(printed) == set()
