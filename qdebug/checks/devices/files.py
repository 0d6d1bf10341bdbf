"""A check on a device in two steps: slices go out as OpenQASM with a manifest, and counts come back as JSON."""

from __future__ import annotations

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from qdebug.checks.devices.judging import DEFAULT_ALPHA, Evidence, judge_counts, require_alpha
from qdebug.checks.devices.plan import MeasuredSlice, MeasurementPlan
from qdebug.checks.devices.saved_counts import Misfit, counts_in, results_in
from qdebug.checks.results import CheckResult
from qdebug.language.program.program import Program
from qdebug.language.qasm.frontend import load_program
from qdebug.language.source.diagnostics import Diagnostic, InputError
from qdebug.language.source.files import make_folder, read_json, read_source, write_atomically
from qdebug.language.source.prose import counted
from qdebug.language.source.text import Source
from qdebug.runtime.options import Options

MANIFEST = "manifest.json"
_FORMAT, _VERSION = "qdebug-slices", 1
_SLICE_NAME = re.compile(r"(?:.*[/\\])?slice_(\d{1,9})(?:\.\w+)?")


class SliceFile(NamedTuple):
    name: str
    text: str
    registers: dict[str, int]
    part: MeasuredSlice


def slice_files(plan: MeasurementPlan, version: int | None) -> list[SliceFile]:
    """With as many digits in each name, so that their order is that of a sorted listing."""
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
    for file, (place, saved) in zip(files, _saved_results(counts, files), strict=True):
        try:
            evidence.counts[file.part] = counts_in(saved, file.registers)
        except Misfit as misfit:
            raise InputError("invalid-counts", f"in `{place}`, for {file.name}: {misfit}") from None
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
    """With the counts; or else the only one for this program in the folders near them or near the program."""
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


def _saved_results(path: Path, files: list[SliceFile]) -> list[tuple[Path, Any]]:
    """One for each slice, with the file that holds it."""
    if path.is_dir():
        named = _by_number({each.name: each for each in sorted(path.glob("slice_*.json"))}, path, files)
        return [(each, _single(read_json(each, "invalid-counts"))) for each in named]
    saved = read_json(path, "invalid-counts")
    if isinstance(saved, dict) and (not files or any(map(_SLICE_NAME.fullmatch, saved))):
        return [(path, _single(each)) for each in _by_number(saved, path, files)]
    if len(files) == 1:
        return [(path, _single(saved))]
    try:
        results = results_in(saved)
    except Misfit as misfit:
        raise InputError("invalid-counts", f"in `{path}`: {misfit}") from None
    if results is None or len(results) != len(files):
        hint = 'save a list with one result for each, in order, or an object such as {"slice_1": …, "slice_2": …}'
        raise InputError(
            "invalid-counts", f"`{path}` must hold the results of {counted(len(files), 'slice')}", help=hint
        )
    return [(path, each) for each in results]


def _single(saved: Any) -> Any:
    """Unwraps the result of a job that had one circuit. A longer list is one of shots."""
    with suppress(Misfit):
        if (results := results_in(saved)) is not None and len(results) == 1 and not isinstance(results[0], str):
            return results[0]
    return saved


def _by_number(named: dict[str, Any], path: Path, files: list[SliceFile]) -> list[Any]:
    numbered = [(int(match[1]), each) for name, each in named.items() if (match := _SLICE_NAME.fullmatch(name))]
    numbers = [number for number, _ in numbered]
    for number, file in enumerate(files, 1):
        if numbers.count(number) != 1:
            amount = "several results" if number in numbers else "no counts"
            raise InputError("invalid-counts", f"`{path}` has {amount} for {file.name}")
    if len(numbers) > len(files):
        message = f"`{path}` has counts for {len(numbers)} slices, but the program has {len(files)}"
        raise InputError("invalid-counts", message)
    return [each for _, each in sorted(numbered, key=lambda pair: pair[0])]
