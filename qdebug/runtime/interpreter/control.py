"""Statements that choose what runs next: branches, loops, jumps and subroutine calls."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import bodies
from qdebug.language.program.values import Bits, Qubits, Value, type_of
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.interpreter.gate_calls import finish_round, undone
from qdebug.runtime.interpreter.stack import BlockCursor, StoredVariable
from qdebug.runtime.interpreter.storing import place_of
from qdebug.runtime.trace import Decision, Event

if TYPE_CHECKING:
    from qdebug.runtime.interpreter.execution import Execution


def enter_block(run: Execution, statement: s.Block) -> None:
    _enter(run, statement.body, run._stack[-1].guard)


def branch_if(run: Execution, statement: s.If) -> None:
    take_branch(run, statement, 0 if run.reader.condition(statement.condition) else 1)


def branch_switch(run: Execution, statement: s.Switch) -> None:
    take_branch(run, statement, matching_case(run, statement, run.reader.integer(statement.subject)))


def matching_case(run: Execution, statement: s.Switch, subject: int) -> int | None:
    cases = list(enumerate(statement.cases))
    matches = (k for k, case in cases if any(run.reader.integer(value) == subject for value in case.values or ()))
    default = next((k for k, case in cases if case.values is None), None)
    return next(matches, default)


def take_branch(run: Execution, statement: s.Statement, branch: int | None) -> None:
    blocks = bodies(statement)
    others = [inner for k, block in enumerate(blocks) if k != branch for inner in block]
    decision = _decide(run, branch, _spared_qubits(run, others))
    _enter(run, () if branch is None else blocks[branch], decision, branch=branch or 0)


def _spared_qubits(run: Execution, skipped: Sequence[s.Statement]) -> tuple[int, ...]:
    """The qubits of skipped gates, as far as they can be told. A missed correction matters to a diagnosis."""
    found: list[int] = []
    for statement in skipped:
        if isinstance(statement, (s.GateCall, s.Reset)):
            for operand in statement.operands:
                with suppress(InputError):
                    found += run.quiet_reader.qubits(operand).indices
    return tuple(found)


def _decide(run: Execution, branch: int | None, spared: tuple[int, ...] = ()) -> Event:
    return run.record(Decision(*run.event_fields(), branch, spared))


def _enter(
    run: Execution,
    body: s.Body,
    guard: Event | None,
    variables: dict[str, StoredVariable] | None = None,
    branch: int = 0,
) -> None:
    cursor = run._stack[-1]
    cursor.turn += 1
    cursor.results = None
    if cursor.frame.inverted:
        body = undone(body)
    run._stack.append(BlockCursor(body, cursor.frame, guard, variables or {}, branch=branch))


def loop_while(run: Execution, statement: s.While) -> None:
    cursor = run._stack[-1]
    if not run.reader.condition(statement.condition):
        _decide(run, None, _spared_qubits(run, statement.body))
        cursor.advance()
    elif cursor.turn >= run.limits.max_iterations:
        raise run.limits.exceeded("max_iterations", "this loop does not end", statement.condition.span)
    else:
        _enter(run, statement.body, _decide(run, 0))


def loop_for(run: Execution, statement: s.For, given: Sequence[Value] | None = None) -> None:
    """On its first turn, the loop may be `given` its values."""
    cursor, spec = run._stack[-1], statement.variable.type
    declared = spec and run.reader.resolve_type(spec)
    if cursor.plan is None:
        values = _loop_values(run, statement) if given is None else given
        run.reserve(run.costs.of_loop(statement.body, len(values)), statement)
        cursor.plan = values[::-1] if cursor.frame.inverted else values
    if cursor.turn >= len(cursor.plan):
        _decide(run, None)
        cursor.advance()
        return
    value = cast("Value", cursor.plan[cursor.turn])
    kind = declared or type_of(value)
    value = run.reader.cast(value, kind)
    turn = _decide(run, 0)
    _enter(run, statement.body, turn, {statement.variable.name: StoredVariable(kind, value, turn)})


def _loop_values(run: Execution, statement: s.For) -> Sequence[Value]:
    source = statement.values
    if isinstance(source, e.Range):
        return run.reader.loop_range(source)[: sys.maxsize]
    value = run.reader.evaluate(source)
    if isinstance(value, Bits):
        return [Bits(value.value >> k & 1, 1, scalar=True) for k in range(value.width)]
    if isinstance(value, Qubits):
        return [Qubits((qubit,), scalar=True) for qubit in value.indices]
    if not isinstance(value, tuple):
        raise InputError("type-mismatch", f"cannot loop over `{type_of(value)}`", source.span)
    return value


def jump(run: Execution, statement: s.Jump) -> None:
    run.note()
    stack = run._stack
    if statement.kind == "end":
        if run.program.entry and len(stack) > 1 and stack[1].frame.definition is run.program.entry:
            _publish(run, stack[1])
        del stack[1:]
        # One past the end, which the program did not reach.
        stack[0].index = len(stack[0].body) + 1
        return
    while not isinstance(stack[-2].statement, (s.For, s.While)):
        stack.pop()
    if statement.kind == "continue":
        leave_block(run)
    else:
        stack.pop()
        stack[-1].advance()


def call_subroutine(run: Execution, node: e.Call) -> None:
    definition = run.program.subroutines[node.name]
    if definition.body is None:
        message = f"`{node.name}` is an `extern`, which only a device's controller can run"
        raise InputError("extern-call", message, node.span, f"write `def {node.name}(…)` to stand in for it")
    if len(node.arguments) != len(definition.parameters):
        message = f"`{node.name}` takes {len(definition.parameters)} arguments, not {len(node.arguments)}"
        raise InputError("argument-count", message, node.span)
    variables = {}
    for parameter, argument in zip(definition.parameters, node.arguments, strict=True):
        assert parameter.type is not None
        kind = run.global_reader.resolve_type(parameter.type)
        fixed = kind.kind == "qubit" or (kind.kind == "array" and not parameter.type.mutable)
        variables[parameter.name] = StoredVariable(kind, run.reader.converted(argument, kind), constant=fixed)
        if kind.element and isinstance(argument, e.Reference):
            variables[parameter.name].origin = place_of(run.reader, argument)
    run.require_distinct([q for v in variables.values() if isinstance(v.value, Qubits) for q in v.value.indices], node)
    run.reserve(run.costs.of_definition(definition), node)
    cursor = run._stack[-1]
    outer = cursor.frame
    frame = replace(outer, caller=outer, site=cursor.statement, definition=definition, depth=outer.depth + 1)
    run.enter_call(frame, definition.body, variables, node)


def give_back(run: Execution, statement: s.Return) -> None:
    definition = run._stack[-1].frame.definition
    assert isinstance(definition, s.Subroutine)
    value = None
    if statement.value is not None and definition.returns is not None:
        value = run.reader.converted(statement.value, run.global_reader.resolve_type(definition.returns))
    source = run.note()
    while run._stack[-1].call is None:
        run._stack.pop()
    _return(run, run._stack.pop(), value, (source,))


def leave_block(run: Execution) -> None:
    """Hands control from a finished block back to the statement that entered it."""
    finished = run._stack.pop()
    cursor = run._stack[-1]
    statement = cursor.statement
    if finished.call is not None:
        _return(run, finished, None, ())
    elif isinstance(statement, s.GateCall):
        finish_round(run)
    elif isinstance(statement, s.For):
        if cursor.turn >= len(cursor.plan or ()):
            cursor.advance()
    elif not isinstance(statement, s.While):
        cursor.advance()


def _publish(run: Execution, test: BlockCursor) -> None:
    """Nothing runs after a test, so its variables can become globals, where outputs are read."""
    run._stack[0].variables.update((name, each) for name, each in test.variables.items() if not each.aliased)


def _return(run: Execution, finished: BlockCursor, value: Value | None, sources: tuple[Event, ...]) -> None:
    node, definition, cursor = finished.call, finished.frame.definition, run._stack[-1]
    assert node is not None and isinstance(definition, s.Subroutine)
    if definition is run.program.entry and len(run._stack) == 1:
        _publish(run, finished)
    if isinstance(cursor.statement, s.ExpressionStatement) and cursor.statement.value is node:
        cursor.advance()
    else:
        cursor.remember(node, value, sources)
