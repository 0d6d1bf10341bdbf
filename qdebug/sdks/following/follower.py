"""What an SDK does to be followed, and the switch that starts it: in a script's process, in pytest or in a notebook."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from copy import deepcopy
from functools import cache, partial
from types import ModuleType
from typing import Any

from qdebug.sdks.following.hooks import after_import
from qdebug.sdks.following.ledger import Inputs, created, follow
from qdebug.sdks.registry import SDKS
from qdebug.sdks.sdk import Sdk


class Follower:
    """Tells the ledger what Python does with one SDK's circuits, and notes the line that adds each operation.

    With the defaults, each assertion is still judged in the circuits where it ends up. Only assertions then have Python
    lines, and the debugger steps through the listing.
    """

    def __init__(self, sdk: Sdk) -> None:
        self.sdk = sdk

    def install(self) -> None:
        """Wraps the SDK's functions, once it has been imported."""
        follow(getattr(sys.modules[self.sdk.name], self.sdk.circuit_class), "__init__", created)

    def copy(self, circuit: Any) -> Any:
        """A copy that later changes to the circuit leave alone."""
        return deepcopy(circuit)

    def is_same(self, one: Any, other: Any) -> bool:
        """Whether a circuit is still as its copy. False where that is costly to tell."""
        return False

    def runs_in(self, device: object, arguments: Mapping[str, Any]) -> Iterable[tuple[Any, Iterable[Inputs]]]:
        """The circuits in a call of a device, each with the sets of parameter values that it is run with.

        Any other circuit among the arguments counts as run without values.
        """
        return ()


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
        sdk.carrier().guard()
        sdk.follower().install()
