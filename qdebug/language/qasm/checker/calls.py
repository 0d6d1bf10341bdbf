"""Calls of functions and subroutines, measurements, and assignments."""

from __future__ import annotations

from collections.abc import Sequence

from qdebug.language.program import expressions as e
from qdebug.language.program.operators import FUNCTIONS, call_function
from qdebug.language.program.statements import Assignment, Subroutine
from qdebug.language.program.values import CONSTANTS, Type
from qdebug.language.qasm.checker.call_graph import CallSite
from qdebug.language.qasm.checker.context import Context
from qdebug.language.qasm.checker.expressions import ExpressionChecker, OperandChecker, plain_index
from qdebug.language.qasm.checker.facts import Fact, applied, as_bits, converted, exactly, is_kind, width_of
from qdebug.language.qasm.findings import misspelt
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.prose import counted, quoted
from qdebug.language.source.text import Span


class CallChecker:
    """Checks the expressions and statements that can have an effect."""

    def __init__(self, context: Context, expressions: ExpressionChecker, operands: OperandChecker) -> None:
        self.context, self.expressions, self.operands = context, expressions, operands

    def call(self, node: e.Call, needs_value: bool = True, also_known: Sequence[str] = ()) -> Fact | None:
        if definition := self.context.program.subroutines.get(node.name):
            return self._subroutine_call(node, definition, needs_value)
        if node.name in FUNCTIONS:
            return self._function_call(node)
        facts = [self.expressions.fact(argument) for argument in node.arguments]
        if node.name in self.context.program.gates or self.context.program.built_in_gate(node.name):
            self._gate_as_call(node, facts)
        elif not self.context.is_excused(node.name):
            known = [*FUNCTIONS, *self.context.program.subroutines, *also_known]
            self.context.report(
                misspelt("undefined-name", f"there is no function `{node.name}`", node.name_span, known)
            )
        return None

    def _gate_as_call(self, node: e.Call, facts: list[Fact | None]) -> None:
        written = [
            (argument.span.text, is_kind(fact, "qubit")) for argument, fact in zip(node.arguments, facts, strict=True)
        ]
        parameters = ", ".join(text for text, is_qubit in written if not is_qubit)
        qubits = ", ".join(text for text, is_qubit in written if is_qubit)
        meant = f"{node.name}({parameters}) {qubits}" if parameters else f"{node.name} {qubits}"
        message = f"`{node.name}` is a gate, so its qubits follow it without brackets"
        if qubits:
            self.context.report(Diagnostic("wrong-call-form", f"{message}: `{meant};`", node.span, replacement=meant))
        else:
            self.context.error("operand-count", f"`{node.name}` is a gate, but is given no qubits to act on", node.span)

    def _function_call(self, node: e.Call) -> Fact | None:
        function, takes_any = FUNCTIONS[node.name], node.name == "sizeof"
        facts = [
            self.expressions.fact(each) if takes_any else self.expressions.classical(each) for each in node.arguments
        ]
        most = len(function.parameters)
        if not most - function.optional <= len(facts) <= most:
            takes = counted(most, "argument")
            if function.optional:
                takes = f"{most - function.optional} or {takes}"
            self.context.error("argument-count", f"`{node.name}` takes {takes}, but is given {len(facts)}", node.span)
            return None
        if takes_any and facts[0] and is_kind(facts[0], "array", "bit", "qubit"):
            return self._size_of(node, facts[0], facts[1] if facts[1:] else exactly(0))
        return self.expressions.attempt(node.span, applied, lambda *values: call_function(node.name, values), *facts)

    def _size_of(self, node: e.Call, sized: Fact, dimension: Fact | None) -> Fact | None:
        """A size is constant even where the contents are not."""
        if not (sized.sized and dimension and isinstance(dimension.value, int)):
            return None
        lengths = sized.type.shape or (width_of(sized),)
        if not 0 <= dimension.value < len(lengths):
            self.context.error("index-out-of-range", f"`{sized.type}` has no such dimension", node.span)
            return None
        return Fact(Type("int"), lengths[dimension.value])

    def _subroutine_call(self, node: e.Call, definition: Subroutine, needs_value: bool) -> Fact | None:
        self.context.note_use(node.name_span, self.context.callables.get(definition))
        caller = None if self.context.place.in_expected_state else self.context.place.definition
        self.context.graph.calls[caller].append(
            CallSite(caller, definition, node.span, unitary=self.context.place.unitary)
        )
        if len(node.arguments) == len(definition.parameters):
            self._check_arguments(node, definition)
        else:
            takes = counted(len(definition.parameters), "argument")
            self.context.error(
                "argument-count", f"`{node.name}` takes {takes}, but is given {len(node.arguments)}", node.span
            )
            for argument in node.arguments:
                self.expressions.fact(argument)
        if definition.returns is None and needs_value:
            self.context.error("type-mismatch", f"`{node.name}` returns no value", node.span)
        return self.context.signature_types.get(definition.returns) if definition.returns else None

    def _check_arguments(self, node: e.Call, definition: Subroutine) -> None:
        quantum = []
        for parameter, argument in zip(definition.parameters, node.arguments, strict=True):
            assert parameter.type
            wanted = self.context.signature_types.get(parameter.type)
            fact = self.expressions.value_as(argument, wanted)
            if parameter.type.kind == "qubit":
                quantum.append((argument, fact))
            elif parameter.type.mutable and isinstance(argument, e.Reference):
                self._require_writable(argument)
        self.operands.check_distinct(quantum)

    def measure(self, node: e.Measure) -> Fact | None:
        self.context.require_collapsible("measure", node.span)
        fact = self.operands.qubits(node.operand)
        return as_bits(fact) if fact else None

    def assignment(self, statement: Assignment) -> None:
        if self._is_plain_measurement(statement):
            return
        target, value = statement.target, statement.value
        wanted = self.expressions.fact(target)
        if is_kind(wanted, "qubit"):
            hint = "a measurement's result goes into bits" if isinstance(value, e.Measure) else "gates change qubits"
            self.context.error(
                "type-mismatch", f"cannot assign to {quoted(target.span.text)}: it is quantum", target.span, hint
            )
            wanted = None
        elif not (isinstance(value, e.Measure) and self.context.place.unitary):
            self._require_writable(target)
        if statement.operator is None:
            self.stored(value, wanted, target.span)
            return
        result = self.expressions.combined(
            statement.operator, wanted, self.expressions.classical(value), statement.span
        )
        if result and wanted:
            self.expressions.attempt(statement.span, converted, result, wanted)

    def stored(self, value: e.Expression, wanted: Fact | None, target: Span) -> Fact | None:
        if not (isinstance(value, e.Measure) and is_kind(wanted, "bit")):
            return self.expressions.value_as(value, wanted)
        result = self.measure(value)
        qubits, bits = width_of(result), width_of(wanted)
        if qubits is not None and bits is not None and qubits != bits:
            measured = f"{quoted(value.operand.span.text)} has {counted(qubits, 'qubit')}"
            self.context.error(
                "size-mismatch", f"{measured}, but {quoted(target.text)} has {counted(bits, 'bit')}", value.span
            )
        return result

    def _is_plain_measurement(self, statement: Assignment) -> bool:
        """A shortcut for one qubit into one bit at the top level."""
        value, target = statement.value, statement.target
        if type(value) is not e.Measure or statement.operator or not self.operands.are_plain_qubits((value.operand,)):
            return False
        bits = self.context.visible.get(target.name)
        if not (bits and bits.fact and bits.fact.type.kind == "bit") or bits.read_only:
            return False
        return plain_index(target, width_of(bits.fact) or 0) is not None

    def _require_writable(self, target: e.Reference) -> None:
        symbol, name = self.context.visible.get(target.name), target.name
        if symbol is None:
            if name in CONSTANTS:
                self.context.error(
                    "read-only", f"`{name}` is a built-in constant, so it cannot be changed", target.span
                )
        elif symbol.read_only:
            what = "`const`" if symbol.kind == "const" else "read-only"
            related = ((symbol.span, "declared here"),)
            self.context.report(
                Diagnostic("read-only", f"`{name}` is {what}, so it cannot be changed", target.span, related=related)
            )
        elif self.context.depth_of[symbol] < (self.context.place.unitary_depth if self.context.place.unitary else 1):
            self.context.require_collapsible(f"change `{name}`, which is declared outside it", target.span)
