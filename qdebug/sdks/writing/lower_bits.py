"""The part of lowering that follows classical bits: which are known, and where measurements go."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.conversion import bit_pattern
from qdebug.language.program.program import Program
from qdebug.language.program.values import Type
from qdebug.runtime import circuit as c
from qdebug.runtime.backend import Recorder
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import output_declarations
from qdebug.runtime.trace import Collapse, Event, events_since
from qdebug.sdks.writing.unknowns import PartialReader


class BitLowering:
    def __init__(self, program: Program, options: Options) -> None:
        inputs = (each for each in program.statements if isinstance(each, s.Declaration) and each.qualifier == "input")
        self.unbound = [each.name for each in inputs if each.type.kind == "float" and each.name not in options.inputs]
        options = replace(options, inputs={**dict.fromkeys(self.unbound, 1.0), **options.inputs})
        self.run = Execution(program, options, Recorder())
        self.run.reader = self.reader = PartialReader(self.run)
        self.out: list[c.Instruction] = []
        # The depth of each block under way that may or may not run.
        self.guarded: list[int] = []

    def _without_constants(self) -> c.FlatCircuit:
        """Bit variables that only ever held known values have done their work, unless they are declared as outputs."""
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
        self.reader.unknown.update([bit] if bit else [])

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
                self.reader.unknown.update([bit] if in_loop else [])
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
        bits = (
            reader.bits_of(value)
            if isinstance(value, e.Reference) and reader.is_bits(value)
            else reader.result_of(value)
        )
        return [] if reader.unknown.isdisjoint(bits) else bits
