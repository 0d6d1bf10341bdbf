"""The signature of the call that is being typed."""

from __future__ import annotations

from dataclasses import replace

from qdebug.language.program.conditions import CONDITION_FUNCTIONS
from qdebug.language.program.functions import FUNCTIONS
from qdebug.language.program.program import Program
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.near_misses import is_assertion_comment
from qdebug.language.qasm.assertions.state import Targets
from qdebug.language.qasm.lexer import Token
from qdebug_lsp.features import vocabulary
from qdebug_lsp.features.syntax import comment_at, open_brackets, statement_so_far
from qdebug_lsp.features.vocabulary import Signature
from qdebug_lsp.workspace import View

_MOST_CONTROLS = 16


def signature_at(view: View, offset: int) -> tuple[Signature, int] | None:
    """With the place, among its parameters and then its operands, of the one at the offset."""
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
    """Nothing tells where any number of controls ends."""
    operands = gate.operands or ()
    return min(commas, operands.index("controls…")) if "controls…" in operands else commas


def _gate(program: Program, name: str, controls: int) -> Signature | None:
    if name in program.gates:
        signature = vocabulary.own_signature(program.gates[name], program.version)
    elif name not in program.subroutines and (spec := program.built_in_gate(name)):
        signature = vocabulary.gate_signature(spec)
    else:
        return None
    return replace(signature, operands=vocabulary.numbered("ctrl", controls) + (signature.operands or ()))


def _added_controls(words: list[str]) -> int:
    total = 0
    for index in (index for index, word in enumerate(words) if word in ("ctrl", "negctrl")):
        count = words[index + 2] if words[index + 1] == "(" else "1"
        total += int(count) if count.isdecimal() and len(count) < 3 else 1
    return min(total, _MOST_CONTROLS)


def _function(program: Program, name: str) -> Signature | None:
    if name in program.subroutines:
        return vocabulary.own_signature(program.subroutines[name], program.version)
    return vocabulary.function_signature(name) if name in FUNCTIONS or name in CONDITION_FUNCTIONS else None
