"""The Python calls behind a script's operations, as frames of the debugger.

The program itself is flat: these calls ended when the script did. So, as with inlined functions, one position has
several frames, and a stop may leave the innermost ones out to stand at a call rather than inside it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from qdebug.language.source.python import PythonPlace
from qdebug.language.source.text import Span
from qdebug.runtime.interpreter import Execution
from qdebug.session.results import Variable

# A name that is neither indexed nor called, so that a loop's `q` leaves `q[0]` alone.
_PLAIN_NAME = re.compile(r"(?<![\w.$])[^\W\d]\w*\b(?!\s*[(\[])")


@dataclass(frozen=True, slots=True)
class Level:
    """One frame. `call` is the index of the program's own call that it belongs to, and `place` its Python, if any.

    It is `inside` a Python function of its own unless an outer frame is in that same call, as after `compose`.
    """

    call: int
    place: PythonPlace | None
    is_inside: bool = False

    def is_same(self, other: Level) -> bool:
        if self.place is None or other.place is None:
            return self.place is other.place
        return self.place.visit == other.place.visit


def levels(run: Execution) -> list[Level]:
    """The outermost first."""
    found: list[Level] = []
    for index, call in reversed(list(enumerate(run.calls()))):
        span = call.statement.span if call.statement else None
        found += _levels_of(span, index, found) if isinstance(span, PythonPlace) else [Level(index, None)]
    return found


def _levels_of(place: PythonPlace, call: int, outer: list[Level]) -> list[Level]:
    """From the last line that moved the operation to the one that made it, each with the callers not yet shown."""
    shown = [level.place for level in outer if level.place]
    found: list[Level] = []
    for chain in (*reversed(place.moves), place):
        for each in reversed(list(chain.stack)):
            is_new = not any(each.is_in_same_call(other) for other in shown)
            if not is_new and each is not chain:
                continue
            is_optional = bool(found) or chain is not place
            if not is_new and is_optional and each.line == shown[-1].line and each.is_in_same_call(shown[-1]):
                # As in `qc.compose(part.inverse())`, which moves it twice.
                continue
            shown.append(each)
            found.append(Level(call, each, is_new))
    return found


def shared_levels(one: Sequence[Level], other: Sequence[Level]) -> int:
    """How many frames, from the outermost, stand at the same visit of the same line."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (ours, theirs) in pairs if not ours.is_same(theirs)), min(len(one), len(other)))


def call_text(place: PythonPlace) -> str:
    """Without the variables of which only the type is known."""
    values = ", ".join(f"{name}={_text(value)}" for name, value in place.variables if not str(value).startswith("<"))
    return f"{place.function}({values})" if values or place.function != "<module>" else place.function


def variables(place: PythonPlace | None) -> Iterator[Variable]:
    for name, value in place.variables if place else ():
        kind = "python" if isinstance(value, str) else type(value).__name__
        yield Variable(name, kind, _text(value), value)


def with_values(expression: str, place: Span | None) -> str:
    """With the numbers of a frame's Python variables in place of their names."""
    if not isinstance(place, PythonPlace):
        return expression
    numbers = {
        name: f"({str(value).lower()})"
        for name, value in place.variables
        if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    }
    return _PLAIN_NAME.sub(lambda match: numbers.get(match[0], match[0]), expression) if numbers else expression


def _text(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
