"""From a `Program` to a `Circuit`: loops are unrolled, and only what depends on a measurement stays a branch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from qdebug.execution import control
from qdebug.execution.interpreter import Execution
from qdebug.execution.options import Options
from qdebug.execution.reading import CallNeeded
from qdebug.execution.stack import Cursor
from qdebug.execution.trace import Collapse, Entry, Event, GateEvent, events_until
from qdebug.platforms.writing import circuit as c
from qdebug.platforms.writing.angles import Angle
from qdebug.platforms.writing.definitions import Definitions, formula, mentions
from qdebug.platforms.writing.names import comment_text
from qdebug.platforms.writing.unknowns import Measured, PartialReader, Unsimulated
from qdebug.program import expressions as e
from qdebug.program import statements as s
from qdebug.program.conversion import bit_pattern
from qdebug.program.program import Program, all_nodes
from qdebug.program.values import CONSTANTS, Type
from qdebug.source.diagnostics import InputError

_MOST_NESTED_BRANCHES = 60


def lower(program: Program, options: Options) -> c.Circuit:
    """Nothing is simulated. A `float` input with no value stays a symbol. Raises `InputError` and `LimitError`."""
    return _Lowering(program, options).circuit()


class _Lowering:
    def __init__(self, program: Program, options: Options) -> None:
        inputs = (each for each in program.statements if isinstance(each, s.Declaration) and each.qualifier == "input")
        self.unbound = [each.name for each in inputs if each.type.kind == "float" and each.name not in options.inputs]
        self.run = Execution(program, replace(options, inputs={**dict.fromkeys(self.unbound, 1.0), **options.inputs}))
        self.run.state = Unsimulated(options)
        self.run.reader = self.reader = PartialReader(self.run)
        self.definitions = Definitions(self.run)
        self.out: list[c.Instruction] = []
        # The depth of each block under way that may or may not run.
        self.guarded: list[int] = []

    def circuit(self) -> c.Circuit:
        while self.run.statement is not None:
            self._statement(self.run.statement)
        return c.Circuit(self.run.qubits.registers, *self._without_constants(), self.unbound)

    def _without_constants(self) -> tuple[list[c.Instruction], list[c.BitRegister]]:
        """Bit variables that only ever held known values have done their work."""
        needed = {bit.register for bit in self.reader.unknown}
        for each in c.all_instructions(self.out):
            if isinstance(each, c.Measure) and each.bit:
                needed.add(each.bit.register)
        constants = {each.bit.register for each in self.out if isinstance(each, c.Store)} - needed
        declared = [self.reader.registers.get(variable) for variable in self.run.stack[0].variables.values()]
        registers = [each for each in declared if each and each not in constants]
        registers += [each for each in self.reader.registers.values() if each in needed and each not in registers]
        return [
            each for each in self.out if not (isinstance(each, c.Store) and each.bit.register in constants)
        ], registers

    def _statement(self, statement: s.Statement) -> None:
        try:
            try:
                _HANDLERS.get(type(statement), _Lowering._step)(self, statement)
            except CallNeeded:
                self.run.step()
        except Measured:
            problem = "a value that is computed from a measurement; only conditions can read measured bits"
            raise InputError("untranslatable", f"cannot translate {problem}", statement.span) from None
        except c.Inexpressible as error:
            raise InputError("untranslatable", f"cannot translate {error}", statement.span) from None

    def _step(self, statement: s.Statement, bits: Sequence[c.Bit] = ()) -> None:
        stored = iter(bits)
        for event in self._events_of(self.run.step):
            if isinstance(event, Collapse):
                self._collapse(event, next(stored, None))

    def _events_of(self, action: Callable[[], None]) -> list[Event]:
        last = self.run.state.last_event
        action()
        return events_until(self.run.state.last_event, last.number if last else -1)

    def _collapse(self, event: Collapse, bit: c.Bit | None) -> None:
        qubit, span = event.qubits[0], event.statement.span
        self.out.append(c.Reset(qubit, span=span) if event.is_reset else c.Measure(qubit, bit, span=span))
        self.reader.unknown.update([bit] if bit else [])

    def _gate(self, call: s.GateCall) -> None:
        run, reader, cursor = self.run, self.reader, self.run.stack[-1]
        depth, index, unbound = len(run.stack), cursor.index, reader.unbound
        symbols = [name for name in self.unbound if reader.locate(name) == 0]
        angles: tuple[Angle, ...] | None = None
        if symbols and any(mentions(argument, symbols) for argument in call.arguments):
            angles = tuple(formula(argument, symbols, reader) for argument in call.arguments)
            for node in (*call.operands, *call.modifiers):
                for reference in (each for each in all_nodes(node) if isinstance(each, e.Reference)):
                    reader.read(reference)
            reader.unbound = set()
        events = self._events_of(run.step)
        reader.unbound, rounds = unbound, cursor.plan
        definition = run.program.gates.get(call.name)
        while rounds and len(run.stack) > depth and run.stack[depth - 1] is cursor and cursor.index == index:
            events += self._events_of(run.step)
        gates = self._calls(call, definition, events, rounds) if definition and rounds else _gates(events, call)
        if angles is not None:
            if any(len(gate.parameters) != len(angles) for gate in gates) or (
                definition and not self.definitions.of(definition)
            ):
                raise c.Inexpressible(f"this call of `{call.name}` without values; give them with --input")
            gates = [replace(gate, parameters=angles, expansion=None) for gate in gates]
        self.out += gates

    def _calls(
        self, call: s.GateCall, gate: s.GateDefinition, events: list[Event], rounds: Sequence[Any]
    ) -> list[c.Apply]:
        definition = self.definitions.of(gate)
        if definition is None:
            return _gates(events, call)
        expansions: list[list[GateEvent]] = []
        for event in events:
            if isinstance(event, Entry) and event.statement is call:
                expansions.append([])
            elif isinstance(event, GateEvent):
                expansions[-1].append(event)
        return [
            c.Apply(
                definition,
                each.qubits,
                each.parameters,
                each.frame.controls,
                each.frame.negated,
                (-1,) * each.frame.inverted,
                tuple(event.gate for event in expansion),
                call.span,
            )
            for each, expansion in zip(rounds, expansions, strict=True)
        ]

    def _declaration(self, statement: s.Declaration) -> None:
        cursor, depth = self.run.stack[-1], len(self.run.stack) - 1
        if statement.type.kind != "bit":
            self.run.step()
            if depth == 0 and statement.name in self.unbound:
                self.reader.unbound.add(cursor.variables[statement.name])
            return
        # A block's last statement would end the block, and take the new variable with it.
        body, cursor.body = cursor.body, (*cursor.body, statement)
        events = self._events_of(self.run.step)
        cursor.body = body
        if statement.name in cursor.variables:
            target = e.Reference(statement.name_span, statement.name)
            collapses = [event for event in events if isinstance(event, Collapse)]
            for place, bit in enumerate(self.reader.bits_of(target)):
                if collapses:
                    self._collapse(collapses[place], bit)
                elif (value := self.reader._read_bit((depth, statement.name, place))) or self.guarded:
                    self.out.append(c.Store(bit, value, span=statement.span))
                    self.reader.unknown.update([bit] if self.guarded else [])
            self._leave_finished_blocks()

    def _leave_finished_blocks(self) -> None:
        while len(self.run.stack) > 1 and self.run.statement is None:
            control.leave_block(self.run)

    def _assignment(self, statement: s.Assignment) -> None:
        reader, target = self.reader, statement.target
        if not reader.is_bits(target):
            if self.guarded and (reader.locate(target.name) or 0) < self.guarded[-1]:
                raise c.Inexpressible(f"a change to `{target.name}` that depends on a measurement")
            self.run.step()
            return
        bits = reader.bits_of(target)
        if isinstance(statement.value, e.Measure) and statement.operator is None:
            self._step(statement, bits)
            return
        value = statement.value
        if statement.operator is not None:
            value = e.Binary(statement.span, statement.operator, target, value)
        kind = Type("bit", len(bits))
        results = [
            reader.where(lambda k=k: bool(bit_pattern(reader.converted(value, kind))[0] >> k & 1))  # type: ignore[misc]
            for k in range(len(bits))
        ]
        if all(result.constant is not None for result in results):
            self.run.step()
        else:
            self._skip()
        for k, (bit, result) in enumerate(zip(bits, results, strict=True)):
            if not set(bits[:k]).isdisjoint(result.bits):
                raise c.Inexpressible("an assignment that shuffles the measured bits of one register")
            self._store(bit, result, statement)

    def _store(self, bit: c.Bit, result: c.Condition, statement: s.Statement) -> None:
        zero, one = (c.Store(bit, value, span=statement.span) for value in (0, 1))
        if result.constant is None:
            self.out.append(c.Branch(result, [one], [zero], span=statement.span))
        else:
            self.out.append(one if result.constant else zero)
        if result.constant is None or self.guarded:
            self.reader.unknown.add(bit)
        else:
            self.reader.unknown.discard(bit)

    def _skip(self) -> None:
        self.run.stack[-1].advance()
        self._leave_finished_blocks()

    def _guarded(self, body: s.Body) -> list[c.Instruction]:
        if len(self.guarded) >= _MOST_NESTED_BRANCHES:
            raise c.Inexpressible(f"more than {_MOST_NESTED_BRANCHES} nested conditions on measured bits")
        stack, outer, self.out = self.run.stack, self.out, []
        # The extra statement keeps the block on the stack until it is taken off here.
        cursor = Cursor((*body, s.Block(stack[-1].statement.span, ())), stack[-1].frame)
        self.guarded.append(len(stack))
        stack.append(cursor)
        while cursor.index < len(body):
            self._statement(stack[-1].statement)
        stack.pop()
        self.guarded.pop()
        found, self.out = self.out, outer
        return found

    def _if(self, statement: s.If) -> None:
        condition = self.reader.condition_of(statement.condition)
        if condition.constant is None:
            body, otherwise = self._guarded(statement.body), self._guarded(statement.otherwise)
            self.out.append(c.Branch(condition, body, otherwise, span=statement.span))
            self._skip()
        else:
            self._step_whatever_was_measured()

    def _step_whatever_was_measured(self) -> None:
        """For a condition that may read measured bits, but comes out the same for all their values."""
        self.reader.assumed = dict.fromkeys(self.reader.unknown, 0)
        self.run.step()
        self.reader.assumed = {}

    def _switch(self, statement: s.Switch) -> None:
        reader = self.reader
        cases = [(case, [reader.integer(each) for each in case.values]) for case in statement.cases if case.values]
        conditions = [reader.where(partial(self._is_among, statement.subject, values)) for _, values in cases]
        if all(condition.constant is not None for condition in conditions):
            self._step_whatever_was_measured()
            return
        chain = self._guarded(next((case.body for case in statement.cases if case.values is None), ()))
        for (case, _), condition in reversed(list(zip(cases, conditions, strict=True))):
            if condition.constant is not False:
                body = self._guarded(case.body)
                chain = body if condition.constant else [c.Branch(condition, body, chain, span=statement.span)]
        self.out += chain
        self._skip()

    def _is_among(self, subject: e.Expression, values: list[int]) -> bool:
        return self.reader.integer(subject) in values

    def _while(self, statement: s.While) -> None:
        if self.reader.condition_of(statement.condition).constant is not None:
            self._step_whatever_was_measured()
            return
        # A bit that one turn writes is unknown in the next, so lower the body until no more bits become so.
        before = None
        while before != (before := self._unknown_outside()):
            body = self._guarded(statement.body)
        self.out.append(c.Loop(self.reader.condition_of(statement.condition), body, span=statement.span))
        self._skip()

    def _unknown_outside(self) -> set[c.Bit]:
        live = {self.reader.registers.get(each) for cursor in self.run.stack for each in cursor.variables.values()}
        return {bit for bit in self.reader.unknown if bit.register in live}

    def _jump(self, statement: s.Jump | s.Return) -> None:
        word = statement.kind if isinstance(statement, s.Jump) else "return"
        inside = self.run.stack[self.guarded[-1] :] if self.guarded else None
        if inside is not None:
            in_loop = any(isinstance(cursor.statement, (s.For, s.While)) for cursor in inside)
            if word == "end" or not (any(cursor.call for cursor in inside) if word == "return" else in_loop):
                raise c.Inexpressible(f"a `{word}` that depends on a measurement")
        self.run.step()

    def _qubits(self, statement: s.QubitDeclaration) -> None:
        if self.guarded:
            raise c.Inexpressible("qubits that are declared only for some outcomes of a measurement")
        self.run.step()

    def _idle(self, statement: s.Idle) -> None:
        if statement.kind == "barrier":
            qubits = [qubit for operand in statement.operands for qubit in self.run.qubit_numbers(operand)]
            everywhere = range(len(self.run.qubits))
            self.out.append(c.Barrier(tuple(dict.fromkeys(qubits or everywhere)), span=statement.span))
        self.run.step()

    def _assertion(self, statement: s.Assertion) -> None:
        names = {each.name for each in all_nodes(statement) if isinstance(each, e.Reference)} - CONSTANTS.keys()
        text = statement.span.text
        plain = text.startswith("assert-") and "//" not in text and not isinstance(statement.expected, s.Preparation)
        if text.startswith("assert-"):
            stands_alone = plain and len(self.run.stack) == 1
            self.out.append(c.Claim(comment_text(text), tuple(names), stands_alone, span=statement.span))
        self.run.step()


def _gates(events: list[Event], call: s.GateCall) -> list[c.Apply]:
    return [c.Apply.of(event.gate, call.span) for event in events if isinstance(event, GateEvent)]


_HANDLERS: dict[type, Callable[[_Lowering, Any], None]] = {
    s.GateCall: _Lowering._gate,
    s.Declaration: _Lowering._declaration,
    s.Assignment: _Lowering._assignment,
    s.QubitDeclaration: _Lowering._qubits,
    s.If: _Lowering._if,
    s.Switch: _Lowering._switch,
    s.While: _Lowering._while,
    s.Jump: _Lowering._jump,
    s.Return: _Lowering._jump,
    s.Idle: _Lowering._idle,
    s.Assertion: _Lowering._assertion,
}
