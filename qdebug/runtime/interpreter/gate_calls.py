"""Gate statements: broadcasting, modifiers, and calls of the program's own gates."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING, NamedTuple, cast

from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import operator
from qdebug.language.gates.table import unitary as built_in_unitary
from qdebug.language.program import statements as s
from qdebug.language.program.expressions import Call, Reference
from qdebug.language.program.program import all_nodes
from qdebug.language.program.values import Qubits, Type
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.interpreter.stack import BlockCursor, StoredVariable
from qdebug.runtime.trace import Detour, Event, Frame, Unseen

if TYPE_CHECKING:
    from qdebug.runtime.interpreter.execution import Execution

# A whole power of a gate is repeated up to this many operations; beyond, its matrix is raised if it is small enough.
_REPEATED_OPERATIONS = 4096
# Assertions are judged only in a body that runs, so a gate that has some is repeated for longer.
_REPEATED_FOR_ASSERTIONS = 200_000
_MATRIX_QUBITS = 10
_FLOAT, _QUBIT = Type("float"), Type("qubit")


class _Modifiers(NamedTuple):
    """The value that each added control needs, and the exponents in the order that they apply (-1 for `inv`)."""

    controls: list[int]
    powers: list[float]


class _Round(NamedTuple):
    """One run of a gate's body."""

    frame: Frame
    parameters: tuple[float, ...]
    qubits: tuple[int, ...]
    reads: tuple[Event, ...]


_PLAIN = _Modifiers([], [])


def apply_gate(run: Execution, statement: s.GateCall) -> None:
    cursor = run._stack[-1]
    if plain := statement.plain:
        parameters, operands = plain.parameters, plain.operands
    else:
        parameters, operands = tuple([run.reader.real(each) for each in statement.arguments]), statement.operands
    is_modified = statement.modifiers or cursor.frame.modified
    if not is_modified and (gate := _plain_gate(run, statement.name, parameters, operands)):
        run.apply(gate)
        cursor.advance()
        return
    modifiers = _evaluate_modifiers(run, statement) if statement.modifiers else _PLAIN
    rounds = _broadcast(run, statement)
    if cursor.frame.inverted:
        rounds.reverse()
    definition = run.program.gates.get(statement.name)
    if definition is not None:
        _check_counts(statement, len(definition.parameters), len(definition.qubits) + len(modifiers.controls))
        _call(run, statement, definition, parameters, modifiers, rounds)
        return
    spec = run.program.built_in_gate(statement.name, len(parameters))
    if spec is None:
        raise _unknown_gate(run, statement)
    added = len(modifiers.controls)
    expected = spec.controls + spec.targets + added
    _check_counts(
        statement, len(spec.parameters), max(expected, len(statement.operands)) if spec.variadic else expected
    )
    for qubits in rounds:
        _emit(run, spec.gate(parameters, qubits[added:]), qubits, modifiers)
    cursor.advance()


def apply_plain_gates(run: Execution, most: int) -> int:
    """Runs the plain calls of built-in gates that come next at the top level, and counts them."""
    cursor, most_operations = run._stack[0], run.limits.max_operations
    body, first, apply = cursor.body, cursor.index, run.apply
    # No name changes its meaning among these, so a gate serves as the pattern for the same call with other parameters.
    patterns: dict[tuple[str, int, tuple[Reference, ...]], Gate | None] = {}
    for index in range(first, min(first + most, len(body))):
        statement = body[index]
        if type(statement) is not s.GateCall or not (plain := statement.plain) or run.operations >= most_operations:
            break
        name, (parameters, operands, _, _) = statement.name, plain
        key = name, len(parameters), operands
        like = patterns.get(key) or patterns.setdefault(key, _plain_gate(run, name, parameters, operands))
        if like is None:
            break
        apply(Gate(built_in_unitary(like.unitary.name, parameters), like.targets, like.controls))
        cursor.index = index + 1
    return cursor.index - first


def _plain_gate(run: Execution, name: str, parameters: tuple[float, ...], operands: Sequence[Reference]) -> Gate | None:
    """A short cut for most statements: a built-in gate, rightly called on single qubits. None for all others."""
    spec = None if name in run.program.gates else run.program.built_in_gate(name, len(parameters))
    if spec is None or len(parameters) != len(spec.parameters) or len(operands) != spec.controls + spec.targets:
        return None
    qubits: tuple[int, ...] = ()
    for operand in operands:
        if (qubit := run.plain_qubit(operand)) is None or qubit in qubits:
            return None
        qubits += (qubit,)
    return spec.gate(parameters, qubits)


def undone(body: s.Body) -> s.Body:
    """The order in which a block runs under `inv`: its declarations, then the rest backwards."""
    names = tuple(statement for statement in body if isinstance(statement, s.Named))
    return names + tuple(statement for statement in reversed(body) if not isinstance(statement, s.Named))


def finish_round(run: Execution) -> None:
    """Starts the next run of a gate's body, or ends the statement that called it."""
    cursor = run._stack[-1]
    if cursor.turn >= len(cursor.plan or ()):
        cursor.advance()
        return
    frame, parameters, qubits, reads = cast("Sequence[_Round]", cursor.plan)[cursor.turn]
    definition = cast("s.GateDefinition", frame.definition)
    body = definition.body or ()
    cursor.turn += 1
    run.reader.reads = list(reads)
    if not frame.inverted or _runs_backwards(run, definition):
        entry = run.enter_call(frame, undone(body) if frame.inverted else body, _bind(definition, parameters, qubits))
        entry.parameters, entry.operands = parameters, qubits
        return
    gates = _gates_of_call(run, replace(frame, inverted=False), parameters, qubits)
    _note_unseen(run, frame, "inverse")
    entry = run.enter_call(frame, (definition,), {})
    entry.parameters, entry.operands = parameters, qubits
    for gate in reversed(gates):
        run.apply(gate.inverse())


def _gates_of_call(run: Execution, frame: Frame, parameters: Sequence[float], qubits: Sequence[int]) -> list[Gate]:
    """The gates that a gate's body gives, without applying them. They must stay on the gate's own qubits."""
    definition = cast("s.GateDefinition", frame.definition)
    variables = _bind(definition, parameters, qubits)
    gates, _ = run._gates_of(BlockCursor(definition.body or (), frame, None, variables, opens_frame=True))
    if not {*qubits, *frame.controls}.issuperset(qubit for gate in gates for qubit in gate.qubits):
        message = f"`{definition.name}` calls a `def` that acts on other qubits, so it has no inverse or power"
        raise InputError("not-in-scope", message, frame.site.span if frame.site else None)
    return gates


def _note_unseen(run: Execution, frame: Frame, detour: Detour) -> None:
    """Records the assertions that a call passed by when its gates were gathered."""
    assert frame.definition is not None
    for assertion in run.program.assertions_under(frame.definition):
        if assertion in run.folded and (assertion not in run.unseen or detour == "high power"):
            run.unseen[assertion] = Unseen(detour, frame, run.time)


def _detour(outer: Frame, powers: list[float]) -> Detour:
    """What keeps a gate's body from running in order, if its matrix is raised to these powers."""
    if any(exponent != int(exponent) for exponent in powers):
        return "fraction"
    return "inverse" if outer.inverted != (math.prod(powers) < 0) else "high power"


def _runs_backwards(run: Execution, definition: s.GateDefinition) -> bool:
    """Whether a body can be inverted a statement at a time. One that computes as it goes must run forwards."""
    if definition not in run.reversible:
        nodes = list(all_nodes(definition))
        declared = Counter(node.name for node in nodes if isinstance(node, (s.Named, s.Parameter)))
        shadows = any(count > 1 or name in run._stack[0].variables for name, count in declared.items())
        run.reversible[definition] = not any(
            isinstance(node, (s.Assignment, s.Jump, s.While))
            or (isinstance(node, Call) and node.name in run.program.subroutines)
            or (shadows and isinstance(node, (s.Declaration, s.Alias)))
            for node in nodes
        )
    return run.reversible[definition]


def _evaluate_modifiers(run: Execution, statement: s.GateCall) -> _Modifiers:
    found = _Modifiers([], [])
    for modifier in statement.modifiers:
        argument = modifier.argument
        if modifier.kind == "inv":
            found.powers.insert(0, -1)
        elif modifier.kind == "pow" and argument is not None:
            exponent, exact = run.reader.real(argument), run.reader.evaluate(argument)
            found.powers.insert(0, int(exact) if isinstance(exact, int) else exponent)
        else:
            count = 1 if argument is None else run.reader.integer(argument)
            if not 0 <= count <= len(statement.operands):
                raise InputError("operand-count", f"this gate cannot have {count} controls", modifier.span)
            found.controls.extend(repeat(1 if modifier.kind == "ctrl" else 0, count))
    return found


def _broadcast(run: Execution, statement: s.GateCall) -> list[tuple[int, ...]]:
    """The operands of each application. A register of one qubit goes with any size."""
    groups = _plain_groups(run, statement) or [run.qubit_numbers(operand) for operand in statement.operands]
    sizes = set(map(len, groups)) - {1}
    if len(sizes) > 1:
        shown = " and ".join(map(str, sorted(sizes)))
        raise InputError("size-mismatch", f"these registers have different sizes: {shown}", statement.span)
    if sizes:
        size = sizes.pop()
        run.reserve(size, statement)
        rounds = list(zip(*(group if len(group) == size else [group[0]] * size for group in groups), strict=True))
    else:
        rounds = [tuple([group[0] for group in groups])]
    inherited = run._stack[-1].frame.controls
    if len(groups) + len(inherited) > 1:
        for qubits in rounds:
            run.require_distinct(inherited + qubits, statement)
    return rounds


def _plain_groups(run: Execution, statement: s.GateCall) -> list[Sequence[int]] | None:
    """The operands of a plain call on single qubits, found without making the call's nodes. Else None."""
    if not statement.plain:
        return None
    groups: list[Sequence[int]] = []
    for operand in statement.plain.operands:
        if (qubit := run.plain_qubit(operand)) is None:
            return None
        groups.append((qubit,))
    return groups


def _check_counts(statement: s.GateCall, parameters: int, operands: int) -> None:
    if (plain := statement.plain) and len(plain.parameters) == parameters and len(plain.operands) == operands:
        return
    if len(statement.arguments) != parameters:
        message = f"`{statement.name}` takes {parameters} parameters, not {len(statement.arguments)}"
        raise InputError("parameter-count", message, statement.span)
    if len(statement.operands) != operands:
        message = f"`{statement.name}` needs {operands} qubits here, not {len(statement.operands)}"
        raise InputError("operand-count", message, statement.span)


def _unknown_gate(run: Execution, statement: s.GateCall) -> InputError:
    from qdebug.language.gates.hints import gate_hint

    name = statement.name
    if any(isinstance(other, s.Directive) and other.name == name for other in run.program.statements):
        message = f"`{name}` has only a calibration, so what it does to the state is unknown"
        return InputError("opaque-gate", message, statement.name_span, f"define it with `gate {name} …`")
    hint = gate_hint(name, run.program.gates)
    return InputError("undefined-gate", f"there is no gate `{name}`{hint}", statement.name_span)


def _added_controls(frame: Frame, qubits: tuple[int, ...], modifiers: _Modifiers) -> tuple[tuple[int, ...], ...]:
    """The controls, and the negated ones, that a frame and a statement's modifiers add to a gate."""
    own = qubits[: len(modifiers.controls)]
    negated = tuple(qubit for qubit, value in zip(own, modifiers.controls, strict=True) if not value)
    return frame.controls + own, frame.negated + negated


def _emit(run: Execution, gate: Gate, qubits: tuple[int, ...], modifiers: _Modifiers) -> None:
    frame = run._stack[-1].frame
    if frame.modified or modifiers is not _PLAIN:
        unitary = gate.unitary.raised(modifiers.powers)
        controls, negated = _added_controls(frame, qubits, modifiers)
        gate = Gate(unitary.inverse if frame.inverted else unitary, gate.targets, controls + gate.controls, negated)
    run.apply(gate)


def _call(
    run: Execution,
    statement: s.GateCall,
    definition: s.GateDefinition,
    parameters: tuple[float, ...],
    modifiers: _Modifiers,
    rounds: list[tuple[int, ...]],
) -> None:
    cursor, added = run._stack[-1], len(modifiers.controls)
    if definition.channel:
        for qubits in rounds:
            run.apply_channel(definition.channel, qubits, statement)
        cursor.advance()
        return
    unitary = definition.unitary
    if unitary is None and _needs_matrix(run, statement, definition, modifiers.powers) and rounds:
        unitary = _matrix(run, statement, definition, parameters, rounds[0][added:], modifiers.powers)
    if unitary is not None:
        for qubits in rounds:
            _emit(run, Gate(unitary, qubits[added:]), qubits, modifiers)
        cursor.advance()
        return
    repeats = math.prod(map(int, modifiers.powers))
    run.reserve(run.costs.of_definition(definition) * len(rounds) * abs(repeats), statement)
    outer, reads = cursor.frame, run.reader.take_reads()
    inverted, modified = outer.inverted != (repeats < 0), outer.modified or bool(statement.modifiers)
    plan = []
    for qubits in rounds:
        controls, negated = _added_controls(outer, qubits, modifiers)
        frame = Frame(outer, statement, definition, outer.depth + 1, controls, negated, inverted, modified)
        plan += [_Round(frame, parameters, qubits[added:], reads)] * abs(repeats)
    cursor.plan = plan
    finish_round(run)


def _needs_matrix(run: Execution, statement: s.GateCall, definition: s.GateDefinition, powers: list[float]) -> bool:
    """Whether running a gate's body cannot give the power asked for, or would be slow."""
    if definition.body is None:
        message = f"`{definition.name}` is `opaque`, so what it does to the state is unknown"
        raise InputError("opaque-gate", message, statement.name_span, f"give it a body with `gate {definition.name} …`")
    if not powers:
        return False
    width, whole = len(definition.qubits), all(exponent == int(exponent) for exponent in powers)
    cost, repeats = run.costs.of_definition(definition), abs(math.prod(powers))
    if whole and (repeats <= 1 or width > _MATRIX_QUBITS or cost * repeats <= max(_REPEATED_OPERATIONS, 4**width)):
        return False
    is_affordable = cost * repeats <= min(_REPEATED_FOR_ASSERTIONS, run.limits.max_operations // 2)
    if is_affordable and _detour(run.frame, powers) == "high power" and run.program.assertions_under(definition):
        return False
    if width > _MATRIX_QUBITS:
        message = f"a fractional power needs the gate's matrix, which is built for at most {_MATRIX_QUBITS} qubits"
        raise InputError("unsupported", message, statement.span)
    return True


def _matrix(
    run: Execution,
    statement: s.GateCall,
    gate: s.GateDefinition,
    values: tuple[float, ...],
    qubits: Sequence[int],
    powers: list[float],
) -> Unitary:
    run.reserve(run.costs.of_definition(gate), statement)
    outer = run._stack[-1].frame
    frame = Frame(outer, statement, gate, outer.depth + 1, modified=True)
    gates = _gates_of_call(run, frame, values, qubits)
    _note_unseen(run, frame, _detour(outer, powers))
    return Unitary(operator(gates, qubits), gate.name, values)


def _bind(definition: s.GateDefinition, values: Sequence[float], qubits: Sequence[int]) -> dict[str, StoredVariable]:
    variables = {
        p.name: StoredVariable(_FLOAT, v, None, True) for p, v in zip(definition.parameters, values, strict=True)
    }
    for parameter, qubit in zip(definition.qubits, qubits, strict=True):
        variables[parameter.name] = StoredVariable(_QUBIT, Qubits((qubit,), True), None, True)
    return variables
