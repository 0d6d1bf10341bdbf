"""OpenQASM identifiers for names that an SDK allows to be any text."""

from __future__ import annotations

import re
from collections.abc import Hashable

from qdebug.language.gates.table import lookup
from qdebug.language.program.functions import FUNCTIONS
from qdebug.language.program.values import CONSTANTS
from qdebug.language.qasm.lexer import KEYWORDS

_RESERVED = KEYWORDS | CONSTANTS.keys() | FUNCTIONS.keys() | {"gphase", "U", "im", "void"}
_LONGEST = 60


class ListingNames:
    """Gives each thing one identifier, as close to its own name as can be, and no two things the same."""

    def __init__(self) -> None:
        self._given: dict[Hashable, str] = {}
        self._taken = set(_RESERVED)
        self._clashes: dict[str, int] = {}

    def of(self, thing: Hashable, wanted: str) -> str:
        if thing not in self._given:
            self._given[thing] = self.fresh(wanted)
        return self._given[thing]

    def fresh(self, wanted: str, is_gate: bool = False) -> str:
        """A gate must not take a built-in gate's name, since a program's own definition would win."""
        stem = "_".join(re.findall(r"\w+", wanted))[:_LONGEST] or "unnamed"
        name = stem = f"_{stem}" if stem[0].isdigit() else stem
        while name in self._taken or (is_gate and lookup(name)):
            self._clashes[stem] = self._clashes.get(stem, 0) + 1
            name = f"{stem}_{self._clashes[stem]}"
        self._taken.add(name)
        return name
