"""The interpreter: one path through a program, a statement at a time, with no Python stack between steps."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from qdebug.language.gates.gate import Gate
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.evaluation import FAILURES, placed
from qdebug.language.program.program import Program
from qdebug.language.program.values import Qubits, Type, Value, type_of
from qdebug.language.source.diagnostics import Diagnostic, InputError
from qdebug.language.source.prose import counted
from qdebug.language.source.text import Span
from qdebug.runtime.backend import Backend, Simulator, likeliest
from qdebug.runtime.history import History
from qdebug.runtime.interpreter import control, gate_calls, storing
from qdebug.runtime.interpreter.costs import Costs
from qdebug.runtime.interpreter.reading import CallNeeded, Reader
from qdebug.runtime.interpreter.stack import ActiveCall, BlockCursor, BlockPosition, StoredVariable, stack_key
from qdebug.runtime.options import Options
from qdebug.runtime.registers import QubitTable
from qdebug.runtime.state.lazy import QuantumState
from qdebug.runtime.trace import CallEvent, Collapse, Event, Frame, GateEvent, Unseen

if TYPE_CHECKING:
    from qdebug.language.gates.channel import Channel

# A place in an execution that does not depend on the path taken to it. Later places compare greater.
Time = tuple[int, ...]
_AnyEvent = TypeVar("_AnyEvent", bound=Event)
_STEPS_BETWEEN_SIGNS_OF_LIFE = 1024
_LONGEST_STRIDE = 16_384


class Execution:
    """One path through a program. `statement` is next, and `step` runs it, or enters its block or its call.

    An assertion does nothing here: whoever drives the execution judges it while it is next. A step that raises
    `OutcomeNeeded` has changed nothing that matters, and can be repeated once `backend.decide` has the outcome. All
    copies share `warnings` and `folded`, the statements that ran only to give their gates to a power or inverse. They
    share `unseen` too, which has the assertions among those.

    The stack is private to this package. A feature that needs something from it gets a named query here.
    To give statements or expressions another meaning, a subclass replaces some `handlers`, or the `reader`.
    """

    handlers: ClassVar[Mapping[type, Callable[[Any, Any], None]]] = {
        s.GateCall: gate_calls.apply_gate,
        s.QubitDeclaration: storing.declare_qubits,
        s.Declaration: storing.declare,
        s.Alias: storing.declare_alias,
        s.Assignment: storing.assign,
        s.ExpressionStatement: storing.evaluate_and_drop,
        s.Given: storing.give,
        s.Reset: storing.reset,
        s.Idle: storing.idle,
        s.Directive: storing.directive,
        s.Block: control.enter_block,
        s.If: control.branch_if,
        s.Switch: control.branch_switch,
        s.For: control.loop_for,
        s.While: control.loop_while,
        s.Jump: control.jump,
        s.Return: control.give_back,
    }

    def __init__(self, program: Program, options: Options | None = None, backend: Backend | None = None) -> None:
        self.program, self.options = program, options or Options()
        self.limits = self.options.limits
        self.backend = backend or QuantumState(self.options)
        self.qubits = QubitTable()
        self._stack = [BlockCursor(program.statements, Frame())]
        self.steps = self.operations = 0
        self.has_measured = False
        # Measurements and resets of qubits that something had acted on.
        self.collapses = 0
        self.costs = Costs(program)
        self.warnings: dict[tuple[str, Span], Diagnostic] = {}
        self.reversible: dict[s.GateDefinition, bool] = {}
        self.folded: set[s.Statement] = set()
        self.unseen: dict[s.Assertion, Unseen] = {}
        self.reader = Reader(self)
        # A step leaves finished blocks until this many are left.
        self._floor = 1
        self._diverted: list[GateEvent] | None = None
        for name in (f"${number}" for number in program.physical_qubits):
            self._stack[0].variables[name] = StoredVariable(
                Type("qubit"), self.qubits.add(name, None, None), None, True
            )

    def copy(self) -> Self:
        """An independent execution at the same point: a checkpoint, or another path."""
        twin = copy.copy(self)
        twin.backend, twin.qubits, twin.reader = self.backend.copy(), self.qubits.copy(), type(self.reader)(twin)
        twin._stack = [cursor.copy() for cursor in self._stack]
        return twin

    # What follows only looks.

    @property
    def statement(self) -> s.Statement | None:
        """The statement that runs next; None at the end of the program."""
        cursor = self._stack[-1]
        return cursor.body[cursor.index] if cursor.index < len(cursor.body) else None

    @property
    def frame(self) -> Frame:
        return self._stack[-1].frame

    @property
    def time(self) -> Time:
        return tuple(n for c in self._stack for n in (c.branch, c.index, c.turn, len(c.results or ())))

    @property
    def time_in_any_turn(self) -> Time:
        """As `time`, but the same on every turn of a `while` loop."""
        time = list(self.time)
        for depth, cursor in enumerate(self._stack):
            if cursor.is_at_while:
                time[4 * depth + 2] = 0
        return tuple(time)

    @property
    def is_in_while(self) -> bool:
        return any(cursor.is_at_while for cursor in self._stack)

    @property
    def state(self) -> Simulator:
        """The backend of an execution that simulates."""
        assert isinstance(self.backend, Simulator)
        return self.backend

    @property
    def last_event(self) -> Event | None:
        return self.backend.last_event

    @property
    def event_count(self) -> int:
        last = self.backend.last_event
        return 0 if last is None else last.number + 1

    @property
    def top_index(self) -> int:
        """The index of the top-level statement that is next or under way."""
        return self._stack[0].index

    @property
    def depth(self) -> int:
        """How many blocks are under way round the next statement: 0 at the top level."""
        return len(self._stack) - 1

    @property
    def enclosing(self) -> list[s.Statement]:
        """The statements whose blocks or calls are under way, the outermost first."""
        return [cursor.statement for cursor in self._stack[:-1]]

    @property
    def place(self) -> BlockPosition:
        cursor = self._stack[-1]
        return BlockPosition(cursor.body, cursor.index, cursor.turn, cursor.results is not None)

    @property
    def is_finished(self) -> bool:
        return len(self._stack) == 1 and self.statement is None

    @property
    def guard(self) -> Event | None:
        """The condition, loop turn or call that lets the next statement run."""
        return self._stack[-1].guard

    @property
    def global_variables(self) -> Mapping[str, StoredVariable]:
        return self._stack[0].variables

    @property
    def top_loop(self) -> tuple[s.For, range, int] | None:
        """The top-level loop over a range that is under way, if any, with its values and how many turns have begun."""
        top = self._stack[0]
        if isinstance(top.plan, range) and isinstance(top.statement, s.For):
            return top.statement, top.plan, top.turn
        return None

    def is_inside(self, call: CallEvent) -> bool:
        """Whether this call is still under way."""
        return any(cursor.guard is call for cursor in self._stack)

    def classical_key(
        self, outcome_key: Callable[[Collapse], Hashable], is_dead: Callable[[str, int | None], bool]
    ) -> Hashable:
        """Equal for two executions at one time only if their variables and their progress are, as in `stack_key`."""
        return stack_key(self._stack, outcome_key, is_dead)

    def has_returned(self, call: e.Call) -> bool:
        """Whether a call in the next statement is done, so that the statement is being taken up again."""
        return call in (self._stack[-1].results or ())

    def frame_variables(self) -> dict[str, StoredVariable]:
        """What the innermost call has declared, its parameters first. Outside any call, that includes the globals."""
        return self.calls()[0].variables

    def visible_variables(self) -> dict[str, StoredVariable]:
        """The variables that the next statement can name."""
        return self._stack[0].variables | self.frame_variables()

    def calls(self) -> list[ActiveCall]:
        """The calls under way, the innermost first and the program itself last."""
        starts = [0, *(depth for depth, cursor in enumerate(self._stack) if cursor.opens_frame)]
        ends = [*starts[1:], len(self._stack)]
        return [ActiveCall(self._stack[start:end], end - 1) for start, end in zip(starts, ends, strict=True)][::-1]

    def seen_from(self, depth: int) -> Self:
        """The execution as the block at `depth` sees it. It shares the state and the variables, so only ask it."""
        view = copy.copy(self)
        view._stack, view.warnings = self._stack[: depth + 1], {}
        view.reader = Reader(view)
        return view

    def with_backend(self, backend: Backend) -> Self:
        """The execution with another state, to ask that alone: the variables are shared, and move on."""
        view = copy.copy(self)
        view.backend = backend
        return view

    @property
    def history(self) -> History:
        return History(self.backend.last_event, self.backend.outcomes, len(self.backend.outcomes), self.qubits)

    @property
    def global_reader(self) -> Reader:
        return Reader(self, depth=0)

    @property
    def quiet_reader(self) -> Reader:
        return self.reader.quiet()

    # What follows runs statements.

    def step(self) -> None:
        self._step(self._floor)

    def stride(self) -> None:
        """As `step`, but a stretch of plain gate calls may run at once. For a caller that need not see each of them."""
        statement = self._stack[0].statement if len(self._stack) == 1 else None
        if type(statement) is s.GateCall and statement.plain and statement.name not in self.program.gates:
            self.reader.reads = []
            if steps := gate_calls.apply_plain_gates(self, _LONGEST_STRIDE):
                self.steps += steps
                self.options.context.advance(0)
                return
        self._step(self._floor)

    def step_in_block(self) -> None:
        """As `step`, but the end of each block is a stop too, where `statement` is None. Go on until `is_finished`."""
        if self.statement is None:
            control.leave_block(self)
        else:
            self._step(floor=sys.maxsize)

    def leave_finished_blocks(self) -> None:
        while len(self._stack) > self._floor and self.statement is None:
            control.leave_block(self)

    def skip(self) -> None:
        """Passes over the next statement."""
        self._stack[-1].advance()
        self.leave_finished_blocks()

    def replace_next(self, *statements: s.Statement) -> None:
        """Runs these in place of the next statement, this time only."""
        cursor = self._stack[-1]
        cursor.body = (*cursor.body[: cursor.index], *statements, *cursor.body[cursor.index + 1 :])

    @contextmanager
    def aside(self, body: s.Body, frame: Frame | None = None) -> Iterator[None]:
        """Makes a block of other statements next. Step until `statement` is None; the program then is where it was."""
        floor, depth = self._floor, len(self._stack)
        self._stack.append(BlockCursor(body, frame or self.frame))
        self._floor = depth + 1
        try:
            yield
        finally:
            del self._stack[depth:]
            self._floor = floor

    def run_aside(self, body: s.Body, depth: int) -> None:
        """Runs other statements in the scope of the block at `depth`. The backend's chooser must not suspend them."""
        inner, top = self._stack[depth + 1 :], self.top_index
        del self._stack[depth + 1 :]
        with self.aside(body, Frame()):
            while self.statement is not None:
                self.step()
        if self.top_index != top:
            raise InputError("unsupported", "this would end the program", body[0].span)
        self._stack += inner

    def gates_here(
        self, body: s.Body, constants: Mapping[str, Value] | None = None, frame: Frame | None = None
    ) -> tuple[list[Gate], range]:
        """The gates of unitary statements, without applying them, and the numbers of the qubits that they declare.

        They run in the current scope and, unless one is given, in the current frame.
        """
        frame = frame or self.frame
        variables = {
            name: StoredVariable(type_of(value), value, None, True) for name, value in (constants or {}).items()
        }
        return self._gates_of(BlockCursor(gate_calls.undone(body) if frame.inverted else body, frame, None, variables))

    def preparation_here(self, body: s.Body, targets: Sequence[int], span: Span) -> list[Gate]:
        """The gates of an assertion's expected circuit, with each target numbered by its position.

        Qubits that the circuit declares stand for the targets. The modifiers of the current frame do not apply.
        """
        gates, declared = self.gates_here(body, frame=replace(self.frame, controls=(), negated=(), inverted=False))
        if declared and len(declared) != len(targets):
            message = f"the assertion is on {counted(len(targets), 'qubit')}: its circuit declares {len(declared)}"
            raise InputError("state-size", message, span)
        places = {qubit: place for place, qubit in enumerate(declared or targets)}
        for qubit in (qubit for gate in gates for qubit in gate.qubits if qubit not in places):
            allowed = "the qubits that it declares" if declared else "the assertion's targets"
            message = f"this circuit acts on {self.qubits.name(qubit)}, but may act only on {allowed}"
            raise InputError("state-size", message, span)
        return [gate.on(places) for gate in gates if gate.qubits]

    def events_here(self, body: s.Body, qubits: QubitTable) -> tuple[list[GateEvent], QubitTable]:
        """As `gates_here`, with the statement of each gate, and with the qubits that the statements add to `qubits`.

        The modifiers of the current frame do not apply, and the program's variables stay as they are.
        """
        stack, self._stack = self._stack, [cursor.copy() for cursor in self._stack]
        try:
            return self._events_of(BlockCursor(body, Frame(depth=self.frame.depth)), qubits)
        finally:
            self._stack = stack

    def finish_on_likeliest_path(self) -> Self:
        """Runs to the end, taking the likeliest value of each outcome that is needed."""
        self.backend.choose = likeliest
        while self.statement is not None:
            self.step()
        return self

    def _step(self, floor: int) -> None:
        stack = self._stack
        statement = stack[-1].statement
        self.reader.reads, self.reader.operands = [], {}
        if self._diverted is not None:
            self.folded.add(statement)
        try:
            try:
                self.handlers.get(type(statement), _skip)(self, statement)
            except CallNeeded as needed:
                self._call(needed.node)
            while len(stack) > floor and stack[-1].index >= len(stack[-1].body):
                control.leave_block(self)
        except FAILURES as error:
            raise placed(error, statement.span) from None
        self.steps += 1
        if self.operations > self.limits.max_operations:
            self.reserve(0, statement)
        if self.steps % _STEPS_BETWEEN_SIGNS_OF_LIFE == 0:
            self.options.context.advance(0)

    def _call(self, node: e.Call) -> None:
        """Enters the call, or first the innermost one that its arguments need."""
        caller = self._stack[-1]
        while True:
            try:
                control.call_subroutine(self, node)
                caller.results = {**self.reader.operands, **(caller.results or {})}
                return
            except CallNeeded as inner:
                node = inner.node

    def _gates_of(self, block: BlockCursor) -> tuple[list[Gate], range]:
        events, qubits = self._events_of(block, self.qubits)
        return [event.gate for event in events], range(len(self.qubits), len(qubits))

    def _events_of(self, block: BlockCursor, qubits: QubitTable) -> tuple[list[GateEvent], QubitTable]:
        """Runs a block with its gates diverted from the backend."""
        saved = self._diverted, self.qubits, self.reader.reads, self.steps
        depth = len(self._stack)
        self._require_depth(block.frame, self._stack[-1].statement if self.statement else None)
        events: list[GateEvent] = []
        self._diverted, self.qubits = events, qubits.copy()
        self._stack.append(block)
        try:
            while len(self._stack) > depth and self.statement is not None:
                self._step(floor=depth + 1)
            return events, self.qubits
        finally:
            del self._stack[depth:]
            self._diverted, self.qubits, self.reader.reads, self.steps = saved

    # What follows is for handlers, which run statements.

    @property
    def is_gathering_gates(self) -> bool:
        """Whether gates are only collected, as for an inverse or an expected state, and do not reach the backend."""
        return self._diverted is not None

    def advance(self) -> None:
        """Ends the statement that is under way."""
        self._stack[-1].advance()

    def events_once(self, node: e.Expression, make: Callable[[], Iterable[Event]]) -> tuple[Event, ...]:
        """The events that `make` records for a node of this statement. They are kept, as it may run again."""
        cursor = self._stack[-1]
        if node not in (cursor.results or ()):
            cursor.remember(node, None, tuple(make()))
        assert cursor.results
        return cursor.results[node][1]

    def qubit_numbers(self, operand: e.Reference) -> Sequence[int]:
        qubit = self.plain_qubit(operand)
        return self.reader.qubits(operand).indices if qubit is None else (qubit,)

    def plain_qubit(self, operand: e.Reference) -> int | None:
        """The qubit of an operand like `q[3]` or a gate's own qubit, which need no evaluation. None for all others."""
        variable = None
        for cursor in reversed(self._stack):
            variable = cursor.variables.get(operand.name)
            if variable is not None or cursor.opens_frame:
                break
        if variable is not None and variable.writer is None and type(value := variable.value) is Qubits:
            if not operand.subscripts:
                return value.indices[0] if len(value.indices) == 1 else None
            if (index := operand.plain_index) is not None and index < len(value.indices):
                return value.indices[index]
        return None

    def define(self, name: str, variable: StoredVariable) -> None:
        """Adds a variable to the current block, and ends its declaration."""
        self._stack[-1].variables[name] = variable
        self._stack[-1].advance()

    def event_fields(self) -> tuple[int, Event | None, s.Statement, Frame, Event | None, tuple[Event, ...]]:
        """The first fields of an event that happens now, in the order that `Event` has them."""
        cursor, last, reads = self._stack[-1], self.backend.last_event, self.reader.reads
        statement = cursor.body[cursor.index if cursor.index < len(cursor.body) else -1]
        return 0 if last is None else last.number + 1, last, statement, cursor.frame, cursor.guard, tuple(reads)

    def record(self, event: _AnyEvent) -> _AnyEvent:
        self.operations += 1
        if self._diverted is None:
            self.backend.push(event)
        return event

    def note(self) -> Event:
        """Records a classical write."""
        return self.record(Event(*self.event_fields()))

    def apply(self, gate: Gate) -> None:
        qubits = gate.controls + gate.targets
        event = self.record(GateEvent(*self.event_fields(), qubits, self.backend.last_operations(qubits), gate))
        if self._diverted is not None:
            self._diverted.append(event)

    def apply_channel(self, channel: Channel, qubits: tuple[int, ...], call: s.GateCall) -> None:
        """Passing over it would give answers about another program."""
        hint = "`check`, `run`, `test` and `debug` simulate noise; use the circuit without it for anything else"
        raise InputError("noisy-circuit", f"`{call.name}` is noise, but this needs an ideal circuit", call.span, hint)

    def collapse(self, qubit: int, is_reset: bool = False, bit: tuple[str, int | None] | None = None) -> Collapse:
        if self._diverted is not None or self.frame.modified:
            raise InputError("not-unitary", "only gates can run here", self._stack[-1].statement.span)
        parents = self.backend.last_operations((qubit,))
        event = Collapse(*self.event_fields(), (qubit,), parents, self.backend.choice_count, is_reset, bit)
        self.has_measured |= not is_reset
        self.collapses += len(parents)
        return self.record(event)

    def as_if_measured(self, qubit: int) -> Collapse:
        """A collapse for reading a qubit that the program leaves unmeasured. No noise comes with it."""
        parents = self.backend.last_operations((qubit,))
        return self.record(Collapse(*self.event_fields(), (qubit,), parents, self.backend.choice_count, False))

    def enter_call(
        self, frame: Frame, body: s.Body, variables: dict[str, StoredVariable], call: e.Call | None = None
    ) -> CallEvent:
        self._require_depth(frame, frame.site)
        entry = self.record(CallEvent(*self.event_fields(), frame))
        self._stack.append(BlockCursor(body, frame, entry, variables, opens_frame=True, call=call))
        return entry

    def reserve(self, operations: int, place: e.Node) -> None:
        """Refuses work that would pass the limit, before it is done."""
        total = self.operations + operations
        if total > self.limits.max_operations:
            count = f"{total:,}" if total < 10**15 else f"2^{total.bit_length() - 1}"
            raise self.limits.exceeded("max_operations", f"this runs {count} operations or more", place.span)

    def require_distinct(self, qubits: Sequence[int], place: e.Node) -> None:
        if len(set(qubits)) != len(qubits):
            ordered = sorted(qubits)
            repeated = next(qubit for k, qubit in enumerate(ordered) if ordered[k + 1] == qubit)
            raise InputError("repeated-operand", f"{self.qubits.name(repeated)} is used twice here", place.span)

    def warn(self, code: str, message: str, span: Span, help: str | None = None) -> None:
        self.warnings.setdefault((code, span), Diagnostic(code, message, span, "warning", help))

    def _require_depth(self, frame: Frame, site: s.Statement | None) -> None:
        if frame.depth > self.limits.max_nesting:
            raise self.limits.exceeded("max_nesting", "calls are nested too deeply", site.span if site else None)


def _skip(run: Execution, _: s.Statement) -> None:
    run.advance()
