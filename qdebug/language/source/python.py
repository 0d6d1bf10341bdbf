"""Places in the Python that built a circuit, each with the call stack at that moment."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from qdebug.language.source.text import Span

# A number as it was, or else a short text for the value.
Shown = int | float | complex | str | None


@dataclass(slots=True, eq=False, repr=False)
class PythonPlace(Span):
    """The expression that was being evaluated, such as `qc.h(k)`. It equals any span of the same characters.

    `variables` are the arguments of `function` and the variables of the loops round the expression. `caller` is the
    place that called the function. `moves` are the places that later carried the operation into another circuit, as
    `compose` and `inverse` do, the earliest first.
    """

    function: str = "<module>"
    variables: tuple[tuple[str, Shown], ...] = ()
    caller: PythonPlace | None = None
    moves: tuple[PythonPlace, ...] = ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Span):
            return NotImplemented
        return self.start == other.start and self.end == other.end and self.source is other.source

    def __hash__(self) -> int:
        return hash((self.source, self.start, self.end))

    @property
    def stack(self) -> Iterator[PythonPlace]:
        """This place and then its callers, the outermost last."""
        place: PythonPlace | None = self
        while place:
            yield place
            place = place.caller

    @property
    def visit(self) -> Hashable:
        """The same for all operations that one evaluation of the expression made."""
        return tuple((place, place.variables) for place in self.stack)

    def __deepcopy__(self, _: object) -> PythonPlace:
        return self

    def moved_by(self, move: PythonPlace) -> PythonPlace:
        moves = (*self.moves, move)
        return PythonPlace(self.source, self.start, self.end, self.function, self.variables, self.caller, moves)

    def is_in_same_call(self, other: PythonPlace) -> bool:
        """Whether both ran in one call of one function."""
        if self.function != other.function:
            return False
        if self.caller is None or other.caller is None:
            return self.caller is other.caller
        return self.source is other.source and self.caller.visit == other.caller.visit


def places_behind(span: Span) -> Iterator[Span]:
    """Every place that had a part in an operation: its own, its callers', and those of its moves with their callers."""
    if not isinstance(span, PythonPlace):
        yield span
        return
    for place in (span, *span.moves):
        yield from place.stack
