"""How gates, functions and declarations are written and what they mean, for signature help, hover and completion."""

from __future__ import annotations

from dataclasses import dataclass, replace

from qdebug.language.gates.table import GateSpec
from qdebug.language.program.conditions import CONDITION_FUNCTIONS, PAULIS, STATE_FUNCTIONS
from qdebug.language.program.operators import FUNCTIONS
from qdebug.language.program.program import Program
from qdebug.language.program.statements import GateDefinition, Subroutine
from qdebug.language.program.values import Qubits, format_value
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.near_misses import is_assertion_comment
from qdebug.language.qasm.assertions.state import Targets
from qdebug.language.qasm.checker.context import Symbol
from qdebug.language.qasm.lexer import Token
from qdebug.language.qasm.printer import format_type
from qdebug_lsp.features.syntax import comment_at, open_brackets, statement_so_far
from qdebug_lsp.workspace import FileView

# How each modifier is written, and what it does.
MODIFIERS = {
    "ctrl": ("ctrl(n) @ gate", "Adds n controls, one by default, before the operands. The gate acts if all are 1."),
    "negctrl": ("negctrl(n) @ gate", "Adds n controls, one by default, before the operands. It acts if all are 0."),
    "inv": ("inv @ gate", "The inverse of the gate."),
    "pow": ("pow(k) @ gate", "The gate raised to the power k."),
}
_MOST_CONTROLS = 16


@dataclass(frozen=True, slots=True)
class Signature:
    """How a gate or a function is called. A gate has `operands`, and a subroutine has None."""

    name: str
    parameters: tuple[str, ...]
    operands: tuple[str, ...] | None
    meaning: str
    suffix: str = ""

    def layout(self) -> tuple[str, list[tuple[int, int]]]:
        """Its text, and where each parameter and then each operand stands in that."""
        label, places = self.name, []
        brackets = ("(", ")") if self.parameters or self.operands is None else ("", "")
        for words, (opening, closing) in ((self.parameters, brackets), (self.operands, (" ", ""))):
            if words is not None:
                label += opening
                for index, word in enumerate(words):
                    if index:
                        label += ", "
                    places.append((len(label), len(label) + len(word)))
                    label += word
                label += closing
        return label.rstrip() + self.suffix, places

    def __str__(self) -> str:
        return self.layout()[0]


def _numbered(word: str, count: int) -> tuple[str, ...]:
    return (word,) if count == 1 else tuple(f"{word}{number + 1}" for number in range(count))


def gate_signature(spec: GateSpec) -> Signature:
    controls = ("controls…",) if spec.variadic else _numbered("control", spec.controls)
    operands = controls + _numbered("target" if controls else "qubit", spec.targets)
    summary = spec.summary if spec.summary.startswith("u") else spec.summary[0].upper() + spec.summary[1:]
    return Signature(spec.name, spec.parameters, operands, f"{summary}.")


def function_signature(name: str) -> Signature:
    if name in PAULIS:
        return Signature(name, ("qubits",), None, f"In `expval`: the Pauli {name} on each of these qubits.")
    if name in STATE_FUNCTIONS:
        function = STATE_FUNCTIONS[name]
        return Signature(name, function.parameters, None, f"In `assert-that`: the {function.summary}.")
    return Signature(name, FUNCTIONS[name].parameters, None, f"Built in: {FUNCTIONS[name].summary}.")


def _own_signature(node: GateDefinition | Subroutine, version: int) -> Signature:
    if isinstance(node, GateDefinition):
        parameters, qubits = (tuple(each.name for each in group) for group in (node.parameters, node.qubits))
        return Signature(node.name, parameters, qubits, comment_above(node))
    typed = (f"{format_type(each.type, version) if each.type else ''} {each.name}".strip() for each in node.parameters)
    returns = f" -> {format_type(node.returns, version)}" if node.returns else ""
    return Signature(node.name, tuple(typed), None, comment_above(node), returns)


def declaration_of(symbol: Symbol, version: int) -> str:
    node, fact = symbol.node, symbol.fact
    if isinstance(node, (GateDefinition, Subroutine)):
        return f"{symbol.kind} {_own_signature(node, version)}"
    qualifier = symbol.kind if symbol.kind in ("const", "input", "output") else ""
    kind = "" if fact is None else str(fact.type) if fact.sized else fact.type.kind
    is_known = symbol.kind == "const" and fact and fact.value is not None and not isinstance(fact.value, Qubits)
    value = f"= {format_value(fact.value)[:200]}" if is_known and fact and fact.value is not None else ""
    return " ".join(filter(None, (qualifier, kind, symbol.name, value)))


def comment_above(node: GateDefinition | Subroutine) -> str:
    """The `//` lines directly above a definition."""
    lines: list[str] = []
    for number in range(node.span.line - 1, 0, -1):
        text = node.span.source.line_text(number).strip()
        if not text.startswith("//") or text.startswith("//%"):
            break
        lines.append(text.lstrip("/ "))
    return escaped(" ".join(reversed(lines)))


def escaped(text: str) -> str:
    """Text that Markdown shows as it is."""
    return "".join(f"\\{character}" if character in "\\`*_[]<>#|&~!" else character for character in text)


def signature_at(view: FileView, offset: int) -> tuple[Signature, int] | None:
    """The signature of the call that is being typed, and which of its parameters and operands is at the offset."""
    comment = comment_at(view, offset)
    if comment and not is_assertion_comment(comment.text):
        return None
    tokens, program = statement_so_far(view, offset), view.program
    words = [each.span.text for each in tokens]
    if not words or words[0] in ("gate", "def", "extern", "opaque"):
        return None
    outside, *brackets = open_brackets(tokens)
    first = max((index + 1 for index, word in enumerate(words) if word == "@"), default=0)
    gate = _gate(program, words[first], _added_controls(words[:first])) if words[first:] else None
    for index, commas in reversed(brackets):
        if words[index] == "(" and gate and index == first + 1:
            return gate, commas if commas < len(gate.parameters) else len(gate.layout()[1])
        if words[index] == "(" and index and (function := _function(program, words[index - 1])):
            return function, commas
    if words[0] in ASSERTIONS:
        form = ASSERTIONS[words[0]]
        before, operand, after = form.usage.partition(f" {Targets.usage}")
        return Signature(before, (), tuple(operand.split()), form.summary, after), 0
    if gate is None or _is_at_name(tokens[first:], offset):
        return None
    return gate, len(gate.parameters) + _operand(gate, outside[1])


def _is_at_name(tokens: list[Token], offset: int) -> bool:
    return len(tokens) == 1 and tokens[0].span.end == offset


def _operand(gate: Signature, commas: int) -> int:
    """The index of the operand being typed. With any number of controls, nothing tells where those end."""
    operands = gate.operands or ()
    return min(commas, operands.index("controls…")) if "controls…" in operands else commas


def _gate(program: Program, name: str, controls: int) -> Signature | None:
    if name in program.gates:
        signature = _own_signature(program.gates[name], program.version)
    elif name not in program.subroutines and (spec := program.built_in_gate(name)):
        signature = gate_signature(spec)
    else:
        return None
    return replace(signature, operands=_numbered("ctrl", controls) + (signature.operands or ()))


def _added_controls(words: list[str]) -> int:
    total = 0
    for index in (index for index, word in enumerate(words) if word in ("ctrl", "negctrl")):
        count = words[index + 2] if words[index + 1] == "(" else "1"
        total += int(count) if count.isdecimal() and len(count) < 3 else 1
    return min(total, _MOST_CONTROLS)


def _function(program: Program, name: str) -> Signature | None:
    if name in program.subroutines:
        return _own_signature(program.subroutines[name], program.version)
    return function_signature(name) if name in FUNCTIONS or name in CONDITION_FUNCTIONS else None
