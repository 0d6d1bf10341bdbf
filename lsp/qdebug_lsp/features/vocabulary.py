"""How things are written, and what they mean: for hover, completion and signature help."""

from __future__ import annotations

from dataclasses import dataclass

from qdebug.language.gates.table import GateSpec
from qdebug.language.program.conditions import PAULIS, STATE_FUNCTIONS
from qdebug.language.program.functions import FUNCTIONS
from qdebug.language.program.statements import GateDefinition, Subroutine
from qdebug.language.program.values import Qubits, format_value
from qdebug.language.qasm.printer import format_type
from qdebug.language.qasm.symbols import Symbol

# word: (how it is written, what it claims)
MODIFIERS = {
    "ctrl": ("ctrl(n) @ gate", "Adds n controls, one by default, before the operands. The gate acts if all are 1."),
    "negctrl": ("negctrl(n) @ gate", "Adds n controls, one by default, before the operands. It acts if all are 0."),
    "inv": ("inv @ gate", "The inverse of the gate."),
    "pow": ("pow(k) @ gate", "The gate raised to the power k."),
}


@dataclass(frozen=True, slots=True)
class Signature:
    """A gate has `operands`, and a subroutine has None."""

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


def numbered(word: str, count: int) -> tuple[str, ...]:
    return (word,) if count == 1 else tuple(f"{word}{number + 1}" for number in range(count))


def gate_signature(spec: GateSpec) -> Signature:
    controls = ("controls…",) if spec.variadic else numbered("control", spec.controls)
    operands = controls + numbered("target" if controls else "qubit", spec.targets)
    summary = spec.summary if spec.summary.startswith("u") else spec.summary[0].upper() + spec.summary[1:]
    return Signature(spec.name, spec.parameters, operands, f"{summary}.")


def function_signature(name: str) -> Signature:
    if name in PAULIS:
        return Signature(name, ("qubits",), None, f"In `expval`: the Pauli {name} on each of these qubits.")
    if name in STATE_FUNCTIONS:
        function = STATE_FUNCTIONS[name]
        return Signature(name, function.parameters, None, f"In `assert-that`: the {function.summary}.")
    return Signature(name, FUNCTIONS[name].parameters, None, f"Built in: {FUNCTIONS[name].summary}.")


def own_signature(node: GateDefinition | Subroutine, version: int) -> Signature:
    if isinstance(node, GateDefinition):
        parameters, qubits = (tuple(each.name for each in group) for group in (node.parameters, node.qubits))
        return Signature(node.name, parameters, qubits, comment_above(node))
    typed = (f"{format_type(each.type, version) if each.type else ''} {each.name}".strip() for each in node.parameters)
    returns = f" -> {format_type(node.returns, version)}" if node.returns else ""
    return Signature(node.name, tuple(typed), None, comment_above(node), returns)


def declaration_of(symbol: Symbol, version: int) -> str:
    node, fact = symbol.node, symbol.fact
    if isinstance(node, (GateDefinition, Subroutine)):
        return f"{symbol.kind} {own_signature(node, version)}"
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
