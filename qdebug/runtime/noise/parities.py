"""Running a noisy program with XORs of measurements kept unread.

A detector then needs one question to the mixed state, and not a path for each outcome.
"""

from __future__ import annotations

from typing import ClassVar

from qdebug.language.gates.masks import mask_of
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.conditions import is_classical
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.reading import Reader
from qdebug.runtime.interpreter.stack import BitPlace
from qdebug.runtime.noise.execution import NoisyExecution
from qdebug.runtime.noise.mixed import MixedState
from qdebug.runtime.options import Options
from qdebug.runtime.symbolic.reader import BOOL, QuietSymbolicReader, SymbolicReader, assign_symbolically
from qdebug.runtime.symbolic.values import Flips, Records, StoredParity, base_of, difference, flips_of
from qdebug.runtime.trace import Collapse, Event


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


def failures_of(run: Execution, condition: e.Expression) -> tuple[StoredParity, ...]:
    """XORs of measurements that are all 0 just where a condition is true. There are none if it has no such form."""
    if not is_classical(condition):
        return ()
    reader, failures = QuietSymbolicReader(run), list[tuple[Records, int]]()
    for clause in e.operands_of(condition, "&&"):
        try:
            differing, flips = _difference_from_true(reader, clause)
        except InputError:
            # It needs an outcome, or it has an error, which the ordinary claim will report.
            return ()
        failures += [(flips[place], differing >> place & 1) for place in sorted(flips)]
        if differing & ~mask_of(flips):
            failures.append((frozenset(), 1))
    return tuple(StoredParity.of(records, constant, run) for records, constant in dict.fromkeys(failures))


def _difference_from_true(reader: SymbolicReader, clause: e.Expression) -> tuple[int, Flips]:
    """Bits that are all 0 just where a clause holds. Two registers are compared bit by bit, so that none is read."""
    if isinstance(clause, e.Binary) and clause.operator == "==":
        found = difference(reader.compute(clause.left), reader.compute(clause.right))
        if found is not None:
            return found
    truth = reader.converted(clause, BOOL)
    return int(not base_of(truth)), flips_of(truth)
