"""From a `Program` to a `FlatCircuit`: loops are unrolled, and only what depends on a measurement stays a branch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes
from qdebug.language.program.values import Type, bit_pattern
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime import circuit as c
from qdebug.runtime.angles import Angle
from qdebug.runtime.backend import Recorder
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.reading import CallNeeded
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import output_declarations
from qdebug.runtime.trace import CallEvent, Collapse, Event, GateEvent, events_since
from qdebug.sdks.markers.marker import lost_at
from qdebug.sdks.writing.assertions import claim_of
from qdebug.sdks.writing.definitions import GateDefinitions, formula, mentions
from qdebug.sdks.writing.unknowns import DependsOnMeasurement, PartialReader

_MOST_NESTED_BRANCHES = 60


def lower(program: Program, options: Options) -> c.FlatCircuit:
    """Nothing is simulated. A `float` input with no value stays a symbol. Raises `InputError` and `LimitError`."""
    return Lowering(program, options).circuit()


class Lowering:
    """Steps a program without a state, and gathers in `out` what it would do on any path."""

    def __init__(self, program: Program, options: Options) -> None:
        inputs = (each for each in program.statements if isinstance(each, s.Declaration) and each.qualifier == "input")
        self.unbound = [each.name for each in inputs if each.type.kind == "float" and each.name not in options.inputs]
        options = replace(options, inputs={**dict.fromkeys(self.unbound, 1.0), **options.inputs})
        self.run = Execution(program, options, Recorder())
        self.run.reader = self.reader = PartialReader(self.run)
        self.out: list[c.Instruction] = []
        # The depth of each block under way that may or may not run.
        self.guarded: list[int] = []
        self.definitions = GateDefinitions(self.run)
        # The assertions that were reached in a state that they speak of, and why others were not or have no claim.
        self.reached: set[s.Assertion] = set()
        self._passed_by: dict[s.Assertion, None] = {}
        self._lost: dict[s.Assertion, str] = {}

    def circuit(self) -> c.FlatCircuit:
        while self.run.statement is not None:
            self._statement(self.run.statement)
        for assertion in (*self._passed_by, *self.run.unseen):
            unseen = self.run.unseen.get(assertion)
            if assertion not in self.reached or (unseen and unseen.detour == "high power"):
                self._lost.setdefault(assertion, "its gate is inverted or raised to a power")
        circuit = self._without_constants()
        circuit.lost += self.run.program.lost
        circuit.lost += [lost_at(each.form.keyword, each.span, reason) for each, reason in self._lost.items()]
        return circuit

    def _statement(self, statement: s.Statement) -> None:
        try:
            try:
                _HANDLERS.get(type(statement), Lowering._step)(self, statement)
            except CallNeeded:
                self.run.step()
        except DependsOnMeasurement:
            problem = "a value that is computed from a measurement; only conditions can read measured bits"
            raise InputError("untranslatable", f"cannot translate {problem}", statement.span) from None
        except c.Inexpressible as error:
            raise InputError("untranslatable", f"cannot translate {error}", statement.span) from None

    def _gate(self, call: s.GateCall) -> None:
        run, reader = self.run, self.reader
        depth, unbound = run.depth, reader.unbound
        symbols = [name for name in self.unbound if reader.locate(name) == 0]
        angles: tuple[Angle, ...] | None = None
        if symbols and any(mentions(argument, symbols) for argument in call.arguments):
            angles = tuple(formula(argument, symbols, reader) for argument in call.arguments)
            for node in (*call.operands, *call.modifiers):
                for reference in (each for each in all_nodes(node) if isinstance(each, e.Reference)):
                    reader.read(reference)
            reader.unbound = set()
        events = self._events_of(run.step)
        reader.unbound = unbound
        definition = run.program.gates.get(call.name)
        if definition and any(
            isinstance(event, CallEvent) and event.callee.definition is definition for event in events
        ):
            claims = self._run_body(depth, events, is_symbolic=angles is not None)
            if claims:
                self._write_out(call, events, claims)
                return
            gates = self._calls(call, definition, events)
        else:
            gates = _gates(events, call)
        if angles is not None:
            is_written_out = definition and not self.definitions.of(definition)
            if is_written_out or any(len(gate.parameters) != len(angles) for gate in gates):
                raise c.Inexpressible(f"this call of `{call.name}` without values; give them with --input")
            gates = [replace(gate, parameters=angles, expansion=None) for gate in gates]
        self.out += gates

    def _run_body(self, depth: int, events: list[Event], is_symbolic: bool) -> list[tuple[int, c.FlatAssertion]]:
        """Finishes a call, adding to its events. Gives the claims in it, each with the number of events before it."""
        claims = []
        while self.run.depth > depth:
            if isinstance(inner := self.run.statement, s.Assertion) and (claim := self._claim(inner)):
                if is_symbolic:
                    self._lost[inner] = "its gate is called with an input that has no value; give one with --input"
                else:
                    claims.append((len(events), claim))
            events += self._events_of(self.run.step)
        return claims

    def _write_out(self, call: s.GateCall, events: list[Event], claims: list[tuple[int, c.FlatAssertion]]) -> None:
        """Not every target can have an assertion in a definition, so a call that reaches one is written out."""
        start = 0
        for position, claim in claims:
            self.out += [*_gates(events[start:position], call), claim]
            start = position
        self.out += _gates(events[start:], call)

    def _calls(self, call: s.GateCall, gate: s.GateDefinition, events: list[Event]) -> list[c.Apply]:
        definition = self.definitions.of(gate)
        if definition is None:
            return _gates(events, call)
        rounds: list[tuple[CallEvent, list[GateEvent]]] = []
        for event in events:
            if isinstance(event, CallEvent) and event.statement is call:
                rounds.append((event, []))
            elif isinstance(event, GateEvent):
                rounds[-1][1].append(event)
        return [
            c.Apply(
                definition,
                entry.operands,
                entry.parameters,
                entry.callee.controls,
                entry.callee.negated,
                (-1,) if entry.callee.inverted else (),
                tuple(event.gate for event in expansion),
                call.span,
            )
            for entry, expansion in rounds
        ]

    def _guarded(self, body: s.Body) -> list[c.Instruction]:
        if len(self.guarded) >= _MOST_NESTED_BRANCHES:
            raise c.Inexpressible(f"more than {_MOST_NESTED_BRANCHES} nested conditions on measured bits")
        outer, self.out = self.out, []
        with self.run.aside(body):
            self.guarded.append(self.run.depth)
            while self.run.statement is not None:
                self._statement(self.run.statement)
        self.guarded.pop()
        found, self.out = self.out, outer
        return found

    def _if(self, statement: s.If) -> None:
        condition = self.reader.condition_of(statement.condition)
        if condition.constant is None:
            body, otherwise = self._guarded(statement.body), self._guarded(statement.otherwise)
            self.out.append(c.Branch(condition, body, otherwise, span=statement.span))
            self.run.skip()
        else:
            self._step_regardless()

    def _switch(self, statement: s.Switch) -> None:
        reader = self.reader
        cases = [(case, [reader.integer(each) for each in case.values]) for case in statement.cases if case.values]
        conditions = [reader.where(partial(self._is_among, statement.subject, values)) for _, values in cases]
        if all(condition.constant is not None for condition in conditions):
            self._step_regardless()
            return
        chain = self._guarded(next((case.body for case in statement.cases if case.values is None), ()))
        for (case, _), condition in reversed(list(zip(cases, conditions, strict=True))):
            if condition.constant is not False:
                body = self._guarded(case.body)
                chain = body if condition.constant else [c.Branch(condition, body, chain, span=statement.span)]
        self.out += chain
        self.run.skip()

    def _is_among(self, subject: e.Expression, values: list[int]) -> bool:
        return self.reader.integer(subject) in values

    def _while(self, statement: s.While) -> None:
        holds = self.reader.condition_of(statement.condition).constant
        if holds is False or (holds and not self._may_leave_by_chance(statement)):
            self._step_regardless()
            return
        if any(
            isinstance(node, e.Call) and node.name in self.run.program.subroutines
            for node in all_nodes(statement.condition)
        ):
            raise c.Inexpressible("a loop that depends on a measurement and has a call in its condition")
        # A bit that one turn writes is unknown in the next, so lower the body until no more bits become so.
        before = None
        while before != (before := self._unknown_outside()):
            body = self._guarded(statement.body)
        self.out.append(c.Loop(self.reader.condition_of(statement.condition), body, span=statement.span))
        self.run.skip()

    def _may_leave_by_chance(self, loop: s.While) -> bool:
        """Whether a measurement may end a turn early, so that the loop must stay a loop from its first turn on.

        One that counts its turns is still written out, since the flat circuit has no counters.
        """
        tested = (node for node in all_nodes(loop.condition) if isinstance(node, e.Reference))
        if not all(self.reader.is_bits(node) for node in tested):
            return False
        nodes = list(all_nodes(loop))
        targets = (self.reader.find(node.target) for node in nodes if isinstance(node, s.Assignment))
        counts = any(target and target.type.kind != "bit" for target in targets)
        return not counts and any(isinstance(n, s.Jump) for n in nodes) and any(isinstance(n, e.Measure) for n in nodes)

    def _unknown_outside(self) -> set[c.Bit]:
        scopes = (scope for call in self.run.calls() for scope in call.scopes)
        live = {self.reader.registers.get(each) for scope in scopes for each in scope.values()}
        return {bit for bit in self.reader.unknown if bit.register in live}

    def _jump(self, jump: s.Jump) -> None:
        loops = [depth for depth, each in enumerate(self.run.enclosing) if isinstance(each, (s.For, s.While))]
        body = 0 if jump.kind == "end" else loops[-1] + 1
        if body in self.guarded:
            self.out.append(c.Exit(jump.kind, span=jump.span))
            self.run.skip()
        elif self.guarded and self.guarded[-1] > body:
            where = "" if jump.kind == "end" else " out of a loop that counts its turns"
            raise c.Inexpressible(f"`{jump.kind}`{where}, if it depends on a measurement")
        else:
            self.run.step()

    def _qubits(self, statement: s.QubitDeclaration) -> None:
        if self.guarded:
            raise c.Inexpressible("qubits that are declared only for some outcomes of a measurement")
        self.run.step()

    def _idle(self, statement: s.Idle) -> None:
        if statement.kind == "barrier":
            qubits = [qubit for operand in statement.operands for qubit in self.run.qubit_numbers(operand)]
            everywhere = range(len(self.run.qubits))
            self.out.append(c.FlatBarrier(tuple(dict.fromkeys(qubits or everywhere)), span=statement.span))
        self.run.step()

    def _assertion(self, statement: s.Assertion) -> None:
        if claim := self._claim(statement):
            self.out.append(claim)
        self.run.step()

    def _claim(self, assertion: s.Assertion) -> c.FlatAssertion | None:
        if self.run.frame.inverted:
            self._passed_by[assertion] = None
            return None
        self.reached.add(assertion)
        try:
            return claim_of(self.run, assertion)
        except DependsOnMeasurement:
            self._lost[assertion] = "its qubits or values depend on a measurement"
        except CallNeeded:
            self._lost[assertion] = "it calls a subroutine"
        except c.Inexpressible as error:
            self._lost[assertion] = f"the translation cannot hold {error}"
        except InputError as error:
            self._lost[assertion] = error.diagnostics[0].message
        return None

    # Classical bits: which are known, and where measurements go.

    def _without_constants(self) -> c.FlatCircuit:
        """The circuit without the bit variables that only ever held known values, unless those are outputs."""
        needed = {
            bit.register: None for each in self.out if not isinstance(each, c.Store) for bit in c.used_bits([each])
        }
        needed |= {bit.register: None for bit in c.used_bits(self.out) if bit in self.reader.unknown}
        constants = {each.bit.register for each in self.out if isinstance(each, c.Store)} - needed.keys()
        declared = [self.reader.registers.get(variable) for variable in self.run.global_variables.values()]
        outputs = {each.name for each in output_declarations(self.run.program) if each.qualifier == "output"}
        kept = [each for each in declared if each and each.name in outputs and each not in needed]
        values = {c.Bit(each, place): 0 for each in kept for place in range(each.size)}
        values |= {each.bit: each.value for each in self.out if isinstance(each, c.Store) and each.bit in values}
        registers = (
            dict.fromkeys(each for each in declared if each and (each in kept or each not in constants)) | needed
        )
        body = [each for each in self.out if not (isinstance(each, c.Store) and each.bit.register in constants)]
        return c.FlatCircuit(self.run.qubits.registers, body, list(registers), self.unbound, values)

    def _step(self, statement: s.Statement, bits: Sequence[c.Bit] = ()) -> None:
        stored = iter(bits)
        for event in self._events_of(self.run.step):
            if isinstance(event, Collapse):
                self._collapse(event, next(stored, None))

    def _events_of(self, action: Callable[[], None]) -> list[Event]:
        last = self.run.last_event
        action()
        return events_since(self.run.last_event, last)

    def _collapse(self, event: Collapse, bit: c.Bit | None) -> None:
        qubit, span = event.qubits[0], event.statement.span
        self.out.append(c.FlatReset(qubit, span=span) if event.is_reset else c.FlatMeasure(qubit, bit, span=span))
        if bit:
            self.reader.unknown.add(bit)

    def _step_regardless(self) -> None:
        """Runs a statement whose use of measured bits has been dealt with."""
        self.reader.is_pretending = True
        self.run.step()
        self.reader.is_pretending = False

    def _declaration(self, statement: s.Declaration) -> None:
        run = self.run
        if statement.type.kind != "bit" or statement.qualifier == "const":
            run.step()
            if statement.qualifier == "input" and statement.name in self.unbound:
                self.reader.unbound.add(run.global_variables[statement.name])
            return
        target = e.Reference(statement.name_span, statement.name)
        if statement.value is not None:
            run.replace_next(replace(statement, value=None), s.Assignment(statement.span, target, statement.value))
            return
        # Leaving the block would take the new variable with it.
        run.step_in_block()
        value = bit_pattern(self.reader.variable(target).value)[0]
        # In a loop that stays one, the same bits serve every turn, and start each at 0.
        in_loop = any(isinstance(run.enclosing[depth - 1], s.While) for depth in self.guarded)
        for place, bit in enumerate(self.reader.bits_of(target)):
            if in_loop or value >> place & 1:
                self.out.append(c.Store(bit, value >> place & 1, span=statement.span))
            if in_loop:
                self.reader.unknown.add(bit)
        run.leave_finished_blocks()

    def _assignment(self, statement: s.Assignment) -> None:
        reader, target, value = self.reader, statement.target, statement.value
        if not reader.is_bits(target):
            if reader.variable(target) in reader.unbound:
                raise c.Inexpressible(f"a change to the input `{target.name}`; give it a value with --input")
            is_outer = bool(self.guarded) and (reader.locate(target.name) or 0) < self.guarded[-1]
            if is_outer or (self.guarded and reader.variable(target).type.kind == "array"):
                raise c.Inexpressible(f"a change to `{target.name}` that depends on a measurement")
            self.run.step()
            return
        bits = reader.bits_of(target)
        if statement.operator is not None:
            value = e.Binary(statement.span, statement.operator, target, value)
        elif isinstance(value, e.Measure):
            self._step(statement, bits)
            return
        elif self._measure_directly(reader.result_of(value), bits):
            self.run.skip()
            return
        results = [reader.where(partial(self._bit_of, value, len(bits), k)) for k in range(len(bits))]
        before = [reader.known_value(place) for place in reader.bit_places(target)[0]]
        self._step_regardless()
        for k, (bit, result) in enumerate(zip(bits, results, strict=True)):
            if not set(bits[:k]).isdisjoint(result.bits):
                raise c.Inexpressible("an assignment that shuffles the measured bits of one register")
            if before[k] is None or before[k] != result.constant or self.guarded:
                self._store(bit, result, statement)

    def _bit_of(self, value: e.Expression, width: int, place: int) -> bool:
        return bool(bit_pattern(self.reader.converted(value, Type("bit", width)))[0] >> place & 1)

    def _store(self, bit: c.Bit, result: c.BitCondition, statement: s.Statement) -> None:
        zero, one = (c.Store(bit, value, span=statement.span) for value in (0, 1))
        if result.constant is None:
            self.out.append(c.Branch(result, [one], [zero], span=statement.span))
        else:
            self.out.append(one if result.constant else zero)
        if result.constant is None or self.guarded:
            self.reader.unknown.add(bit)
        else:
            self.reader.unknown.discard(bit)

    def _measure_directly(self, returned: Sequence[c.Bit], target: Sequence[c.Bit]) -> bool:
        """Where a subroutine only measured the bits that it returns, sends those measurements to its caller's bits."""
        if len(returned) != len(target) or len(set(returned)) < len(returned):
            return False
        moved, places = dict(zip(returned, target, strict=True)), {}
        for place in reversed(range(len(self.out))):
            instruction = self.out[place]
            if isinstance(instruction, c.FlatMeasure) and instruction.bit in moved and instruction.bit not in places:
                places[instruction.bit] = place, replace(instruction, bit=moved[instruction.bit])
            elif not {*returned, *target}.isdisjoint(c.used_bits([instruction])):
                return False
            if len(places) == len(moved):
                break
        if len(places) < len(moved):
            return False
        for place, measurement in places.values():
            self.out[place] = measurement
        self.reader.unknown.update(target)
        return True

    def _return(self, statement: s.Return) -> None:
        reader, value = self.reader, statement.value
        call = next(each for each in self.run.calls() if each.node)
        if self.guarded and self.guarded[-1] > call.first_depth:
            raise c.Inexpressible("`return`, if it depends on a measurement")
        definition, bits = call.frame.definition, []
        assert call.node and isinstance(definition, s.Subroutine)
        if definition.returns and definition.returns.kind == "bit" and value is not None:
            bits = self._returned_bits(value, definition.name, statement)
        if bits:
            self._step_regardless()
        else:
            self.run.step()
        reader.returned[call.node] = bits

    def _returned_bits(self, value: e.Expression, name: str, statement: s.Return) -> list[c.Bit]:
        """The bits that hold a result, if it was measured."""
        reader = self.reader
        if isinstance(value, e.Measure):
            qubits = reader.qubits(value.operand)
            register = c.BitRegister(f"{name}_result", len(qubits.indices), qubits.scalar)
            bits = [c.Bit(register, place) for place in range(register.size)]
            self.out += [
                c.FlatMeasure(q, bit, span=statement.span) for q, bit in zip(qubits.indices, bits, strict=True)
            ]
            reader.unknown.update(bits)
            return bits
        if isinstance(value, e.Reference) and reader.is_bits(value):
            bits = reader.bits_of(value)
        else:
            bits = reader.result_of(value)
        return [] if reader.unknown.isdisjoint(bits) else bits


def _gates(events: list[Event], call: s.GateCall) -> list[c.Apply]:
    return [c.Apply.of(event.gate, call.span) for event in events if isinstance(event, GateEvent)]


_HANDLERS: dict[type, Callable[[Lowering, Any], None]] = {
    s.GateCall: Lowering._gate,
    s.Declaration: Lowering._declaration,
    s.Assignment: Lowering._assignment,
    s.QubitDeclaration: Lowering._qubits,
    s.If: Lowering._if,
    s.Switch: Lowering._switch,
    s.While: Lowering._while,
    s.Jump: Lowering._jump,
    s.Return: Lowering._return,
    s.Idle: Lowering._idle,
    s.Assertion: Lowering._assertion,
}
