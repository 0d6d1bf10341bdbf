"""Sending the calls of an SDK's functions through one of qdebug's, since the SDKs have no hooks."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial, wraps
from types import FunctionType
from typing import Any


def wrap_method(owner: object, name: str, around: Callable[..., Any]) -> None:
    """Sends calls of a class's or a module's function through `around(original, …)`, if the SDK's version has it."""
    if name not in vars(owner):
        return
    original = getattr(owner, name)

    @wraps(original)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        return around(original, *arguments, **keywords)

    setattr(owner, name, staticmethod(wrapper) if isinstance(vars(owner)[name], staticmethod) else wrapper)


def wrap_function(function: Callable[..., Any], around: Callable[..., Any]) -> None:
    """As `wrap_method`, but the function itself is changed, for scripts that have already imported it by name."""
    inner = inspect.unwrap(function)
    if not isinstance(inner, FunctionType) or inner.__closure__:
        return

    def forward(*arguments: Any, _qdebug_call: Callable[..., Any], **keywords: Any) -> Any:
        return _qdebug_call(*arguments, **keywords)

    original = FunctionType(inner.__code__, inner.__globals__, argdefs=inner.__defaults__)
    original.__kwdefaults__ = inner.__kwdefaults__
    vars(inner)["__signature__"] = inspect.signature(inner)
    inner.__code__, inner.__defaults__ = forward.__code__, None
    inner.__kwdefaults__ = {"_qdebug_call": partial(around, original)}
