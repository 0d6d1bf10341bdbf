"""The interpreter for symbolic outcomes. It differs only where a statement may use a bit without learning it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from qdebug.engines.frame.state import FramedState
from qdebug.engines.pauli_images import ANGLE_ROUNDING, pauli_coefficients
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.conditions import LOGICAL
from qdebug.language.program.program import Program, all_nodes, bodies
from qdebug.language.program.values import CONSTANTS, Bits, as_integer, type_of
from qdebug.language.source.diagnostics import InputError, LimitError, QdebugError
from qdebug.runtime.backend import OutcomeNeeded, suspend
from qdebug.runtime.explorer import NEGLIGIBLE, Explorer
from qdebug.runtime.interpreter import control, gate_calls
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.symbolic.reader import BOOL, SymbolicReader, assign_symbolically
from qdebug.runtime.symbolic.state import GuardedPauli, SymbolicHistory, SymbolicState, budgeted_frame
from qdebug.runtime.symbolic.values import Affine, Records, Symbolic, base_of, either, has_bits
from qdebug.runtime.trace import Decision

# What a block may not hold if it is to run without its condition being known.
_EFFECTS = (s.Assignment, s.Reset, s.Jump, s.While, s.Assertion, s.QubitDeclaration, e.Measure)


def _branch_if(run: SymbolicExecution, statement: s.If) -> None:
    reader = run.reader
    truth: Symbolic = reader.converted(statement.condition, BOOL)
    if type(truth) is Affine and reader.is_uncertain(truth.flips[0]):
        blocks = bodies(statement)
        if _run_both(run, truth.flips[0], blocks if truth.base else blocks[::-1]):
            return
    control.take_branch(run, statement, 0 if reader.concrete(truth) else 1)


def _branch_switch(run: SymbolicExecution, statement: s.Switch) -> None:
    subject = run.reader.compute(statement.subject)
    if ways := run.reader.two_ways(subject):
        cases = [control.matching_case(run, statement, as_integer(value)) for (value,) in ways[1:]]
        if _run_both(run, ways[0], [() if case is None else statement.cases[case].body for case in cases]):
            return
    control.take_branch(run, statement, control.matching_case(run, statement, as_integer(run.reader.concrete(subject))))


def _loop_for(run: SymbolicExecution, statement: s.For) -> None:
    source, values = statement.values, None
    if not run.place.turn and statement.variable.type and type(source) is e.Reference and not run.frame.inverted:
        values = run.reader.compute(source)
        if type(values) is Affine and type(values.base) is Bits:
            values = tuple(run.reader.part(values, (k,), source.name) for k in range(values.base.width))
    control.loop_for(run, statement, values if type(values) is tuple else None)


def _apply_gate(run: SymbolicExecution, statement: s.GateCall) -> None:
    """Keeps an outcome open in corrections such as `pow(m) @ x` and `rz(pi * m)`."""
    may_read = not statement.plain and (statement.arguments or statement.modifiers)
    if may_read and (read := run.variables_read(statement)):
        ways = run.reader.two_ways(*(run.reader.compute(reference) for reference in read))
        if ways and _run_both(run, ways[0], [(statement,), (statement,)], reads_records=True):
            return
    gate_calls.apply_gate(run, statement)


def _gates_where(run: SymbolicExecution, statement: s.Statement, records: Records | None, when: int) -> list[Gate]:
    """The gates of a statement. If `records` are given, it may read their XOR, which is `when`."""
    state, frame = run.backend, run.backend.frame
    if records:
        state.frame = frame.copy()
        state.frame.fix(state.parity(records), when)
    choose, state.choose = state.choose, suspend if records else state.choose
    try:
        return [gate for gate in run.gates_here((statement,))[0] if gate.qubits]
    except OutcomeNeeded:
        if records:
            raise InputError("unsupported", "this reads more than one open parity", statement.span) from None
        raise
    finally:
        state.frame, state.choose = frame, choose


def _run_both(run: SymbolicExecution, records: Records, blocks: Sequence[s.Body], reads_records: bool = False) -> bool:
    """Runs the block for each value of an XOR under that value, if that needs no fork. Else it changes nothing.

    The blocks may apply Paulis, and change variables by constants.
    """
    assignments = [[each for each in block if type(each) is s.Assignment] for block in blocks]
    others = [(when, each) for when, block in enumerate(blocks) for each in block if type(each) is not s.Assignment]
    if run.is_gathering_gates or any(isinstance(each, s.Named) or not run.is_unitary(each) for _, each in others):
        return False
    try:
        written = _guarded_assignments(run, records, assignments, [each for _, each in others])
        if written is None:
            return False
        known = records if reads_records else None
        gates = [(when, each, gate) for when, each in others for gate in _gates_where(run, each, known, when)]
    except QdebugError:
        # The error belongs to the runs that take that block.
        return False
    if any(gate.controls or _pauli_bits(gate.unitary) is None for _, _, gate in gates):
        return False
    decision = run.record(Decision(*run.event_fields(), None))
    for when, statement, gate in gates:
        _apply_guarded(run, gate, statement, decision, records, when)
    for target, value in written:
        run.reader.store(target, value)
    run.advance()
    return True


def _guarded_assignments(
    run: SymbolicExecution, records: Records, assignments: list[list[s.Assignment]], others: list[s.Statement]
) -> list[tuple[e.Reference, Any]] | None:
    """Each target with its value after either block. None if one has no symbolic form, or if their order matters."""
    reader, statements = run.reader, [each for own in assignments for each in own]
    if not statements:
        return []
    by_target = [{each.target.span.text: each for each in own} for own in assignments]
    targets = {each.target.span.text: each.target for each in statements}
    if sum(map(len, by_target)) < len(statements):
        return None
    for statement in (*statements, *others):
        if reader.has_effects(statement):
            return None
        own = statement.target.span.text if type(statement) is s.Assignment else None
        written = {place for text, each in targets.items() if text != own for place in _storage(reader, each)}
        named = (node for node in all_nodes(statement) if type(node) is e.Reference)
        if written and any(not written.isdisjoint(_storage(reader, each)) for each in named):
            return None
    found = []
    for text, target in targets.items():
        old = reader.compute(target)
        if not has_bits(base_of(old)):
            return None
        declared = reader.variable(target).type
        kind = (declared.element or declared) if type(base_of(old)) is int else type_of(base_of(old))
        if_zero, if_one = (reader.cast(reader.assigned_value(b[text]), kind) if text in b else old for b in by_target)
        if (value := either(records, if_zero, if_one)) is None:
            return None
        found.append((target, value))
    return found


def _storage(reader: SymbolicReader, reference: e.Reference) -> Sequence[Hashable]:
    """What a name refers to, so that two which may overlap share an item."""
    variable = reader.find(reference)
    if variable is None:
        return ()
    if variable.type.kind == "bit":
        return reader.bit_places(reference)[0]
    return [variable.origin[:2] if variable.origin else (reader.locate(reference.name), reference.name)]


def _apply_guarded(
    run: SymbolicExecution, gate: Gate, statement: s.Statement, decision: Decision, records: Records, when: int
) -> None:
    number, previous, _, frame, _, _ = run.event_fields()
    qubits, (x, z) = gate.targets, _pauli_bits(gate.unitary) or (0, 0)
    parents = run.backend.last_operations(qubits)
    fields = number, previous, statement, frame, decision, (), qubits, parents, -1
    run.record(GuardedPauli(*fields, (0.5, 0.5), ((), (gate,)), x=x, z=z, records=records, when=when))


@lru_cache(maxsize=256)
def _pauli_bits(unitary: Unitary) -> tuple[int, int] | None:
    """Whether it has X and whether it has Z, if it is one Pauli or the identity up to a phase."""
    if len(unitary.matrix) != 2:
        return None
    terms = np.argwhere(np.abs(pauli_coefficients(unitary.matrix)) > ANGLE_ROUNDING).tolist()
    return (terms[0][0], terms[0][1]) if len(terms) == 1 else None


class SymbolicExecution(Execution):
    """One path stands for all outcomes. It forks only on a parity that does more than choose Paulis or flip bits."""

    reader: SymbolicReader
    backend: SymbolicState
    handlers: ClassVar = {
        **Execution.handlers,
        s.Assignment: assign_symbolically,
        s.If: _branch_if,
        s.Switch: _branch_switch,
        s.For: _loop_for,
        s.GateCall: _apply_gate,
    }

    def __init__(self, program: Program, options: Options, frame: FramedState) -> None:
        super().__init__(program, options, SymbolicState(options, frame))
        self.reader = SymbolicReader(self)
        self._is_unitary: dict[s.Statement, bool] = {}
        self._variables_read: dict[s.GateCall, list[e.Reference]] = {}

    @property
    def history(self) -> SymbolicHistory:
        return self.backend.history(self.qubits)

    def variables_read(self, call: s.GateCall) -> list[e.Reference]:
        """The variables that a call's parameters and modifiers read. Empty if reading them early is not safe."""
        if call not in self._variables_read:
            parts = (*call.arguments, *call.modifiers)
            nodes = [node for part in parts for node in all_nodes(part)]
            read = [node for node in nodes if type(node) is e.Reference and node.name not in CONSTANTS]
            # Under `&&` or `||` a name may be one that must not be read.
            has_logic = any(type(n) is e.Binary and n.operator in LOGICAL for n in nodes)
            self._variables_read[call] = [] if has_logic or any(map(self.reader.has_effects, parts)) else read
        return self._variables_read[call]

    def is_unitary(self, statement: s.Statement) -> bool:
        """Whether it, and all that it calls, only applies gates."""
        if statement not in self._is_unitary:
            # A definition that calls itself counts as not unitary.
            self._is_unitary[statement] = False
            effects = _EFFECTS if isinstance(statement, s.Subroutine) else (*_EFFECTS, s.Return)
            callees = self.program.direct_callees(statement)
            has_effect = any(isinstance(node, effects) for node in all_nodes(statement))
            self._is_unitary[statement] = not has_effect and all(map(self.is_unitary, callees))
        return self._is_unitary[statement]


def is_doubtful(error: QdebugError) -> bool:
    """Whether ordinary paths might not meet an error. A type mismatch may be a value with no symbolic form."""
    return isinstance(error, LimitError) or error.diagnostics[0].code == "type-mismatch"


def errors_under_symbols(program: Program, options: Options) -> list[QdebugError] | None:
    """Follows every fork to the end. None if that does not settle it."""
    explorer = Explorer(program, options, SymbolicExecution(program, options, budgeted_frame(options, is_quick=False)))
    explorer.stops_at_error = explorer.stops_at_sampling = True
    explorer.explore()
    if explorer.errors:
        return None if any(map(is_doubtful, explorer.errors)) else explorer.errors
    return [] if explorer.covered >= 1 - NEGLIGIBLE else None
