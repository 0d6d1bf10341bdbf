"""The one way in: every command and the Python interface find and load programs here."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from qdebug.language.program.program import Program
from qdebug.language.qasm.frontend import load_program
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import decode, read_bytes, read_source, read_stream
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source

if TYPE_CHECKING:
    from qdebug.sdks.scripts.script import Script
    from qdebug.sdks.sdk import Sdk

QASM_SUFFIXES = (".qasm", ".qasm2", ".qasm3", ".openqasm")
STIM_SUFFIX = ".stim"
_SKIPPED_FOLDERS = {"node_modules", "__pycache__", "site-packages"}
STDIN = "-"
_TEXT_NAME = "<text>"
_SCRIPT_SUFFIXES = (".py", ".ipynb")
_SELECTOR = r"""(?::(?P<quote>['"]?)(?P<selector>[\w.]+[(\[].*[)\]]|[^/\\]+?)(?P=quote))?"""
# What `qdebug.hand_over` writes names its format first, so that it loads as text and from a file of any name.
_HANDED_OVER = re.compile(r'\s*\{\s*"qdebug_circuit"')


def program_suffixes() -> tuple[str, ...]:
    """Those of the files that a folder stands for. `.py` is never one: a script runs only when it is named."""
    from qdebug.sdks.registry import SDKS

    languages = (sdk.language_suffix for sdk in SDKS.values() if sdk.language_suffix)
    saved = (sdk.saved_suffix for sdk in SDKS.values() if sdk.saved_suffix and sdk.is_found_in_folders)
    return (*QASM_SUFFIXES, STIM_SUFFIX, *languages, *saved)


def is_folder(argument: str) -> bool:
    return os.path.isdir(argument)  # noqa: PTH112 - Path.is_dir raises on a name that is too long


def expand(argument: str) -> list[str]:
    """A file as it is; a folder as the programs below it, in order. A folder with none is an error."""
    if not is_folder(argument):
        return [argument]
    suffixes = program_suffixes()
    found = sorted(_walk(argument, suffixes))
    if not found:
        has_python = any(_walk(argument, (".py", ".ipynb")))
        advice = "a Python script runs only if you name its file, and pytest runs Python tests" if has_python else None
        raise InputError("no-programs", f"there is no {suffixes[0]} file in `{argument}` or below it", help=advice)
    return [str(path) for path in found]


def _walk(root: str, suffixes: tuple[str, ...]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError("unreadable-file", f"cannot read `{error.filename}`: {str(error.strerror).lower()}")

    for folder, folders, files in os.walk(root, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _SKIPPED_FOLDERS]
        yield from (Path(folder, name) for name in files if name.lower().endswith(suffixes) and name[0] != ".")


def load(given: object, *, include_dirs: Sequence[Path] = (), limits: Limits | None = None) -> Program:
    """A program from OpenQASM text, a path, or a Qiskit, Cirq, PyQuil or Stim circuit.

    A string with no `;` and no line end is a path. A path to a Python script runs it; text is never run.
    """
    if isinstance(given, Program):
        return given
    limits = limits or Limits()
    if script := script_named(given, limits):
        with script:
            return script.run("offered").only_program()
    if isinstance(given, os.PathLike) or (isinstance(given, str) and _looks_like_path(given)):
        return _load_file(Path(given), include_dirs, limits)
    if isinstance(given, (str, bytes)):
        given = _text_source(given, limits)
    elif isinstance(given, getattr(sys.modules.get("stim"), "Circuit", ())):
        given = Source(f"circuit{STIM_SUFFIX}", str(given))
    if isinstance(given, Source):
        return _load_text(given, include_dirs, limits)
    return _load_circuit(given, limits)


def _load_circuit(circuit: object, limits: Limits) -> Program:
    from qdebug.sdks.markers.carrier import deleted_from
    from qdebug.sdks.reading.listing import to_program
    from qdebug.sdks.registry import describe

    listing = describe(circuit)
    program = to_program(listing, limits)
    program.lost += tuple(deleted_from(listing, circuit))
    return program


def script_named(given: object, limits: Limits | None = None, is_rerun: bool = False) -> Script | None:
    """The script or the notebook that a path names, as in `algos.py:qpe(4, 3/16)`. It has not run yet."""
    name = os.fspath(given) if isinstance(given, (str, os.PathLike)) else None
    match = _selectable(name) if isinstance(name, str) else None
    if match is None or match["suffix"].lower() not in _SCRIPT_SUFFIXES:
        return None
    if isinstance(given, str) and not _looks_like_path(match["path"]):
        return None
    from qdebug.sdks.scripts.script import Script

    return Script(Path(match["path"]), match["selector"] or "", limits, is_rerun)


def script_argument(argument: str, limits: Limits | None = None, is_rerun: bool = False) -> Script | None:
    """As `script_named`, for a word that is a path whatever it holds."""
    return script_named(_PathWord(argument), limits, is_rerun)


class _PathWord(NamedTuple):
    """Unlike a `Path`, it keeps the `//` of a call's arguments."""

    text: str

    def __fspath__(self) -> str:
        return self.text


def is_openqasm_name(name: str) -> bool:
    """Whether a file of this name is read as OpenQASM."""
    return not (_selectable(name) or _sdk_of_language(name) or name.lower().endswith(STIM_SUFFIX))


def _is_plain_openqasm(name: str) -> bool:
    """Whether the name alone shows that no SDK reads this file. A small check starts sooner without their registry."""
    return name.lower().endswith(QASM_SUFFIXES) and ":" not in Path(name).name


def _savers() -> dict[str, Sdk]:
    from qdebug.sdks.registry import SDKS

    return {sdk.saved_suffix: sdk for sdk in SDKS.values() if sdk.saved_suffix}


def _selectable(name: str) -> re.Match[str] | None:
    """Matches a script or a saved file, of whose circuits `file:name` selects one. A script also takes a call."""
    if _is_plain_openqasm(name):
        return None
    suffixes = "|".join(map(re.escape, [*_SCRIPT_SUFFIXES, *_savers()]))
    return re.fullmatch(rf"(?P<path>.*(?P<suffix>{suffixes})){_SELECTOR}", name, re.IGNORECASE | re.DOTALL)


def _sdk_of_language(name: str) -> Sdk | None:
    """The SDK in whose own language a file of this name is."""
    if _is_plain_openqasm(name):
        return None
    from qdebug.sdks.registry import SDKS

    return next((sdk for sdk in SDKS.values() if Path(name).suffix.lower() == sdk.language_suffix), None)


def _load_file(path: Path, include_dirs: Sequence[Path], limits: Limits) -> Program:
    selectable = _selectable(str(path))
    if selectable is None:
        return _load_text(read_source(path, limits), include_dirs, limits)
    path, selector = Path(selectable["path"]), selectable["selector"]
    sdk = _savers()[selectable["suffix"].lower()]
    from qdebug.sdks.loading.saved import load_handed_over, load_saved

    data = read_bytes(path, limits)
    if sdk.saves_text and _HANDED_OVER.match((source := decode(data, str(path), path)).text):
        return load_handed_over(source, limits)
    return load_saved(sdk, path, data, selector, limits)


def _load_text(source: Source, include_dirs: Sequence[Path], limits: Limits) -> Program:
    if _HANDED_OVER.match(source.text):
        from qdebug.sdks.loading.saved import load_handed_over

        return load_handed_over(source, limits)
    if source.name.lower().endswith(STIM_SUFFIX):
        from qdebug.sdks.stim.read import read_stim

        return read_stim(source, limits)
    if sdk := _sdk_of_language(source.name):
        from qdebug.sdks.reading.listing import to_program

        return to_program(sdk.read_language(source, limits), limits)
    return load_program(source, include_dirs=include_dirs, limits=limits)


def load_argument(argument: str, *, include_dirs: Sequence[Path] = (), limits: Limits | None = None) -> Program:
    """A program from a word on the command line: a path, or `-` for standard input."""
    if argument == STDIN and sys.stdin is None:
        raise InputError("unreadable-file", "cannot read the program from standard input, which is closed")
    given = read_stream(sys.stdin.buffer, display_name(argument), limits) if argument == STDIN else _PathWord(argument)
    return load(given, include_dirs=include_dirs, limits=limits)


def display_name(argument: str) -> str:
    return "<stdin>" if argument == STDIN else argument


def _text_source(given: str | bytes, limits: Limits) -> Source:
    if len(given) > limits.max_source_size:
        raise limits.exceeded("max_source_size", "the text is too large")
    return decode(given, _TEXT_NAME) if isinstance(given, bytes) else Source(_TEXT_NAME, given.removeprefix("\ufeff"))


def _looks_like_path(text: str) -> bool:
    return bool(text.strip()) and not any(mark in text for mark in ";\n{")
