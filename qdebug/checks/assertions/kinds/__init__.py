"""One file for each kind of assertion, named as the kind is. Its `KIND` is the class of that kind's claims."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from qdebug.checks.assertions.claim import Claim


@cache
def claim_class(kind: str) -> type[Claim]:
    """A kind is loaded when a program first uses it, so that others do not pay for what it imports."""
    found: type[Claim] = import_module(f"{__name__}.{kind}").KIND
    return found
