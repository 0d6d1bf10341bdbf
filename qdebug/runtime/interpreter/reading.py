"""Expressions in a running program: names, measurements and calls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.evaluation import FAILURES, Evaluator, placed
from qdebug.language.program.indexing import positions
from qdebug.language.program.operators import FUNCTIONS, binary
from qdebug.language.program.program import all_nodes
from qdebug.language.program.values import (
    CONSTANTS,
    Bits,
    EvaluationError,
    Qubits,
    SizedInt,
    Value,
    type_of,
)
from qdebug.language.source.diagnostics import InputError, did_you_mean
from qdebug.runtime.interpreter.stack import BitPlace, StoredVariable
from qdebug.runtime.trace import Collapse, Event

if TYPE_CHECKING:
    from qdebug.runtime.interpreter.execution import Execution

_REAL_KINDS = ("float", "angle")


class CallNeeded(Exception):
    """An expression needs a subroutine's result. The interpreter runs the call and then the statement again."""

    def __init__(self, node: e.Call) -> None:
        super().__init__(node)
        self.node = node


class Reader(Evaluator):
    """Evaluates in the scope of the cursor at `depth`, the innermost by default.

    `reads` gathers the events whose results were used. `operands` has the variables read in this step: a call
    may change them, and the statement must still see the old values when it runs again.
    """

    def __init__(self, run: Execution, depth: int | None = None) -> None:
        self.run, self.depth = run, depth
        self.reads: list[Event] = []
        self.operands: dict[e.Expression, tuple[Value | None, tuple[Event, ...]]] = {}

    def quiet(self) -> Reader:
        """A reader that changes nothing."""
        return QuietReader(self.run)

    def take_reads(self) -> tuple[Event, ...]:
        reads, self.reads = tuple(self.reads), []
        return reads

    def has_effects(self, root: e.Node) -> bool:
        """Whether a node measures, or calls anything but a built-in function."""
        own = self.run.program.subroutines
        return any(
            type(node) is e.Measure or (type(node) is e.Call and (node.name in own or node.name not in FUNCTIONS))
            for node in all_nodes(root)
        )

    def locate(self, name: str) -> int | None:
        """The depth of the cursor that holds a name."""
        stack = self.run._stack
        for depth in range(len(stack) - 1 if self.depth is None else self.depth, 0, -1):
            if name in stack[depth].variables:
                return depth
            if stack[depth].opens_frame:
                break
        return 0 if name in stack[0].variables else None

    def find(self, node: e.Node) -> StoredVariable | None:
        """The variable that a node names. None for a built-in constant, an unknown name, and any other node."""
        if not isinstance(node, e.Reference) or (depth := self.locate(node.name)) is None:
            return None
        return self.run._stack[depth].variables[node.name]

    def is_bits(self, node: e.Node) -> bool:
        variable = self.find(node)
        return variable is not None and variable.type.kind == "bit"

    def names_qubits(self, root: e.Node) -> bool:
        return any(variable.type.kind == "qubit" for variable in filter(None, map(self.find, all_nodes(root))))

    def variable(self, reference: e.Reference) -> StoredVariable:
        depth = self.locate(reference.name)
        if depth is None:
            known = [name for cursor in self.run._stack for name in cursor.variables if self.locate(name) is not None]
            message = f"`{reference.name}` is not declared at this point{did_you_mean(reference.name, known)}"
            raise InputError("undefined-name", message, reference.name_span)
        return self.run._stack[depth].variables[reference.name]

    def qubits(self, reference: e.Reference) -> Qubits:
        value = self.evaluate(reference)
        if not isinstance(value, Qubits):
            message = f"expected qubits, but `{reference.span.text}` is `{type_of(value)}`"
            raise InputError("type-mismatch", message, reference.span)
        return value

    def read(self, reference: e.Reference) -> Value:
        if reference.name in CONSTANTS and self.locate(reference.name) is None:
            return super().read(reference)
        variable = self.variable(reference)
        if variable.constant or not self.run.program.subroutines:
            return self._current(variable, reference)
        earlier = self.run._stack[-1].results
        if earlier and (kept := earlier.get(reference)) and kept[0] is not None:
            self.reads += kept[1]
            return kept[0]
        start = len(self.reads)
        value = self._current(variable, reference)
        self.operands[reference] = value, tuple(self.reads[start:])
        return value

    def _current(self, variable: StoredVariable, reference: e.Reference) -> Value:
        if variable.writer:
            self.reads.append(variable.writer)
        if not (variable.bit_writers or variable.unread or variable.aliased):
            return self.subscripted(variable.value, reference)
        return self._bit_by_bit(reference)

    def _bit_by_bit(self, reference: e.Reference) -> Value:
        places, scalar = self.bit_places(reference)
        return Bits(sum(self._read_bit(place) << k for k, place in enumerate(places)), len(places), scalar)

    def bit_places(self, reference: e.Reference) -> tuple[Sequence[BitPlace], bool]:
        """The bits that a reference to a `bit` variable or its alias names, and whether it is a single `bit`."""
        variable, name = self.variable(reference), reference.name
        depth, index = self.locate(name) or 0, reference.plain_index
        if index is not None and index < variable.type.length and not variable.aliased:
            # Most bits are named as `m[3]`, which takes a short cut.
            return [(depth, name, index)], True
        scalar = variable.type.width is None
        chosen: Sequence[int] = range(variable.type.length)
        try:
            for subscript in reference.subscripts:
                if len(subscript) > 1:
                    raise EvaluationError("type-mismatch", f"`{name}` has too few dimensions for this subscript")
                selector = self.selector(subscript[0])
                chosen, scalar = [chosen[k] for k in positions(selector, len(chosen), name)], isinstance(selector, int)
        except FAILURES as error:
            raise placed(error, reference.span) from None
        return [variable.aliased[k] if variable.aliased else (depth, name, k) for k in chosen], scalar

    def unread_measurements(self, reference: e.Reference) -> list[Collapse]:
        """The measurements that these bits hold, and whose outcomes nothing has read through them."""
        held = ((self.variable_at(place).unread, place[2]) for place in self.bit_places(reference)[0])
        return [unread[index] for unread, index in held if unread and index in unread]

    def peek_bit(self, place: BitPlace) -> tuple[int | Collapse, Event | None]:
        """A bit's value, or the measurement that it holds if nothing has read that; and the event that wrote it."""
        variable, index = self.variable_at(place), place[2]
        assert isinstance(variable.value, Bits)
        writer = (variable.bit_writers or {}).get(index, variable.writer)
        return (variable.unread or {}).get(index, variable.value.value >> index & 1), writer

    def held_bits(self, variable: StoredVariable) -> tuple[Bits, dict[int, Collapse]]:
        """The value of a `bit` variable, and the unread measurements that stand in place of some of its bits."""
        assert isinstance(variable.value, Bits)
        return variable.value, variable.unread or {}

    def variable_at(self, place: BitPlace) -> StoredVariable:
        return self.run._stack[place[0]].variables[place[1]]

    def _read_bit(self, place: BitPlace) -> int:
        variable, index = self.variable_at(place), place[2]
        assert isinstance(variable.value, Bits)
        if writer := (variable.bit_writers or {}).get(index, variable.writer):
            self.reads.append(writer)
        if variable.unread and index in variable.unread:
            variable.value = with_bit(variable.value, index, self._outcome(variable.unread[index]))
            del variable.unread[index]
        return variable.value.value >> index & 1

    def _outcome(self, collapse: Collapse) -> int:
        return self.run.backend.outcome(collapse)

    def measure(self, node: e.Measure) -> Value:
        collapses, scalar = self._collapses(node)
        value = sum(self.run.backend.outcome(collapse) << k for k, collapse in enumerate(collapses))
        return Bits(value, len(collapses), scalar)

    def _collapses(self, node: e.Measure) -> tuple[list[Collapse], bool]:
        """The collapses that a measurement makes, and whether it is of a single `qubit`."""
        qubits = self.qubits(node.operand)
        events = self.run.events_once(node, lambda: map(self.run.collapse, qubits.indices))
        collapses = [event for event in events if isinstance(event, Collapse)]
        self.reads += collapses
        return collapses, qubits.scalar

    def call(self, node: e.Call) -> Value:
        if node.name not in self.run.program.subroutines:
            return super().call(node)
        results = self.run._stack[-1].results
        if results is None or node not in results:
            raise CallNeeded(node)
        value, sources = results[node]
        if value is None:
            raise InputError("type-mismatch", f"`{node.name}` returned no value", node.span)
        self.reads += sources
        return value

    def combine(self, node: e.Binary, left: Value) -> Value:
        if isinstance(left, SizedInt) and node.operator in ("==", "!=") and isinstance(node.right, e.Literal):
            right = node.right.value
            if isinstance(right, int) and SizedInt(right, left.width, left.signed) != right:
                hint = f"; did you mean `uint[{left.width}]`?" if left.signed and right >> left.width == 0 else ""
                self.run.warn("impossible-comparison", f"an `{type_of(left)}` never equals {right}{hint}", node.span)
        if node.operator != "/" or not isinstance(left, int):
            return super().combine(node, left)
        divisor = self.evaluate(node.right)
        quotient = binary("/", left, divisor)
        if isinstance(divisor, int) and isinstance(quotient, int) and int(left) % int(divisor):
            self._warn_of_remainder(node, left, divisor, quotient)
        return quotient

    def _warn_of_remainder(self, node: e.Binary, left: int, right: int, quotient: int) -> None:
        run, key = self.run, ("integer-division", node.span)
        if key in run.warnings or not any(_feeds(node, root) for root in self._real_expressions()):
            return
        # The checker has warned already if both sides are constants.
        if max(abs(left), abs(right)).bit_length() < 64 and all((w.code, w.span) != key for w in run.program.warnings):
            message = (
                f"`{node.span.text}` is {int(quotient)} when it divides {int(left)} by {int(right)}: "
                "in OpenQASM 3, dividing two integers drops the remainder"
            )
            run.warn("integer-division", message, node.span, "cast one side with `float(…)` for the fraction")

    def _real_expressions(self) -> list[e.Expression]:
        """The expressions of this statement that give an angle, a power or a `float`, where a fraction would fit."""
        statement = self.run.statement
        if isinstance(statement, s.GateCall):
            powers = [each.argument for each in statement.modifiers if each.kind == "pow" and each.argument]
            return [*statement.arguments, *powers]
        if isinstance(statement, s.Declaration) and statement.value and statement.type.kind in _REAL_KINDS:
            return [statement.value]
        if isinstance(statement, s.Assignment) and (target := self.find(statement.target)):
            kind = target.type
            return [statement.value] if (kind.element or kind).kind in _REAL_KINDS else []
        if isinstance(statement, s.Return) and isinstance(definition := self.run.frame.definition, s.Subroutine):
            is_real = definition.returns is not None and definition.returns.kind in _REAL_KINDS
            return [statement.value] if is_real and statement.value else []
        if isinstance(statement, s.ExpressionStatement) and isinstance(call := statement.value, e.Call):
            callee = self.run.program.subroutines.get(call.name)
            pairs = zip(callee.parameters if callee else (), call.arguments, strict=False)
            return [argument for parameter, argument in pairs if parameter.type and parameter.type.kind in _REAL_KINDS]
        return []


class QuietReader(Reader):
    """Looks without touching: it refuses to measure, to call a subroutine or to decide an outcome."""

    def measure(self, node: e.Measure) -> Value:
        raise InputError("side-effect", "measuring here would change the program's state", node.span)

    def call(self, node: e.Call) -> Value:
        if node.name in self.run.program.subroutines:
            raise InputError("side-effect", f"calling `{node.name}` here could change the program's state", node.span)
        return super().call(node)

    def _outcome(self, collapse: Collapse) -> int:
        if collapse not in self.run.backend.outcomes:
            raise InputError("side-effect", "this measurement has no outcome yet", collapse.statement.span)
        return super()._outcome(collapse)


def _feeds(division: e.Binary, root: e.Expression) -> bool:
    """Whether a quotient reaches `root` by arithmetic alone. A subscript, `%`, `floor` or `int(…)` wants it whole."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node is division:
            return True
        if isinstance(node, e.Binary) and node.operator in ("+", "-", "*", "/", "**"):
            waiting += node.left, node.right
        elif isinstance(node, e.Unary) or (isinstance(node, e.Cast) and node.type.kind in _REAL_KINDS):
            waiting.append(node.operand)
        elif isinstance(node, e.Call) and node.name in FUNCTIONS and node.name not in ("floor", "mod"):
            waiting += node.arguments
    return False


def with_bit(bits: Bits, index: int, bit: int) -> Bits:
    return Bits(bits.value & ~(1 << index) | bit << index, bits.width, bits.scalar)
