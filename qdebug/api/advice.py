"""Errors that reach a caller in Python advise arguments, where the command line's advise flags."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from qdebug.language.source.arguments import reworded
from qdebug.language.source.diagnostics import QdebugError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def advises_arguments(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    @wraps(function)
    def entry_point(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return function(*args, **kwargs)
        except QdebugError as error:
            error.diagnostics = [reworded(each) for each in error.diagnostics]
            raise

    return entry_point
