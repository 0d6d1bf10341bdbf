"""Circuits that were saved: in an SDK's own file format, or as the JSON text that `qdebug.hand_over` writes."""

from __future__ import annotations

import base64
import json
import math
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from qdebug.language.gates.channel import Channel, kraus_channel, misreading
from qdebug.language.gates.matrices import Matrix
from qdebug.language.program.program import Layout, Program
from qdebug.language.source.diagnostics import Diagnostic, InputError
from qdebug.language.source.limits import Limits
from qdebug.language.source.prose import listed
from qdebug.language.source.text import Source, Span
from qdebug.sdks.following.places import source_at
from qdebug.sdks.reading.listing import Listing, to_program
from qdebug.sdks.registry import SDKS, describe, require
from qdebug.sdks.sdk import Sdk

FORMAT_KEY, FORMAT_VERSION = "qdebug_circuit", 1
_ENTRY = np.dtype("<c16")


def load_handed_over(source: Source, limits: Limits) -> Program:
    return _filed_under(source.name, to_program(_parsed(source.text, source.name), limits))


def load_saved(sdk: Sdk, path: Path, data: bytes, selector: str | None, limits: Limits) -> Program:
    """`selector` is a circuit's name in the file, or else its number."""
    circuits = [(key, each) for key, each in _decoded(sdk, path, data) if sdk.owns(each)]
    if not circuits:
        raise InputError("no-circuit", f"`{path}` holds no circuit")
    names = [key for key, _ in circuits]
    if len(set(names)) < len(names) or (selector and selector not in names and selector.isdecimal()):
        circuits = [(str(number), each) for number, (_, each) in enumerate(circuits)]
    matches = [circuit for key, circuit in circuits if selector in (None, key)]
    if len(matches) != 1:
        problem = "holds several circuits" if matches else f"has no circuit `{selector}`"
        choices = listed([f"`{path}:{key}`" for key, _ in circuits], " or ")
        raise InputError("ambiguous-circuit", f"`{path}` {problem}; choose {choices}")
    name = str(path) if selector is None else f"{path}:{selector}"
    return _filed_under(name, to_program(describe(matches[0]), limits))


def _decoded(sdk: Sdk, path: Path, data: bytes) -> list[tuple[str, Any]]:
    require(sdk.name)
    try:
        with warnings.catch_warnings(action="ignore"):
            return sdk.decode(data)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in an SDK's Rust code is no `Exception`.
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError("unreadable-file", f"{sdk.title} cannot read `{path}`: {reason}") from None


def _filed_under(name: str, program: Program) -> Program:
    """Results carry the name of the program's source, here its listing, and that must be the name the user gave."""
    program.source.name = name
    return program


# The format `qdebug_circuit`, which passes a circuit from the process that built it to the one that debugs it.


def hand_over(circuit: object) -> str:
    """Gives a circuit as one line of ASCII, which `load` takes as text or in a file, and without the SDK.

    In a paused Python process: `__import__("qdebug").hand_over(circuit)`.
    """
    listing, writer = describe(circuit), _DocumentWriter()
    return writer.document(
        sdk=listing.sdk,
        title=listing.title,
        inputs=listing.input_names,
        text=listing.text,
        places=[[line, writer.span(place)] for line, place in listing.places.items()],
        matrices={name: base64.b64encode(m.astype(_ENTRY).tobytes()).decode() for name, m in listing.matrices.items()},
        channels={name: _channel_fields(each) for name, each in listing.channels.items()},
        warnings=[writer.diagnostic(warning) for warning in listing.warnings],
        layout=listing.layout and asdict(listing.layout),
    )


class _DocumentWriter:
    """Numbers the files that places point into, so that each file's text is stored once."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, str], int] = {}

    def span(self, span: Span | None) -> list[int] | None:
        if span is None:
            return None
        file = str(span.source.path or span.source.name), span.source.text
        return [self._numbers.setdefault(file, len(self._numbers)), span.start, span.end]

    def diagnostic(self, found: Diagnostic) -> dict[str, object]:
        return {"code": found.code, "message": found.message, "span": self.span(found.span), "help": found.help}

    def document(self, **fields: object) -> str:
        return json.dumps({FORMAT_KEY: FORMAT_VERSION, **fields, "files": list(self._numbers)})


def _parsed(text: str, name: str) -> Listing:
    try:
        document = json.loads(text)
        if document[FORMAT_KEY] != FORMAT_VERSION:
            message = f"`{name}` has format {document[FORMAT_KEY]}, but this qdebug reads format {FORMAT_VERSION}"
            raise InputError("unsupported-version", message)
        return _listing(document, [source_at(str(file), str(body)) for file, body in document["files"]])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError("unreadable-file", f"`{name}` is a circuit from qdebug, but cut off or damaged") from None


def _listing(document: dict[str, Any], sources: list[Source]) -> Listing:
    def span(fields: list[int]) -> Span:
        file, start, end = map(int, fields)
        if not 0 <= start <= end <= len(sources[file].text):
            raise ValueError(fields)
        return Span(sources[file], start, end)

    def parts(found: dict[str, Any]) -> tuple[str, str, Span | None]:
        return str(found["code"]), str(found["message"]), span(found["span"]) if found["span"] else None

    return Listing(
        str(document["title"]),
        str(document["text"]),
        {int(line): span(fields) for line, fields in document["places"]},
        {name: _matrix(entries) for name, entries in document["matrices"].items()},
        [Diagnostic(*parts(warning), "warning") for warning in document["warnings"]],
        layout=_layout(document["layout"]) if document.get("layout") else None,
        sdk=_sdk(document),
        input_names={own: str(name) for own, name in document.get("inputs", {}).items()},
        channels={name: _channel(name, fields) for name, fields in document.get("channels", {}).items()},
    )


def _channel_fields(channel: Channel) -> dict[str, object]:
    if channel.confusion:
        return {"confusion": channel.confusion}
    return {"qubits": channel.width, "kraus": base64.b64encode(channel.kraus.astype(_ENTRY).tobytes()).decode()}


def _channel(name: str, fields: dict[str, Any]) -> Channel:
    if "confusion" in fields:
        return misreading(*map(float, fields["confusion"]))
    size = 1 << min(int(fields["qubits"]), 16)
    return kraus_channel(name, np.frombuffer(base64.b64decode(fields["kraus"]), _ENTRY).reshape(-1, size, size))


def _sdk(document: dict[str, Any]) -> str | None:
    """The first documents of this format had no such field, but started each title with the SDK's."""
    if "sdk" in document:
        return str(document["sdk"])
    return next((name for name, sdk in SDKS.items() if document["title"].startswith(f"{sdk.title} ")), None)


def _layout(fields: dict[str, Any]) -> Layout:
    layout = Layout(tuple(map(str, fields["names"])), *(tuple(map(int, fields[end])) for end in ("initial", "final")))
    if not len(layout.names) == len(set(layout.initial)) == len(set(layout.final)):
        raise ValueError("not a layout")
    return layout


def _matrix(encoded: str) -> Matrix:
    entries = np.frombuffer(base64.b64decode(encoded), _ENTRY).astype(np.complex128)
    matrix = entries.reshape((math.isqrt(len(entries)),) * 2)
    if not np.allclose(np.linalg.norm(matrix, axis=0), 1):
        raise ValueError("not unitary")
    return matrix
