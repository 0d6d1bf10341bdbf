"""The `DEFGATE`s and `DEFCIRCUIT`s of a Quil program."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from qdebug.language.source.diagnostics import InputError
from qdebug.sdks.pyquil.read_gates import Header
from qdebug.sdks.pyquil.read_statements import QuilCall, is_assertion, qubit_words
from qdebug.sdks.pyquil.read_syntax import QuilInstruction


class QuilCircuit(NamedTuple):
    """One that `is_gate` holds only gates and assertions, on its own operands and parameters, and can be a frame.

    Any other is written out where it is used, as `length` instructions.
    """

    is_gate: bool
    length: int


class QuilDefinitions:
    def __init__(self, memory: Collection[str]) -> None:
        self.by_name: dict[str, QuilInstruction] = {}
        self._memory = memory
        self._circuits: dict[str, QuilCircuit | None] = {}

    def add(self, definition: QuilInstruction) -> None:
        """The same definition may come twice, as from a file that two others include."""
        name = Header.of(definition).name
        if _texts(self.by_name.setdefault(name, definition)) != _texts(definition):
            raise InputError("duplicate-name", f"`{name}` is defined twice")

    def circuit(self, name: str) -> QuilCircuit | None:
        """None unless the name is that of a `DEFCIRCUIT`, or of a `DEFGATE` as a sequence."""
        definition = self.by_name.get(name)
        if definition is None or (definition.word != "DEFCIRCUIT" and Header.of(definition).form != "SEQUENCE"):
            return None
        if name not in self._circuits:
            self._circuits[name] = None
            operands = set(Header.of(definition).operands)
            parts = [self._part(instruction, operands) for instruction in definition.body]
            is_gate = bool(operands) and all(part.is_gate for part in parts)
            self._circuits[name] = QuilCircuit(is_gate, 1 + (0 if is_gate else sum(part.length for part in parts)))
        if self._circuits[name] is None:
            raise InputError("recursion", f"`{name}` uses itself", definition.span)
        return self._circuits[name]

    def _part(self, instruction: QuilInstruction, operands: set[str]) -> QuilCircuit:
        call = QuilCall.of(instruction)
        if call is None:
            return QuilCircuit(is_assertion(instruction) and operands.issuperset(qubit_words(instruction)), 1)
        inner = self.circuit(call.name) or QuilCircuit(True, 1)
        words = re.findall(r"(?<![%\w.])[A-Za-z_]\w*", " ".join(call.arguments))
        reads_memory = any(name.partition("-")[0] in words for name in (*self._memory, *operands))
        return QuilCircuit(inner.is_gate and not reads_memory and operands.issuperset(call.operands), inner.length)


def _texts(definition: QuilInstruction) -> list[str]:
    return [each.text for each in (definition, *definition.body)]
