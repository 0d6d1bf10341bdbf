"""XORs of measurements, kept unread. A detector then needs one question, and not a path for each outcome."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.conversion import default_value
from qdebug.language.program.program import all_nodes
from qdebug.language.program.values import Bits
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.interpreter import control, storing
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.reading import Reader
from qdebug.runtime.interpreter.stack import BitPlace, StoredVariable
from qdebug.runtime.trace import Collapse

# Measurements, and a bit that is added to their outcomes.
Sum = tuple[frozenset[Collapse], int]


@dataclass(slots=True, eq=False, repr=False)
class StoredParity(Collapse):
    """What a bit holds after an XOR was assigned to it. It is no part of the trace, and stands at a term's qubit."""

    terms: tuple[Collapse, ...] = ()
    constant: int = 0


def parity_of(run: Execution, total: Sum) -> StoredParity:
    terms = tuple(sorted(total[0], key=lambda each: each.number))
    qubits = terms[0].qubits if terms else ()
    return StoredParity(*run.event_fields(), qubits, (), -1, False, terms=terms, constant=total[1])


def _sum_of(held: Sequence[int | Collapse]) -> Sum:
    terms, constant = set[Collapse](), 0
    for each in held:
        if isinstance(each, StoredParity):
            terms.symmetric_difference_update(each.terms)
            constant ^= each.constant
        elif isinstance(each, Collapse):
            terms ^= {each}
        else:
            constant ^= each
    return frozenset(terms), constant


def _operands(operator: str, roots: Sequence[e.Expression]) -> list[e.Expression]:
    """Of chains of one operator, from left to right."""
    found, waiting = [], list(reversed(roots))
    while waiting:
        node = waiting.pop()
        if isinstance(node, e.Binary) and node.operator == operator:
            waiting += node.right, node.left
        else:
            found.append(node)
    return found


def _places(reader: Reader, node: e.Expression) -> Sequence[BitPlace]:
    """Of a reference to bits whose subscripts run nothing. For all else there are none, and errors come later."""
    if not isinstance(node, e.Reference) or reader.locate(node.name) is None:
        return ()
    if reader.variable(node).type.kind != "bit":
        return ()
    if node.subscripts and any(isinstance(each, (e.Call, e.Measure)) for each in all_nodes(node)):
        return ()
    # Operands count towards the time of a call, which must be the same as in the run without noise.
    operands = reader.operands.copy()
    try:
        return reader.bit_places(node)[0]
    except InputError:
        return ()
    finally:
        reader.operands = operands


def sums_of(reader: Reader, *roots: e.Expression) -> list[Sum] | None:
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
        found, must_differ = sums_of(reader, part.left, part.right), part.operator == "!="
        if not found or (must_differ and len(found) > 1):
            return None
        failures += [(terms, constant ^ must_differ) for terms, constant in found]
    return list(dict.fromkeys(failures))


def _is_unread(sums: Sequence[Sum]) -> bool:
    return any(terms for terms, _ in sums)


def _write(run: Execution, places: Sequence[BitPlace], sums: Sequence[Sum]) -> None:
    for place, total in zip(places, sums, strict=True):
        if total[0]:
            storing.write_bit(run, place, parity_of(run, total), 0)
        else:
            storing.write_bit(run, place, run.note(), total[1])
    run._stack[-1].advance()


def _returned(run: Execution, value: e.Expression) -> list[StoredParity]:
    """The bits that `give_back` has left unread, if this is its call."""
    result, sources = (run._stack[-1].results or {}).get(value, (None, ()))
    if result is not None or not isinstance(value, e.Call):
        return []
    return [each for each in sources if isinstance(each, StoredParity)]


def _sums_to_store(run: Execution, value: e.Expression, width: int) -> list[Sum] | None:
    """None leaves the statement to the interpreter, which then finds a call's result as it expects it."""
    returned = _returned(run, value)
    if not returned:
        found = sums_of(run.reader, value)
        return found if found and len(found) == width and _is_unread(found) else None
    if len(returned) == width:
        return [_sum_of([each]) for each in returned]
    assert isinstance(value, e.Call)
    kind = run.program.subroutines[value.name].returns
    assert kind is not None
    bits = sum(run.backend.outcome(each) << k for k, each in enumerate(returned))
    is_scalar = run.global_reader.resolve_type(kind).width is None
    run._stack[-1].remember(value, Bits(bits, len(returned), is_scalar), ())
    return None


def assign(run: Execution, statement: s.Assignment) -> None:
    """Takes the place of the interpreter's handler, as do `declare` and `give_back`."""
    reader, target, found = run.reader, statement.target, None
    places: Sequence[BitPlace] = ()
    is_pending = isinstance(statement.value, e.Call) and not run.has_returned(statement.value)
    if not is_pending and not isinstance(statement.value, e.Measure):
        places = _places(reader, target)
    if places and reader.variable(target).constant:
        places = ()
    if statement.operator is None and (places or _returned(run, statement.value)):
        found = _sums_to_store(run, statement.value, len(places))
    elif statement.operator == "^" and places:
        found = sums_of(reader, statement.value, target)
    if found and _is_unread(found):
        _write(run, places, found)
    else:
        storing.assign(run, statement)


def declare(run: Execution, statement: s.Declaration) -> None:
    value = statement.value
    if not _declares_bits(statement) or value is None or not (_returned(run, value) or sums_of(run.reader, value)):
        storing.declare(run, statement)
        return
    kind = run.reader.resolve_type(statement.type)
    if found := _sums_to_store(run, value, kind.length):
        run._stack[-1].variables[statement.name] = StoredVariable(kind, default_value(kind), run.note())
        _write(run, [(len(run._stack) - 1, statement.name, k) for k in range(kind.length)], found)
    else:
        storing.declare(run, statement)


def _declares_bits(statement: s.Statement) -> bool:
    return isinstance(statement, s.Declaration) and statement.type.kind == "bit" and not statement.qualifier


def give_back(run: Execution, statement: s.Return) -> None:
    """Bits stay unread if the caller only stores them. The call's result then is no value, and they are its sources."""
    depth = max(k for k, cursor in enumerate(run._stack) if cursor.call is not None)
    call, caller = run._stack[depth].call, run._stack[depth - 1].statement
    is_stored = _declares_bits(caller) or (isinstance(caller, s.Assignment) and caller.operator is None)
    is_whole = isinstance(caller, (s.Declaration, s.Assignment)) and caller.value is call
    found = _sums_to_return(run, statement) if is_stored and is_whole else None
    if call is None or not found or not _is_unread(found):
        control.give_back(run, statement)
        return
    parities = tuple(parity_of(run, total) for total in found)
    del run._stack[depth:]
    run._stack[-1].remember(call, None, parities)


def _sums_to_return(run: Execution, statement: s.Return) -> list[Sum] | None:
    definition, value, reader = run.frame.definition, statement.value, run.reader
    assert isinstance(definition, s.Subroutine)
    if value is None or definition.returns is None or definition.returns.kind != "bit":
        return None
    width = run.global_reader.resolve_type(definition.returns).length
    if not isinstance(value, e.Measure):
        found = sums_of(reader, value)
        return found if found and len(found) == width else None
    qubits = reader.qubits(value.operand).indices
    return [_sum_of([run.collapse(qubit)]) for qubit in qubits] if len(qubits) == width else None
