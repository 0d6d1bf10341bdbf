"""The one switch that makes operations know their Python lines, in a script's process, in pytest or in a notebook."""

from __future__ import annotations

from functools import cache, partial
from types import ModuleType

from qdebug.sdks.following.hooks import after_import
from qdebug.sdks.registry import SDKS
from qdebug.sdks.sdk import Sdk


@cache
def note_lines() -> None:
    """From now on, each operation that this process adds to a circuit knows its line and call stack.

    It imports no SDK, and takes effect in each one as that is imported.
    """
    for sdk in SDKS.values():
        after_import(sdk.name, partial(_install, sdk))


def _install(sdk: Sdk, _: ModuleType) -> None:
    # The module may be one of the user's that has the SDK's name.
    if sdk.is_imported:
        sdk.guard_assertions()
        sdk.note_lines()
        sdk.follower().install()
