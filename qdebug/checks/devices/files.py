"""A check on a device in two steps: slices go out as OpenQASM with a manifest, and counts come back as JSON."""

from __future__ import annotations

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from qdebug.checks.devices.check import DEFAULT_ALPHA, Evidence, judge_counts, require_alpha
from qdebug.checks.devices.plan import MeasuredSlice, MeasurementPlan
from qdebug.checks.devices.saved_counts import read_saved_counts
from qdebug.checks.results import CheckResult
from qdebug.language.program.program import Program
from qdebug.language.qasm.frontend import load_program
from qdebug.language.source.diagnostics import Diagnostic, InputError
from qdebug.language.source.files import make_folder, read_json, read_source, write_atomically
from qdebug.language.source.text import Source
from qdebug.runtime.options import Options

MANIFEST = "manifest.json"
_FORMAT, _VERSION = "qdebug-slices", 1


class SliceFile(NamedTuple):
    """A slice as OpenQASM. `registers` has the size of each register of bits, by its name there."""

    name: str
    text: str
    registers: dict[str, int]
    part: MeasuredSlice


def slice_files(plan: MeasurementPlan, version: int | None) -> list[SliceFile]:
    """Each name has as many digits, so that the files sort in the order of the slices."""
    files, digits = [], len(str(len(plan.slices)))
    for number, part in enumerate(plan.slices, 1):
        text, names = part.openqasm(version)
        registers = {name: each.size for name, each in zip(names, part.circuit.bit_registers, strict=True)}
        files.append(SliceFile(f"slice_{number:0{digits}}.qasm", text, registers, part))
    return files


def write_slices(plan: MeasurementPlan, folder: Path, version: int | None) -> list[SliceFile]:
    """Replaces only what an earlier call wrote, and only while no counts for other circuits lie beside it."""
    files = slice_files(plan, version)
    earlier = _digests(_read_manifest(folder / MANIFEST)) if (folder / MANIFEST).exists() else {}
    digests = {each.name: _digest(each.text) for each in files}
    for name in {**digests, **earlier}:
        path = folder / name
        if path.exists() and _digest(read_source(path).text) not in (earlier.get(name), digests.get(name)):
            message = f"`{path}` is not as `qdebug slices` wrote it, so it is not replaced"
            raise InputError("unwritable-file", message, help="name an empty folder")
    results = [each for each in folder.glob("*.json") if each.name != MANIFEST]
    if earlier and earlier != digests and results:
        message = f"`{results[0]}` may hold counts for the slices that are there, and these are different ones"
        raise InputError("unwritable-file", message, help="name another folder, or move the counts away")
    make_folder(folder)
    for each in files:
        write_atomically(folder / each.name, each.text)
    for name in earlier.keys() - digests.keys():
        (folder / name).unlink(missing_ok=True)
    manifest = {
        "format": _FORMAT,
        "version": _VERSION,
        "program": Path(plan.program.source.name).name,
        "program_sha256": _digest(plan.program.source.text),
        "openqasm": version,
        "slices": [slice_json(each) | {"sha256": digests[each.name]} for each in files],
    }
    write_atomically(folder / MANIFEST, json.dumps(manifest, indent=2) + "\n")
    return files


def slice_json(file: SliceFile) -> dict[str, object]:
    lines = sorted({site.assertion.span.line for site in file.part.sites})
    return {"file": file.name, "registers": file.registers, "lines": lines}


def check_saved_counts(
    program: Program, options: Options, counts: Path, folder: Path | None, alpha: float | None
) -> CheckResult:
    """The slices are made again, and must be those of the manifest."""
    alpha = DEFAULT_ALPHA if alpha is None else alpha
    require_alpha(alpha)
    manifest = _read_manifest(folder / MANIFEST if folder else _find_manifest(program, counts))
    plan, evidence = MeasurementPlan(program, options), Evidence()
    files = slice_files(plan, manifest["openqasm"])
    if {each.name: _digest(each.text) for each in files} != _digests(manifest):
        message = "the program or its inputs have changed since the slices were written, so these counts are of others"
        raise InputError("stale-slices", message, help="run `qdebug slices` again, and run the new circuits")
    saved = read_saved_counts(counts, {each.name: each.registers for each in files})
    for file in files:
        evidence.counts[file.part] = saved[file.name]
        evidence.foresee(plan, file.part, load_program(Source(file.name, file.text), limits=options.limits))
    result = judge_counts(plan, evidence, alpha)
    if manifest.get("program_sha256") != _digest(program.source.text):
        message = "the program has changed since the slices were written; its circuits have not, so the counts hold"
        result.warnings.append(Diagnostic("stale-slices", message, None, "warning"))
    return result


def _digest(text: str) -> str:
    return hashlib.sha256(text.replace("\r\n", "\n").encode("utf-8", "replace")).hexdigest()


def _digests(manifest: dict[str, Any]) -> dict[str, str]:
    return {each["file"]: each["sha256"] for each in manifest["slices"]}


def _read_manifest(path: Path) -> dict[str, Any]:
    manifest = read_json(path, "invalid-manifest")
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
        raise InputError("invalid-manifest", f"`{path}` was not written by `qdebug slices`", help="name another folder")
    if manifest.get("version") != _VERSION:
        message = f"`{path}` has the format version {manifest.get('version')}, and this qdebug reads {_VERSION}"
        raise InputError("invalid-manifest", message)
    slices = manifest.get("slices")
    if manifest.get("openqasm", 0) not in (None, 2, 3) or not (
        isinstance(slices, list) and all(map(_is_entry, slices))
    ):
        raise InputError(
            "invalid-manifest", f"`{path}` is damaged", help="run `qdebug slices` again, into a new folder"
        )
    return manifest


def _is_entry(entry: object) -> bool:
    return (
        isinstance(entry, dict) and "sha256" in entry and bool(re.fullmatch(r"slice_\d+\.qasm", str(entry.get("file"))))
    )


def _find_manifest(program: Program, counts: Path) -> Path:
    """The manifest beside the counts, or else the only one for this program near them or near the program."""
    home = counts if counts.is_dir() else counts.parent
    if (home / MANIFEST).is_file():
        return home / MANIFEST
    folders = [home, counts.parent, *([program.source.path.parent] if program.source.path else [])]
    found: dict[str, Path] = {}
    for path in (
        each for folder in folders for name in (MANIFEST, f"*/{MANIFEST}") for each in sorted(folder.glob(name))
    ):
        with suppress(InputError):
            manifest = _read_manifest(path)
            if manifest.get("program") == Path(program.source.name).name:
                found.setdefault(repr(_digests(manifest)), path)
    if len(found) == 1:
        return next(iter(found.values()))
    problem = "several folders have slices of this program" if found else "the slices of this program were not found"
    hint = "name the folder that `qdebug slices` wrote with --slices DIR"
    raise InputError("invalid-manifest", f"{problem}, so it is not known what the counts are of", help=hint)
