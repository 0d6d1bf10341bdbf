"""Running a noisy program with XORs of measurements kept unread.

A detector then needs one question to the mixed state, and not a path for each outcome.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program
from qdebug.language.program.values import Bits
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.reading import Reader
from qdebug.runtime.interpreter.stack import BitPlace
from qdebug.runtime.noise.execution import NoisyExecution
from qdebug.runtime.noise.mixed import MixedState
from qdebug.runtime.options import Options
from qdebug.runtime.symbolic.reader import SymbolicReader, assign_symbolically
from qdebug.runtime.symbolic.values import Records, StoredParity
from qdebug.runtime.trace import Collapse, Event

# Measurements, and a bit that is added to their outcomes.
Sum = tuple[Records, int]


class _UnreadReader(SymbolicReader):
    """The symbolic reader for a mixed state."""

    def peek_bit(self, place: BitPlace) -> tuple[int | Collapse, Event | None]:
        """A mixed state can be asked about a measurement that is past, so the bit stays unread."""
        return Reader.peek_bit(self, place)


class MixedExecution(NoisyExecution):
    """All runs at once. Its `state` is the mixed state, and paths fork only where the program needs a bit's value."""

    handlers: ClassVar = {**NoisyExecution.handlers, s.Assignment: assign_symbolically}

    def __init__(self, program: Program, options: Options) -> None:
        super().__init__(program, options, MixedState(options))
        self.reader = _UnreadReader(self)


def parity_of(run: Execution, total: Sum) -> StoredParity:
    return StoredParity.of(*total, run)


def _sum_of(held: Sequence[int | Collapse]) -> Sum:
    terms, constant = set[Collapse](), 0
    for each in held:
        if isinstance(each, StoredParity):
            terms ^= each.records
            constant ^= each.constant
        elif isinstance(each, Collapse):
            terms ^= {each}
        else:
            constant ^= each
    return frozenset(terms), constant


def _operands(operator: str, roots: Sequence[e.Expression]) -> list[e.Expression]:
    """The operands of chains of one operator, from left to right."""
    found, waiting = [], list(reversed(roots))
    while waiting:
        node = waiting.pop()
        if isinstance(node, e.Binary) and node.operator == operator:
            waiting += node.right, node.left
        else:
            found.append(node)
    return found


def _places(reader: Reader, node: e.Expression) -> Sequence[BitPlace]:
    """The bits that a node names, if its subscripts run nothing. Otherwise there are none, and errors come later."""
    if not isinstance(node, e.Reference) or reader.locate(node.name) is None:
        return ()
    if reader.variable(node).type.kind != "bit":
        return ()
    if node.subscripts and reader.has_effects(node):
        return ()
    # Operands count towards the time of a call, which must be the same as in the run without noise.
    operands = reader.operands.copy()
    try:
        return reader.bit_places(node)[0]
    except InputError:
        return ()
    finally:
        reader.operands = operands


def _xor_by_bit(reader: Reader, *roots: e.Expression) -> list[Sum] | None:
    """Each bit of the XOR of some expressions, if they are XORs of bits of one width and of literals that fit it."""
    rows: list[list[int | Collapse]] = []
    numbers = []
    for node in _operands("^", roots):
        if isinstance(node, e.Literal) and isinstance(node.value, Bits):
            rows.append([node.value.value >> k & 1 for k in range(node.value.width)])
        elif isinstance(node, e.Literal) and type(node.value) is int:
            numbers.append(node.value)
        elif places := _places(reader, node):
            rows.append([reader.peek_bit(place)[0] for place in places])
        else:
            return None
    width = len(rows[0]) if rows else 0
    if not width or any(len(row) != width for row in rows) or any(number >> width for number in numbers):
        return None
    rows += [[number >> k & 1 for k in range(width)] for number in numbers]
    return [_sum_of(column) for column in zip(*rows, strict=True)]


def failures_of(reader: Reader, condition: e.Expression) -> list[Sum] | None:
    """XORs that are all 0 just where a condition is true, if there are such."""
    failures: list[Sum] = []
    for part in _operands("&&", [condition]):
        if not isinstance(part, e.Binary) or part.operator not in ("==", "!="):
            return None
        found, must_differ = _xor_by_bit(reader, part.left, part.right), part.operator == "!="
        if not found or (must_differ and len(found) > 1):
            return None
        failures += [(terms, constant ^ must_differ) for terms, constant in found]
    return list(dict.fromkeys(failures))
