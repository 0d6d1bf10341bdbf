"""Gate statements."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from qdebug.language.gates.standard_names import FEED_FORWARD
from qdebug.language.program import expressions as e
from qdebug.language.program.statements import Directive, GateCall, GateDefinition
from qdebug.language.qasm.checker.call_graph import CallSite
from qdebug.language.qasm.checker.context import Context
from qdebug.language.qasm.checker.expressions import ExpressionChecker, OperandChecker
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.language.source.prose import counted, quoted

if TYPE_CHECKING:
    from qdebug.language.gates.table import GateSpec

_DECLARING_WORDS = ("qubit", "qreg", "creg", "bit", "int", "uint", "float", "angle", "bool")
_OTHER_WORDS = ("measure", "reset", "barrier", "return", "break", "continue")
_WHERE_BUILT_IN = {
    "Braket": "this is Braket's name, which is built in only for OpenQASM 3 that includes no standard library",
    "Quantinuum": 'this is Quantinuum\'s name, which needs `include "hqslib1.inc";`',
}
_LONGEST_PLAIN_ARGUMENT = 100


class _ModifierFacts(NamedTuple):
    """`controls` is None, and `repeats` NaN, where a variable decides."""

    controls: int | None
    repeats: float


class GateCallChecker:
    """Checks that a gate exists and gets the right numbers of parameters and qubits."""

    def __init__(self, context: Context, expressions: ExpressionChecker, operands: OperandChecker) -> None:
        self.context, self.expressions, self.operands = context, expressions, operands
        self._calibrated = {each.name for each in context.program.statements if type(each) is Directive}
        self._sound_shapes: set[tuple[str, int, int]] = set()

    def gate_call(self, call: GateCall) -> None:
        if call.plain and "pi" in self.context.visible:
            # The parser worked its parameters out with the built-in constant.
            call.make_nodes()
            call.plain = None
        for bystander in call.bystanders:
            self.operands.operand(bystander)
        if self._is_plainly_sound(call):
            return
        definition = self.context.program.gates.get(call.name)
        spec = None if definition else self.context.program.built_in_gate(call.name, len(call.arguments))
        if not (definition or spec or call.name in self._calibrated):
            self._unknown_gate(call)
            return
        modifiers = self._modifiers(call)
        angles = [self.expressions.real(argument) for argument in call.arguments]
        self.operands.check_broadcast([(operand, self.operands.operand(operand)) for operand in call.operands])
        if definition:
            self._defined_gate(call, definition, modifiers)
        elif spec:
            fits = self._check_counts(call, spec.parameters, spec.controls + spec.targets, modifiers, spec.variadic)
            disputed = self._disputed_gate(call, spec)
            if fits and disputed:
                self._note_phase(call, disputed, angles, modifiers, spec.controls > 0)
            # The shortcut is taken only at the top level, where a phase without controls is global.
            if fits and not call.modifiers and not (disputed and spec.controls):
                self._note_sound_shape(call)

    def _note_sound_shape(self, call: GateCall) -> None:
        self._sound_shapes.add((call.name, len(call.arguments), len(call.operands)))

    def _is_plainly_sound(self, call: GateCall) -> bool:
        """A shortcut for the calls that fill exported files. Whatever it is unsure of gets the full check."""
        if plain := call.plain:
            shape = call.name, len(plain.parameters), len(plain.operands)
            return shape in self._sound_shapes and self.operands.are_plain_qubits(plain.operands)
        operands = call.operands
        if (call.name, len(call.arguments), len(operands)) not in self._sound_shapes or call.modifiers:
            return False
        for argument in call.arguments:
            if not self._is_plain_number(argument):
                return False
        return self.operands.are_plain_qubits(operands)

    def _is_plain_number(self, node: e.Expression) -> bool:
        if type(node) is e.Literal:
            return type(node.value) is float or (type(node.value) is int and node.value.bit_length() < 64)
        if type(node) is e.Unary:
            return node.operator == "-" and self._is_plain_number(node.operand)
        if type(node) is e.Reference:
            return node.name == "pi" and not node.subscripts and "pi" not in self.context.visible
        if type(node) is not e.Binary or node.span.end - node.span.start > _LONGEST_PLAIN_ARGUMENT:
            return False
        divides = node.operator == e.REAL_DIVISION or (node.operator == "/" and "pi" in node.left.span.text)
        is_safe = node.operator == "*" or (divides and type(node.right) is e.Literal and node.right.value != 0)
        return is_safe and self._is_plain_number(node.left) and self._is_plain_number(node.right)

    def _modifiers(self, call: GateCall) -> _ModifierFacts:
        controls: int | None = 0
        repeats = math.nan if self.context.place.conditional else 1
        for modifier in call.modifiers:
            argument = modifier.argument
            if modifier.kind in ("inv", "pow"):
                exponent = -1 if argument is None else self.expressions.real(argument)
                repeats *= math.nan if exponent is None else exponent
                continue
            count = 1 if argument is None else self.expressions.integer(argument)
            if count is not None and not 1 <= count <= self.context.findings.limits.max_qubits:
                self.context.error(
                    "operand-count", f"{quoted(modifier.span.text)} is no possible number of controls", modifier.span
                )
                count = None
            controls = None if count is None or controls is None else controls + count
        return _ModifierFacts(controls, repeats)

    def _defined_gate(self, call: GateCall, definition: GateDefinition, modifiers: _ModifierFacts) -> None:
        self.context.note_use(call.name_span, self.context.callables.get(definition))
        parameters = tuple(parameter.name for parameter in definition.parameters)
        if self._check_counts(call, parameters, len(definition.qubits), modifiers) and not call.modifiers:
            self._note_sound_shape(call)
        caller = None if self.context.place.in_expected_state else self.context.place.definition
        if caller or call.modifiers:
            site = CallSite(caller, definition, call.span, modifiers.repeats, modifiers.controls != 0)
            self.context.graph.calls[caller].append(site)

    def _check_counts(
        self,
        call: GateCall,
        parameters: tuple[str, ...],
        qubits: int,
        modifiers: _ModifierFacts,
        variadic: bool = False,
    ) -> bool:
        if len(call.arguments) != len(parameters):
            takes = (
                f"{counted(len(parameters), 'parameter')} ({', '.join(parameters)})" if parameters else "no parameters"
            )
            self.context.error(
                "parameter-count", f"`{call.name}` takes {takes}, but is given {len(call.arguments)}", call.span
            )
            return False
        needed, given = qubits + (modifiers.controls or 0), len(call.operands)
        at_least = variadic or modifiers.controls is None
        if given == needed or (at_least and given > needed):
            return True
        controls = f" with {counted(modifiers.controls, 'added control')}" if modifiers.controls else ""
        acts_on = f"at least {counted(needed, 'qubit')}" if at_least else counted(needed, "qubit")
        self.context.error(
            "operand-count", f"`{call.name}`{controls} acts on {acts_on}, but is given {given}", call.span
        )
        return False

    def _disputed_gate(self, call: GateCall, spec: GateSpec) -> str | None:
        """The key of `DISPUTED_PHASES` that the call falls under."""
        if spec.name == "cu3" and self.context.program.vendor == "Quantinuum":
            return "cu3"
        return {"U": "U", "std_u2": "u3", "std_u3": "u3"}.get(spec.base)

    def _note_phase(
        self, call: GateCall, disputed: str, angles: list[float | None], modifiers: _ModifierFacts, has_controls: bool
    ) -> None:
        summed = angles[:1] if disputed == "U" else angles[-2:]  # θ, or φ and λ
        doubled = sum(math.nan if angle is None else angle for angle in summed)
        if doubled == 0:
            return
        phase = doubled / 2 * modifiers.repeats
        if has_controls or modifiers.controls != 0:
            self.context.graph.warn_of_phase(disputed, phase, call.span)
        elif self.context.place.definition and not self.context.place.in_expected_state:
            self.context.graph.phases[self.context.place.definition, disputed] += phase

    def _unknown_gate(self, call: GateCall) -> None:
        if subroutine := self.context.program.subroutines.get(call.name):
            self.context.note_use(call.name_span, self.context.callables.get(subroutine))
            self._subroutine_as_gate(call)
        elif not self.context.is_excused(call.name):
            found = self._undefined_gate(call)
            self.context.report(found)
            if found.replacement in _DECLARING_WORDS:
                self.context.findings.excused.update(operand.name for operand in call.operands)
        for node in (*call.arguments, *call.operands):
            self.expressions.fact(node)

    def _undefined_gate(self, call: GateCall) -> Diagnostic:
        from qdebug.language.gates.hints import meant_gate, vendor_of
        from qdebug.language.qasm.assertions.grammar import ASSERTIONS

        name, program, visible = call.name, self.context.program, self.context.visible
        if name in visible and not call.operands:
            return Diagnostic("undefined-gate", f"`{name}` alone is not a statement", call.name_span)
        message = f"there is no gate `{name}`"
        if name in FEED_FORWARD:
            return Diagnostic("undefined-gate", message, call.name_span, help=_WHERE_BUILT_IN["Braket"])
        known = [*program.gates, *program.subroutines]
        # `measure_x` and `reset_to_one` are no misspelt keywords: they say that they do something else.
        if name.partition("_")[0] not in ("measure", "reset"):
            known += [*_OTHER_WORDS, *ASSERTIONS]
        if not call.arguments and any(operand.name not in visible for operand in call.operands):
            known += _DECLARING_WORDS
        controls = self._modifiers(call).controls or 0
        meant = meant_gate(name, known, (len(call.arguments), len(call.operands) - controls))
        if meant:
            message += f"; did you mean `{meant}`?"
        where = _WHERE_BUILT_IN.get(vendor_of(name) or "")
        return Diagnostic("undefined-gate", message, call.name_span, help=where, replacement=meant)

    def _subroutine_as_gate(self, call: GateCall) -> None:
        if call.modifiers:
            message = f"`{call.name}` is a subroutine, and only gates take modifiers"
            self.context.error("wrong-call-form", message, call.span)
            return
        meant = f"{call.name}({', '.join(node.span.text for node in (*call.arguments, *call.operands))});"
        message = f"`{call.name}` is a subroutine, not a gate, so all its arguments go in brackets: `{meant}`"
        self.context.report(Diagnostic("wrong-call-form", message, call.span, replacement=meant))
