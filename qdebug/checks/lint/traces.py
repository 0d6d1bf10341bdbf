"""The traces of all paths, with what the interpreter leaves out of them: assertions, delays and lost results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from qdebug.checks.lint.runs import Walks
from qdebug.checks.testing.structure import Entangled
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import all_nodes
from qdebug.language.program.values import Qubits
from qdebug.language.qasm.assertions.part import PartRole
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.trace import Collapse, Event, events_until


@dataclass(slots=True, eq=False, repr=False)
class Look(Event):
    """An assertion sees these qubits."""

    qubits: Sequence[int]


class Delay(Event):
    __slots__ = ()


@dataclass(slots=True, eq=False, repr=False)
class Overwrite(Event):
    """The bits that this statement is about to write hold these measurements, which nothing has read."""

    lost: list[Collapse]


class Trace(NamedTuple):
    """One path. If its test `inspects_state`, it sees more than what is measured."""

    events: list[Event]
    qubits: QubitTable
    inspects_state: bool


def traces_of(walks: Walks) -> Iterator[Trace]:
    for walk in walks:
        test = walk.subject.test
        inspects = test is not None and any(isinstance(each, Entangled) for each in test.expectations)
        yield from (Trace(events_until(run.state.last_event), run.qubits, inspects) for run in walk.ends)


def annotate(run: Execution) -> None:
    statement = run.statement
    if type(statement) is s.Assertion:
        qubits = [qubit for target in statement.targets for qubit in run.qubit_numbers(target)]
        run.record(Look(*run.event_fields(), qubits + _qubits_in_expressions(run, statement)))
    elif type(statement) is s.Idle and statement.kind == "delay":
        run.record(Delay(*run.event_fields()))
    elif type(statement) is s.Assignment and statement.operator is None:
        # The quiet reader refuses a value that needs a call or an outcome, and such a value may read the bit.
        with suppress(InputError):
            if lost := _unread_in_target(run, statement):
                run.record(Overwrite(*run.event_fields(), lost))


def _qubits_in_expressions(run: Execution, assertion: s.Assertion) -> list[int]:
    qubits: list[int] = []
    for root in assertion.parts_in(PartRole.SUBJECT):
        for node in all_nodes(root):
            if isinstance(node, e.Reference) and run.reader.locate(node.name) is not None:
                whole = run.reader.variable(node).value
                if isinstance(whole, Qubits):
                    try:
                        qubits += run.quiet_reader.qubits(node).indices
                    except InputError:
                        qubits += whole.indices
    return qubits


def _unread_in_target(run: Execution, statement: s.Assignment) -> list[Collapse]:
    reader, value = run.quiet_reader, statement.value
    if reader.variable(statement.target).type.kind != "bit":
        return []
    reader.evaluate(value.operand if isinstance(value, e.Measure) else value)
    return reader.unread_measurements(statement.target)
