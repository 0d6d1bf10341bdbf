"""What a word means, as Markdown: at once from the text, and for qubits and the program's own gates from a run."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from qdebug.checks.testing.expectation import PREFIX
from qdebug.checks.testing.suite import EXPECTATIONS, SETTINGS, SUMMARIES
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.conditions import CONDITION_FUNCTIONS
from qdebug.language.program.evaluation import Evaluator
from qdebug.language.program.functions import FUNCTIONS
from qdebug.language.program.values import CONSTANTS, Value
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import rounded
from qdebug.language.source.text import Span
from qdebug_lsp.features import vocabulary
from qdebug_lsp.features.hints import hint_for
from qdebug_lsp.features.matrices import MOST_QUBITS, built_in_matrix, describe_matrix
from qdebug_lsp.features.syntax import comment_at, is_quantum, nodes_at, word_at
from qdebug_lsp.features.vocabulary import escaped
from qdebug_lsp.settings import IN_THE_EDITOR
from qdebug_lsp.simulation import states
from qdebug_lsp.simulation.verdicts import CheckedProgram
from qdebug_lsp.simulation.worker import NoResult
from qdebug_lsp.workspace import View

# Runs a function of `simulation` on the view's program, with these arguments. Raises `NoResult`.
Ask = Callable[..., Awaitable[Any]]
_SHOWN_PATHS = 4


async def hover(view: View, offset: int, checked: CheckedProgram | None, ask: Ask) -> tuple[Span, str] | None:
    word = word_at(view, offset)
    if word is None:
        return None
    nodes = nodes_at(view, word.span.start + 1)
    symbol = view.unit.analysis.symbols.at(view.source, word.span.start + 1)
    paragraphs = _built_in(view, word.span, nodes, checked)
    if symbol:
        paragraphs = [_code(vocabulary.declaration_of(symbol, view.program.version))]
        if isinstance(symbol.node, (s.GateDefinition, s.Subroutine)):
            paragraphs.append(vocabulary.comment_above(symbol.node))
        if isinstance(symbol.node, s.GateDefinition):
            paragraphs += await _own_matrix(symbol.node, _angles(view, _call_named(nodes, word.span)), ask)
    if word.kind == "physical" or (symbol and is_quantum(symbol)):
        paragraphs = (paragraphs or [_code(f"qubit {word.span.text}")]) + await _state(view, word.span, nodes, ask)
    return (word.span, "\n\n".join(filter(None, paragraphs))) if paragraphs else None


def _code(text: str, language: str = "openqasm") -> str:
    return f"```{language}\n{text}\n```"


def _call_named(nodes: list[e.Node], word: Span) -> s.GateCall | None:
    return next((each for each in nodes if isinstance(each, s.GateCall) and each.name_span == word), None)


def _built_in(view: View, word: Span, nodes: list[e.Node], checked: CheckedProgram | None) -> list[str]:
    name, call = word.text, _call_named(nodes, word)
    if name in ASSERTIONS:
        form, meaning = ASSERTIONS[name].usage, ASSERTIONS[name].summary
        hints = [
            hint_for(each) for each in (checked.verdicts if checked else ()) if each.span in (n.span for n in nodes)
        ]
        verdicts = [line for hint in hints for line in (f"**{hint.label}**", *map(escaped, hint.tooltip.splitlines()))]
        return [_code(form), meaning, *verdicts]
    if comment_at(view, word.end) and not any(isinstance(each, s.Assertion) for each in nodes):
        example = (SETTINGS | EXPECTATIONS).get(name)
        return [_code(f"{PREFIX} {example}"), SUMMARIES[name]] if example else []
    is_function = any(isinstance(each, e.Call) and each.name_span == word for each in nodes)
    if is_function and (name in FUNCTIONS or name in CONDITION_FUNCTIONS):
        signature = vocabulary.function_signature(name)
        return [_code(str(signature)), signature.meaning]
    if name in vocabulary.MODIFIERS and not call:
        return [_code(vocabulary.MODIFIERS[name][0]), vocabulary.MODIFIERS[name][1]]
    if call and (spec := view.program.built_in_gate(name, len(call.arguments))):
        signature, angles = vocabulary.gate_signature(spec), _angles(view, call)
        angles = angles if len(call.arguments) == len(spec.parameters) else None if spec.parameters else ()
        note = "The matrix is that of the gate without its modifiers." if call.modifiers else ""
        matrix = built_in_matrix(spec, angles, signature.operands or ())
        return [_code(str(signature)), signature.meaning, *matrix, note if matrix else ""]
    return [_code(f"const float {name} = {CONSTANTS[name]!r}")] if name in CONSTANTS else []


class _Constants(Evaluator):
    def __init__(self, view: View) -> None:
        self._references = view.unit.analysis.symbols.references

    def read(self, reference: e.Reference) -> Value:
        symbol = self._references.get(reference.name_span)
        known = symbol.fact.value if symbol and symbol.kind == "const" and symbol.fact else None
        value = known if symbol else CONSTANTS.get(reference.name)
        if value is None:
            raise InputError("not-constant", f"`{reference.name}` is not a constant")
        return self.subscripted(value, reference)

    def call(self, node: e.Call) -> Value:
        if node.name_span in self._references:
            raise InputError("not-constant", f"`{node.name}` is a subroutine")
        return super().call(node)

    def measure(self, node: e.Measure) -> Value:
        raise InputError("not-constant", "a measurement is not a constant")


def _angles(view: View, call: s.GateCall | None) -> tuple[float, ...] | None:
    try:
        return tuple(map(_Constants(view).real, call.arguments)) if call else None
    except InputError:
        return None


async def _own_matrix(gate: s.GateDefinition, angles: tuple[float, ...] | None, ask: Ask) -> list[str]:
    if gate.body is not None and len(gate.qubits) <= MOST_QUBITS and len(angles or ()) == len(gate.parameters):
        with suppress(NoResult):
            matrix = await ask(states.gate_matrix, gate.name, angles or ())
            return describe_matrix(matrix, [each.name for each in gate.qubits])
    return []


async def _state(view: View, word: Span, nodes: list[e.Node], ask: Ask) -> list[str]:
    if not any(isinstance(each, e.Reference) and each.name_span == word for each in nodes):
        return []
    try:
        seen: states.SeenState = await ask(states.state_at, view.unit.sources.index(view.source), word.start)
    except NoResult as reason:
        return [escaped(f"No state: {IN_THE_EDITOR.text(str(reason))}.")]
    paragraphs = [escaped(f"{seen.names}{seen.when}:")]
    for (before, after), probability in list(seen.cases.items())[:_SHOWN_PATHS]:
        odds = [f"with probability {rounded(probability, 4)}"] if probability < 1 - 1e-9 else []
        lines = [before] if after is None else [f"before  {before}", f"after   {after}"]
        paragraphs.append(_code("\n".join([*odds, *lines]), "text"))
    if len(seen.cases) > _SHOWN_PATHS or seen.is_partial:
        paragraphs.append("Other measurement paths are not shown.")
    return paragraphs
