"""Telling when two paths have the same future, as after a teleportation's corrections or a failed attempt."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from qdebug.language.program.values import Bits
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.stack import BlockCursor, StoredVariable
from qdebug.runtime.trace import Choice, Collapse

# Whether an element of a global variable, or for None all of it, has no bearing on the rest of the execution.
IsDead = Callable[[str, int | None, Execution], bool]


def future_key(execution: Execution, needed: Choice | None, is_dead: IsDead) -> Hashable | None:
    """Equal for two paths that wait at one point, for an outcome or for each other, only if they have one future."""
    quantum = execution.backend.fingerprint(_dead_qubits(execution, is_dead))
    if quantum is None:
        return None
    held, name_of = quantum

    def outcome(collapse: Collapse) -> Hashable:
        known = execution.backend.outcomes.get(collapse)
        return ("waiting", name_of(collapse)) if known is None else known.value

    def content(name: str, variable: StoredVariable, is_global: bool) -> Hashable:
        value, unread = variable.value, variable.unread or {}
        if is_global and not isinstance(value, Bits) and is_dead(name, None, execution):
            return None
        if not isinstance(value, Bits) or variable.aliased:
            return value, variable.aliased, variable.origin
        live = (k for k in range(value.width) if not (is_global and is_dead(name, k, execution)))
        return tuple(outcome(unread[k]) if k in unread else value.value >> k & 1 for k in live)

    def progress(cursor: BlockCursor, is_global: bool) -> Hashable:
        results = tuple(
            (node, value, tuple(outcome(event) for event in sources if isinstance(event, Collapse)))
            for node, (value, sources) in (cursor.results or {}).items()
        )
        plan = tuple(cursor.plan) if isinstance(cursor.plan, list) else cursor.plan
        return plan, results, tuple(content(name, each, is_global) for name, each in cursor.variables.items())

    classical = tuple(progress(cursor, depth == 0) for depth, cursor in enumerate(execution._stack))
    return len(execution.qubits), held, needed and name_of(needed), classical


def _dead_qubits(execution: Execution, is_dead: IsDead) -> frozenset[int]:
    dead = set()
    for qubit in execution.backend.touched:
        register = execution.qubits.register_of(qubit)
        named = execution._stack[0].variables.get(register.name)
        if named and named.value == register.qubits and is_dead(register.name, qubit - register.start, execution):
            dead.add(qubit)
    return frozenset(dead)
