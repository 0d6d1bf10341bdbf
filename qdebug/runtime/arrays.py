"""Array parameters, which are references: a write through any name shows under every other."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qdebug.language.program.conversion import convert
from qdebug.language.program.expressions import Reference
from qdebug.language.program.indexing import select
from qdebug.runtime.stack import ArrayPlace, Variable

if TYPE_CHECKING:
    from qdebug.runtime.interpreter import Execution
    from qdebug.runtime.reading import Reader


def place_of(reader: Reader, reference: Reference) -> ArrayPlace:
    """What a reference names in the variable that holds the value, through any number of parameters."""
    whole = reader.variable(reference).origin or ArrayPlace(reader.locate(reference.name) or 0, reference.name, ())
    return whole._replace(selections=(*whole.selections, *map(reader.selection, reference.subscripts)))


def show_write(run: Execution, place: ArrayPlace) -> None:
    """Brings the parameters that refer to a changed array up to date."""
    source = run.stack[place.depth].variables[place.name]
    for cursor in run.stack[place.depth + 1 :]:
        for parameter in cursor.variables.values() if cursor.call else ():
            if parameter.origin and parameter.origin[:2] == place[:2]:
                _refresh(parameter, parameter.origin, source)


def _refresh(parameter: Variable, origin: ArrayPlace, source: Variable) -> None:
    value = source.value
    for selection in origin.selections:
        value = select(value, selection, origin.name)
    parameter.value = value if parameter.type.element == source.type.element else convert(value, parameter.type)
    parameter.writer = source.writer
