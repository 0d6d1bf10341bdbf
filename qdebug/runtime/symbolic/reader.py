"""Expressions on measured bits, kept symbolic for as long as they are XORs or sums of outcomes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.evaluation import FAILURES
from qdebug.language.program.indexing import Selection, positions, replace, select
from qdebug.language.program.operators import FUNCTIONS, binary, call_function, compound, unary
from qdebug.language.program.values import Bits, SizedInt, Type, Value, as_bool, bit_pattern, convert, type_of
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.interpreter import storing
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.interpreter.reading import QuietReader, Reader
from qdebug.runtime.interpreter.stack import BitPlace, StoredVariable
from qdebug.runtime.symbolic import values as v
from qdebug.runtime.symbolic.values import (
    Affine,
    OpenOutcomes,
    Records,
    StoredParity,
    Symbolic,
    WeightedParities,
    base_of,
    flips_of,
    is_open,
)
from qdebug.runtime.trace import Collapse, Event

BOOL = Type("bool")


class SymbolicReader(Reader):
    """Evaluates expressions on measured bits without learning more of them than it must.

    `compute` and `converted` keep outcomes open where they can, and `evaluate` learns the parities that it needs.
    `decisive` is the XOR that settled the last value, if one alone did.
    """

    decisive: Records | None = None

    @property
    def _state(self) -> OpenOutcomes:
        return cast("OpenOutcomes", self.run.backend)

    def quiet(self) -> SymbolicReader:
        return QuietSymbolicReader(self.run)

    def evaluate(self, node: e.Expression) -> Value:
        return node.value if type(node) is e.Literal else self.concrete(self.compute(node))

    def condition(self, node: e.Expression) -> bool:
        return as_bool(self.concrete(self.converted(node, BOOL)))

    def concrete(self, value: Symbolic) -> Any:
        if not is_open(value):
            return value
        found = v.evaluated(value, self._bit_of)
        flips = flips_of(value)
        self.decisive = next(iter(flips.values())) if len(flips) == 1 else None
        return found

    def _bit_of(self, records: Records) -> int:
        return self._value_of(self._state.parity(records))

    def _value_of(self, parity: int) -> int:
        return self._state.value_of(parity)

    # Names and measurements.

    def _bit_by_bit(self, reference: e.Reference) -> Any:
        places, scalar = self.bit_places(reference)
        base, flips = 0, {}
        for k, place in enumerate(places):
            bit, records, writer = self._stored_bit(place)
            base |= bit << k
            if writer:
                self.reads.append(writer)
            if records:
                flips[k] = records
        return v.flipped(Bits(base, len(places), scalar), flips)

    def _stored_bit(self, place: BitPlace) -> tuple[int, Records | None, Event | None]:
        variable, index = self.variable_at(place), place[2]
        assert isinstance(variable.value, Bits)
        held = variable.unread.get(index) if variable.unread else None
        records = None if held is None else held.records if type(held) is StoredParity else frozenset((held,))
        return variable.value.value >> index & 1, records, (variable.bit_writers or {}).get(index, variable.writer)

    def peek_bit(self, place: BitPlace) -> tuple[int | Collapse, Event | None]:
        bit, records, writer = self._stored_bit(place)
        return bit ^ self._bit_of(records) if records else bit, writer

    def bit_places(self, reference: e.Reference) -> tuple[Sequence[BitPlace], bool]:
        self._take_apart(self.variable(reference))
        return super().bit_places(reference)

    def held_bits(self, variable: StoredVariable) -> tuple[Bits, dict[int, Collapse]]:
        self._take_apart(variable)
        return super().held_bits(variable)

    def _take_apart(self, variable: StoredVariable) -> None:
        """A register that was given a symbolic value as a whole gets it bit by bit, so that single bits can change."""
        whole: Any = variable.value
        if type(whole) is Affine:
            variable.value = whole.base
            for index, records in whole.flips.items():
                self._hold(variable, index, records)

    def _hold(self, variable: StoredVariable, index: int, records: Records) -> None:
        """Makes a bit of a register flip with an XOR."""
        assert isinstance(variable.value, Bits)
        variable.unread = variable.unread or {}
        variable.unread[index] = StoredParity.of(records, variable.value.value >> index & 1, self.run)

    def measure(self, node: e.Measure) -> Any:
        collapses, scalar = self._collapses(node)
        flips = {k: frozenset((collapse,)) for k, collapse in enumerate(collapses)}
        return v.flipped(Bits(0, len(collapses), scalar), flips)

    def call(self, node: e.Call) -> Any:
        if node.name in self.run.program.subroutines or node.name not in FUNCTIONS:
            return super().call(node)
        arguments = [self.compute(argument) for argument in node.arguments]

        def function(*values: Value) -> Value:
            return call_function(node.name, values)

        if not any(map(is_open, arguments)):
            return function(*arguments)
        found: Symbolic | None = None
        first, *others = arguments
        if node.name == "popcount" and not others:
            found = v.as_tally(first, counts_ones=True)
        elif node.name == "mod" and len(others) == 1:
            found = self.operation("%", first, others[0])
        elif node.name == "sizeof":
            found = function(v.evaluated(first, lambda _: 0), *map(self.concrete, others))
        elif node.name in ("rotl", "rotr") and not any(map(is_open, others)):
            found = v.linear(function, *arguments)
        return self._any_function(function, *arguments) if found is None else found

    # Assignments.

    def assigned_value(self, statement: s.Assignment) -> Any:
        value = self.compute(statement.value)
        if statement.operator is None:
            return value
        old = self.compute(statement.target)
        if v.has_bits(base_of(old)):
            return self.operation(statement.operator, old, value)
        return compound(statement.operator, self.concrete(old), self.concrete(value))

    def store(self, target: e.Reference, value: Any) -> None:
        if self.variable(target).type.kind != "bit":
            storing.store(self, target, value, self._replaced)
            return
        places, scalar = self.bit_places(target)
        if is_open(value):
            value = self.cast(value, Type("bit", None if scalar else len(places)))
        storing.store(self, target, base_of(value))
        if flips := flips_of(value):
            # Of a place that is named twice, the last counts.
            for place, k in {place: k for k, place in enumerate(places)}.items():
                if k in flips:
                    self._hold(self.variable_at(place), place[2], flips[k])

    # Parts of values.

    def part(self, value: Any, selection: Selection, name: str) -> Any:
        if type(value) is tuple and len(selection) > 1 and isinstance(selection[0], int):
            return self.part(select(value, selection[:1], name), selection[1:], name)
        if type(value) is Affine:
            base, flips = select(value.base, selection, name), value.flips
            chosen = positions(selection[0], bit_pattern(value.base)[1], name)
            return v.flipped(base, {k: flips[place] for k, place in enumerate(chosen) if place in flips})
        if type(value) is WeightedParities and selection == (0,):
            return v.lowest_bit(value, select(value.base, selection, name))
        is_plain = type(value) is not WeightedParities and len(selection) == 1
        return select(value if is_plain else self.concrete(value), selection, name)

    def _replaced(self, value: Any, selections: Sequence[Selection], part: Any, name: str, element: Type) -> Any:
        """As `indexing.replace`."""
        steps = [selector for selection in selections for selector in selection]
        if not steps and (is_open(part) or type(value) is not tuple):
            is_array = type(value) is tuple
            return self.cast(part, Type("array", None, element, type_of(value).shape) if is_array else element)
        if steps and type(value) is tuple and isinstance(steps[0], int):
            (index,) = positions(steps[0], len(value), name)
            rest = [each for each in (selections[0][1:], *selections[1:]) if each]
            return (*value[:index], self._replaced(value[index], rest, part, name, element), *value[index + 1 :])
        if len(steps) == 1 and type(value) is not WeightedParities and v.has_bits(base_of(value)):
            part = self.cast(part, type_of(select(base_of(value), selections[0], name)))
            base = replace(base_of(value), selections, base_of(part), name, element)
            chosen = positions(steps[0], bit_pattern(base)[1], name)
            if len(set(chosen)) == len(chosen) and (type(base) is not int or (v.has_bits(base) and max(chosen) < 62)):
                flips = {place: records for place, records in flips_of(value).items() if place not in chosen}
                return v.flipped(base, flips | {chosen[k]: records for k, records in flips_of(part).items()})
        return replace(self.concrete(value), selections, self.concrete(part), name, element)

    # Operations.

    def cast(self, value: Any, wanted: Type) -> Any:
        if not is_open(value):
            return convert(value, wanted)
        if type(base_of(value)) is bool and wanted.kind == "bool":
            return value
        function, found = partial(convert, wanted=wanted), None
        if type(value) is tuple:
            if not wanted.element or wanted.shape[0] not in (None, len(value)):
                return function(self.concrete(value))
            return tuple(self.cast(item, wanted.row) for item in value)
        is_truth = wanted.kind == "bool" or (wanted == Type("bit") and isinstance(value.base, int))
        if is_truth and type(value) is Affine:
            found = v.linear(function, self._not(self._equal(value, 0)))
        elif type(value) is Affine and wanted.kind in ("bit", "int", "uint"):
            found = v.linear(function, value)
        elif type(value) is WeightedParities and wanted.kind in ("bit", "int", "uint") and wanted.width == 1:
            found = v.lowest_bit(value, function(value.base))
        elif type(value) is WeightedParities and wanted.kind in ("int", "uint") and function(value.most) == value.most:
            found = WeightedParities(function(value.base), value.terms, value.least, value.most)  # type: ignore[arg-type]
        return self._any_function(function, value) if found is None else found

    def unary(self, node: e.Unary, value: Any) -> Any:
        symbol = node.operator
        if not is_open(value):
            return unary(symbol, value)
        if symbol == "!":
            return self._not(self.cast(value, BOOL))
        found = v.linear(partial(unary, symbol), value) if symbol == "~" else None
        return self._any_function(partial(unary, symbol), value) if found is None else found

    def _not(self, truth: Any) -> Any:
        return v.flipped(not base_of(truth), flips_of(truth))

    def combine(self, node: e.Binary, left: Any) -> Any:
        if node.operator in ("&&", "||"):
            return self._logic(node, left)
        if node.operator == "/" or (type(node.right) is e.Literal and not is_open(left)):
            return super().combine(node, self.concrete(left))
        if type(base_of(left)) is SizedInt and type(node.right) is e.Literal and node.operator in ("==", "!="):
            # For its warning of a comparison that can never hold.
            super().combine(node, v.evaluated(left, lambda _: 0))
        return self.operation(node.operator, left, self.compute(node.right))

    def _logic(self, node: e.Binary, left: Any) -> Any:
        deciding, truth = node.operator == "||", self.cast(left, BOOL)
        if type(truth) is Affine and self.is_uncertain(truth.flips[0]) and not self.has_effects(node.right):
            try:
                right = self.converted(node.right, BOOL)
            except InputError:
                # The left side may be what keeps the right from running.
                right = None
            if type(right) is bool:
                return right if right == deciding else truth
        return deciding if self.concrete(truth) == deciding else self.converted(node.right, BOOL)

    def is_uncertain(self, records: Records) -> bool:
        state = self._state
        return state.known(state.parity(records)) is None

    def operation(self, symbol: str, left: Any, right: Any) -> Any:
        if not is_open(left) and not is_open(right):
            return binary(symbol, left, right)
        function, found = partial(binary, symbol), None
        first, second = base_of(left), base_of(right)
        is_tally = WeightedParities in (type(left), type(right))
        if not (isinstance(first, (int, Bits)) and isinstance(second, (int, Bits))):
            pass
        elif symbol in ("==", "!=") and not is_tally:
            found = self._equal(left, right) if symbol == "==" else self._not(self._equal(left, right))
        elif symbol == "^" and type(first) is Bits is type(second) and first.width == second.width:
            base = Bits(first.value ^ second.value, first.width, first.scalar)
            found = v.flipped(base, v.xor_flips(flips_of(left), flips_of(right)))
        elif symbol in ("+", "-", "*") or (symbol == "&" and is_tally) or (symbol == "%" and right == 2):
            found = v.arithmetic(symbol, left, right, function(first, second))
        elif _is_linear(symbol, is_open(left), is_open(right)):
            found = v.linear(function, left, right)
        return self._any_function(function, left, right) if found is None else found

    def _equal(self, left: Any, right: Any) -> Any:
        """Compares bits or integers. With several open parities it learns them in turn, until one differs."""
        if (difference := v.difference(left, right)) is None:
            return self._any_function(partial(binary, "=="), left, right)
        differing, flips = difference
        self.decisive = None
        if differing & ~sum(1 << place for place in flips):
            return False
        if len(flips) == 1:
            return Affine(not differing, {0: next(iter(flips.values()))})
        state, uncertain = self._state, dict[int, tuple[int, Records]]()
        for place, records in flips.items():
            parity = state.parity(records) ^ differing >> place & 1
            known = state.known(parity)
            if known:
                self.decisive = records
                return False
            if known is None:
                uncertain.setdefault(state.reduced(parity), (place, records))
        for parity, (place, records) in uncertain.items():
            if len(uncertain) == 1:
                return Affine(not differing >> place & 1, {0: records})
            if self._value_of(parity):
                self.decisive = records
                return False
        return True

    def two_ways(self, *operands: Any) -> tuple[Records, list[Any], list[Any]] | None:
        """An open XOR, and the operands where it is 0 and where it is 1, if they depend on nothing else."""
        state, pivot, pivot_parity = self._state, None, 0
        bits: dict[Records, tuple[int, int]] = {}
        for records in (each for operand in operands for each in v.records_in(operand)):
            parity = state.parity(records)
            if (known := state.known(parity)) is not None:
                bits[records] = known, known
                continue
            if pivot is None:
                pivot, pivot_parity = records, parity
            offset = state.reduced(parity ^ pivot_parity)
            if offset > 1:
                return None
            bits[records] = offset, offset ^ 1
        if pivot is None or any(type(operand) is tuple for operand in operands):
            return None
        if_zero = [v.evaluated(operand, lambda records: bits[records][0]) for operand in operands]
        return pivot, if_zero, [v.evaluated(operand, lambda records: bits[records][1]) for operand in operands]

    def _any_function(self, function: Callable[..., Value], *operands: Any) -> Any:
        """Any function of one open parity is an XOR. Of more, their values are needed."""
        if ways := self.two_ways(*operands):
            try:
                found = v.either(ways[0], function(*ways[1]), function(*ways[2]))
            except FAILURES:
                found = None
            if found is not None:
                return found
        result = function(*map(self.concrete, operands))
        self.decisive = None
        return result


class QuietSymbolicReader(QuietReader, SymbolicReader):
    """A symbolic reader that refuses to decide a parity."""

    def _value_of(self, parity: int) -> int:
        value = self._state.known(parity)
        if value is None:
            raise InputError("side-effect", "this measurement has no outcome yet")
        return value


def assign_symbolically(run: Execution, statement: s.Assignment) -> None:
    """The handler of assignments for an execution whose reader is symbolic."""
    reader = cast("SymbolicReader", run.reader)
    is_measurement = type(statement.value) is e.Measure and statement.operator is None
    if is_measurement and reader.variable(statement.target).type.kind == "bit":
        storing.assign(run, statement)
        return
    reader.store(statement.target, reader.assigned_value(statement))
    run.advance()


def _is_linear(symbol: str, is_left_open: bool, is_right_open: bool) -> bool:
    if symbol in ("&", "|"):
        return not (is_left_open and is_right_open)
    return symbol in ("^", "++") or (symbol in ("<<", ">>") and not is_right_open)
