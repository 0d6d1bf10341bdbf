"""A PyQuil program as a listing, by way of its Quil text."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source, Span
from qdebug.sdks.pyquil.follower import places_of
from qdebug.sdks.pyquil.quil.read import read_quil
from qdebug.sdks.reading.listing import Listing


def read(program: Any) -> Listing:
    """What has no known place in Python stands in the Quil text."""
    resolved = program.copy()
    resolved.resolve_placeholders()
    texts = [each.out().rstrip() for each in (*resolved.defined_gates, *resolved.instructions)]
    source = Source("<PyQuil program>", "\n".join(texts) + "\n", is_generated=True)
    by_line = [place for text, place in zip(texts, places_of(program, texts), strict=True) for _ in text.split("\n")]

    def moved(span: Span) -> Span:
        return by_line[span.line - 1] or span if span.source is source and by_line else span

    try:
        listing = read_quil(source, Limits())
    except InputError as error:
        raise InputError.of(replace(each, span=each.span and moved(each.span)) for each in error.diagnostics) from None
    return replace(listing, places={line: moved(span) for line, span in listing.places.items()})
