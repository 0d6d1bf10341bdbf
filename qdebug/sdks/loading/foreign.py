"""Programs that are not OpenQASM. This is imported only when one turns up."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import read_source
from qdebug.language.source.limits import Limits
from qdebug.language.source.prose import listed
from qdebug.language.source.text import Source
from qdebug.sdks.extras import require
from qdebug.sdks.loading.formats import ForeignFile, source_format
from qdebug.sdks.reading import handover
from qdebug.sdks.reading.listing import to_program
from qdebug.sdks.reading.sdks import describe, sdk_of

_QPY_MAGIC = b"QISKIT"


def load_foreign(given: object, limits: Limits) -> Program:
    """From a file that `foreign_file` picked out, a source that is not OpenQASM, or an SDK's object."""
    if isinstance(given, ForeignFile):
        return _load_file(given.path, given.selector, limits)
    if not isinstance(given, Source):
        return to_program(describe(given), limits)
    if source_format(given) == "json":
        return _load_json(given, None, limits)
    from qdebug.sdks.pyquil.read_quil import read_quil

    return to_program(read_quil(given, limits), limits)


def _load_file(path: Path, selector: str | None, limits: Limits) -> Program:
    suffix = path.suffix.lower()
    if suffix == ".py":
        from qdebug.sdks.loading.scripts import load_script

        return load_script(path, selector, limits)
    if suffix == ".qpy":
        return _load_qpy(path, selector, limits)
    return _load_json(read_source(path, limits), selector, limits)


def _load_json(source: Source, selector: str | None, limits: Limits) -> Program:
    if f'"{handover.FORMAT_KEY}"' in source.text[:100]:
        return _filed_under(source.name, to_program(handover.parse(source.text, source.name), limits))
    if '"cirq_type"' not in source.text:
        raise InputError("unsupported-input", f"`{source.name}` is not a circuit in Cirq's JSON format")
    cirq = require("cirq")
    content = _decoded(source.name, "Cirq", lambda: cirq.read_json(json_text=source.text))
    items = (
        content.items() if isinstance(content, dict) else enumerate(content if isinstance(content, list) else [content])
    )
    return _chosen(source.name, [(str(key), each) for key, each in items if sdk_of(each)], selector, limits)


def _load_qpy(path: Path, selector: str | None, limits: Limits) -> Program:
    try:
        with path.open("rb") as stream:
            data = stream.read(limits.max_source_size + 1)
    except (OSError, ValueError):
        read_source(path, limits)  # Says what is wrong with the file.
        raise
    if len(data) > limits.max_source_size:
        raise limits.exceeded("max_source_size", f"`{path}` is too large")
    if not data.startswith(_QPY_MAGIC):
        raise InputError("unreadable-file", f"`{path}` is not a QPY file")
    require("qiskit")
    circuits = _decoded(str(path), "Qiskit", lambda: require("qiskit.qpy").load(io.BytesIO(data)))
    names = [circuit.name for circuit in circuits]
    by_number = len(set(names)) < len(names) or (
        selector is not None and selector not in names and selector.isdecimal()
    )
    return _chosen(str(path), [(str(k) if by_number else c.name, c) for k, c in enumerate(circuits)], selector, limits)


def _decoded(name: str, sdk: str, decode: Callable[[], Any]) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return decode()
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in an SDK's Rust code is no `Exception`.
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError("unreadable-file", f"{sdk} cannot read `{name}`: {reason}") from None


def _chosen(name: str, circuits: Sequence[tuple[str, object]], selector: str | None, limits: Limits) -> Program:
    matches = [circuit for key, circuit in circuits if selector in (None, key)]
    if not circuits:
        raise InputError("no-circuit", f"`{name}` holds no circuit")
    if len(matches) != 1:
        problem = "holds several circuits" if matches else f"has no circuit `{selector}`"
        choices = listed([f"`{name}:{key}`" for key, _ in circuits], " or ")
        raise InputError("ambiguous-circuit", f"`{name}` {problem}; choose {choices}")
    return _filed_under(name if selector is None else f"{name}:{selector}", to_program(describe(matches[0]), limits))


def _filed_under(name: str, program: Program) -> Program:
    """Results carry the name of the program's source, here its listing, and that must be the name the user gave."""
    program.source.name = name
    return program
