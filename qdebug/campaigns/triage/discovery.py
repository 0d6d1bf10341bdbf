"""Finds the records under some folders, and loads their files so that any machine can judge them."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import format_size

# The run that each QCross program stands for: (SDK, file).
QCROSS_RUNS = {
    "qiskit_source": ("qiskit", "qiskit/qiskit_source.py"),
    "qiskit_followup": ("qiskit", "qiskit/followup_source.py"),
    "qasm3_roundtrip": ("qiskit", "qiskit/qasm3_source.py"),
    "qpy_roundtrip": ("qiskit", "qiskit/qpy_source.py"),
    "cirq_source": ("cirq", "cirq/cirq_source.py"),
    "cirq_followup": ("cirq", "cirq/cirq_followup.py"),
    "cirq_qasm_qiskit": ("cirq", "cirq/cirq_qasm_qiskit.py"),
    "pyquil_source": ("pyquil", "pyquil/pyquil_source.py"),
    "pyquil_followup": ("pyquil", "pyquil/pyquil_followup.py"),
}
MISSING = "it is missing"
_QCROSS_METADATA = "exec-metadata.json"
_MORPHQ_FILES = {"source": ".py", "followup": ".py", "metadata": ".json", "metadata_exec": ".json"}
_MORPHQ_NAME = re.compile(r"(?:source|followup)_([0-9a-f]{6,})\.py|metadata(?:_exec)?_([0-9a-f]{6,})\.json")
_MORPHQ_RESULTS = re.compile(r"metadata_exec_(.+)\.json")
_MAX_SIZE = {".py": 1 << 20, ".json": 32 << 20}


@dataclass(frozen=True, slots=True)
class Entry:
    """Where a record's files should be. Their roles are run names, `metadata` and `metadata_exec`."""

    id: str
    folder: Path
    layout: Literal["qcross", "morphq"]
    files: dict[str, Path]


@dataclass(frozen=True, slots=True)
class Bundle:
    """A record with each file's bytes, or the reason why there are none."""

    entry: Entry
    contents: dict[str, bytes | str]

    def fingerprint(self) -> str:
        # Stores are keyed by this, so the names of both classes and of their fields are part of the store's format.
        return hashlib.sha256(repr(self).encode()).hexdigest()


def find_records(folders: Sequence[Path]) -> list[Entry]:
    """Every record at any depth, once each, in a fixed order. A folder without any is an `InputError`."""
    found: dict[tuple[Path, str], Entry] = {}
    for folder in folders:
        if not os.path.isdir(folder):  # noqa: PTH112 (`Path.is_dir` raises for a name that is too long)
            problem = "is a file, not a folder" if os.path.lexists(folder) else "does not exist"
            raise InputError("folder-not-found", f"`{folder}` {problem}")
        entries = list(_search(folder))
        if not entries:
            advice = f"a QCross record holds {_QCROSS_METADATA}; a MorphQ pair is source_<id>.py and followup_<id>.py"
            raise InputError("no-records", f"there is no QCross or MorphQ record under `{folder}`", help=advice)
        for entry in entries:
            found.setdefault((entry.folder.resolve(), entry.id), entry)
    return list(found.values())


def select_records(entries: Sequence[Entry], prefixes: Sequence[str]) -> list[Entry]:
    """The entries whose id starts with one of the prefixes, or all if there is no prefix."""
    for prefix in prefixes:
        if not any(entry.id.startswith(prefix) for entry in entries):
            raise InputError("record-not-found", f"no record's id starts with `{prefix}`")
    return [entry for entry in entries if not prefixes or entry.id.startswith(tuple(prefixes))]


def _search(top: Path) -> Iterator[Entry]:
    waiting, visited = [top], set()
    while waiting:
        folder = waiting.pop()
        if (real := folder.resolve()) in visited:
            continue
        visited.add(real)
        names = _listing(folder)
        if _QCROSS_METADATA in names or _has_qcross_programs(folder, names):
            files = {run: folder / name for run, (_, name) in QCROSS_RUNS.items()}
            yield Entry(real.name, folder, "qcross", files | {"metadata": folder / _QCROSS_METADATA})
            continue
        yield from _morphq_pairs(folder, names)
        inner = (folder / name for name in reversed(names) if not name.startswith("."))
        waiting += filter(os.path.isdir, inner)


def _listing(folder: Path) -> list[str]:
    try:
        return sorted(path.name for path in folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise InputError("unreadable-folder", f"cannot list `{folder}`: {error.strerror}") from None


def _has_qcross_programs(folder: Path, names: list[str]) -> bool:
    return any(sdk in names and os.path.lexists(folder / file) for sdk, file in QCROSS_RUNS.values())


def _morphq_pairs(folder: Path, names: list[str]) -> Iterator[Entry]:
    """MorphQ writes `<role>/<id>.py`; its reported pairs are gathered as `<role>_<id>.py`."""
    matches = filter(None, (_MORPHQ_RESULTS.fullmatch(name) or _MORPHQ_NAME.fullmatch(name) for name in names))
    for pair in sorted({match.group(match.lastindex or 1) for match in matches}):
        files = {role: folder / f"{role}_{pair}{suffix}" for role, suffix in _MORPHQ_FILES.items()}
        yield Entry(pair, folder, "morphq", files)
    # Without `metadata_exec` the programs were only generated, as QCross's input, and there is nothing to judge.
    if "metadata_exec" in names and "source" in names:
        ran = {name for role in ("metadata", "metadata_exec") for name in _listing(folder / role)}
        for pair in sorted(name.removesuffix(".json") for name in ran if name.endswith(".json")):
            files = {role: folder / role / f"{pair}{suffix}" for role, suffix in _MORPHQ_FILES.items()}
            yield Entry(pair, folder, "morphq", files)


def load(entry: Entry) -> Bundle:
    return Bundle(entry, {role: _read(path) for role, path in entry.files.items()})


def _read(path: Path) -> bytes | str:
    limit = _MAX_SIZE[path.suffix]
    try:
        if not path.is_file():
            return "it is not a regular file" if os.path.lexists(path) else MISSING
        if (size := path.stat().st_size) > limit:
            return f"it is too large ({format_size(size)}; the limit is {format_size(limit)})"
        with path.open("rb") as stream:
            return stream.read(size)
    except OSError as error:
        return f"it cannot be read ({error.strerror})"
