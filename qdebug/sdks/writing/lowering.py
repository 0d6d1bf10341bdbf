"""From a `Program` to a `Circuit`: loops are unrolled, and only what depends on a measurement stays a branch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program, all_nodes
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime import circuit as c
from qdebug.runtime.angles import Angle
from qdebug.runtime.interpreter.reading import CallNeeded
from qdebug.runtime.options import Options
from qdebug.runtime.trace import CallEvent, Event, GateEvent
from qdebug.sdks.reading.markers import lost_at
from qdebug.sdks.writing.claims import claim_of
from qdebug.sdks.writing.definitions import GateDefinitions, formula, mentions
from qdebug.sdks.writing.lower_bits import BitLowering
from qdebug.sdks.writing.unknowns import DependsOnMeasurement

_MOST_NESTED_BRANCHES = 60


def lower(program: Program, options: Options) -> c.FlatCircuit:
    """Nothing is simulated. A `float` input with no value stays a symbol. Raises `InputError` and `LimitError`."""
    return Lowering(program, options).circuit()


class Lowering(BitLowering):
    def __init__(self, program: Program, options: Options) -> None:
        super().__init__(program, options)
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
            if any(len(gate.parameters) != len(angles) for gate in gates) or (
                definition and not self.definitions.of(definition)
            ):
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
        """Such a loop cannot have its first turn written out. One that counts its turns has to be, and may be."""
        tested = (node for node in all_nodes(loop.condition) if isinstance(node, e.Reference))
        if not all(self.reader.is_bits(node) for node in tested):
            return False
        nodes = list(all_nodes(loop))
        counts = any(
            isinstance(n, s.Assignment)
            and self.reader.locate(n.target.name) is not None
            and not self.reader.is_bits(n.target)
            for n in nodes
        )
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
