"""Sending results between processes. Sources are equal only if they are one object, so the reader puts in its own."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable
from typing import Any

from qdebug.language.source.text import Source


def pickled(value: object) -> bytes:
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = {Source: lambda each: (Source, (each.name, each.text, each.path, b"", each.is_generated))}
    pickler.dump(value)
    return buffer.getvalue()


def unpickled(data: bytes, own_source: Callable[[Source], Source]) -> Any:
    """`own_source` is given each source that was sent, and returns the one to use in its place."""

    class SourceReplacer(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            return (lambda *fields: own_source(Source(*fields))) if found is Source else found

    return SourceReplacer(io.BytesIO(data)).load()
