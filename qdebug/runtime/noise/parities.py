"""XORs of measurements, kept unread. A detector then needs one question, and not a path for each outcome."""

from __future__ import annotations

from dataclasses import dataclass

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.values import Bits
from qdebug.runtime import storing
from qdebug.runtime.interpreter import Execution
from qdebug.runtime.reading import Reader
from qdebug.runtime.trace import Collapse

# Measurements, and a bit that is added to their outcomes.
Sum = tuple[frozenset[Collapse], int]


@dataclass(slots=True, eq=False, repr=False)
class StoredParity(Collapse):
    """What a bit holds after an XOR was assigned to it. It is no part of the trace, and stands at a term's qubit."""

    terms: tuple[Collapse, ...] = ()
    constant: int = 0


def sum_of(reader: Reader, *roots: e.Expression) -> Sum | None:
    """The XOR of some expressions, if each is an XOR of single bits."""
    terms, constant, waiting = set[Collapse](), 0, list(roots)
    while waiting:
        node = waiting.pop()
        held: int | Collapse | None = None
        if isinstance(node, e.Binary) and node.operator == "^":
            waiting += node.left, node.right
            continue
        if isinstance(node, e.Literal):
            held = node.value.value if isinstance(node.value, Bits) else node.value if type(node.value) is int else None
        elif isinstance(node, e.Reference) and reader.locate(node.name) is not None:
            places = reader.bit_places(node)[0] if reader.variable(node).type.kind == "bit" else ()
            held = reader.peek_bit(places[0])[0] if len(places) == 1 else None
        if isinstance(held, StoredParity):
            terms, constant = terms.symmetric_difference(held.terms), constant ^ held.constant
        elif isinstance(held, Collapse):
            terms ^= {held}
        elif held is not None and held in (0, 1):
            constant ^= held
        else:
            return None
    return frozenset(terms), constant


def failure_of(reader: Reader, condition: e.Expression) -> Sum | None:
    """The XOR that is 1 just where a condition is false, if there is one."""
    if not isinstance(condition, e.Binary) or condition.operator not in ("==", "!="):
        return None
    found = sum_of(reader, condition.left, condition.right)
    return found and (found[0], found[1] ^ (condition.operator == "!="))


def assign(run: Execution, statement: s.Assignment) -> None:
    """Takes the place of the interpreter's handler."""
    reader, target, found = run.reader, statement.target, None
    if statement.operator in (None, "^") and sum_of(reader, target):
        found = sum_of(reader, statement.value, target) if statement.operator else sum_of(reader, statement.value)
    if not found or not found[0]:
        storing.assign(run, statement)
        return
    terms = tuple(sorted(found[0], key=lambda each: each.number))
    parity = StoredParity(*run.event_fields(), terms[0].qubits, (), -1, False, terms=terms, constant=found[1])
    storing.write_bit(run, reader.bit_places(target)[0][0], parity, 0)
    run._stack[-1].advance()
