"""What a word means, as Markdown: at once from the text, and for qubits and the program's own gates from a run."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from qdebug.checks.assertions.kets import format_entry
from qdebug.checks.testing.expectation import PREFIX
from qdebug.checks.testing.suite import EXPECTATIONS, SETTINGS, SUMMARIES
from qdebug.language.gates.kernel import operator
from qdebug.language.gates.matrices import Matrix
from qdebug.language.gates.table import BASES, GateSpec
from qdebug.language.program import expressions as e
from qdebug.language.program import statements as s
from qdebug.language.program.conditions import CONDITION_FUNCTIONS
from qdebug.language.program.evaluation import Evaluator
from qdebug.language.program.operators import FUNCTIONS
from qdebug.language.program.values import CONSTANTS, Value
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.prose import rounded
from qdebug.language.source.text import Span
from qdebug.report.formats.text import aligned
from qdebug_lsp.features import signatures
from qdebug_lsp.features.problems import hint_for
from qdebug_lsp.features.signatures import escaped
from qdebug_lsp.features.syntax import comment_at, is_quantum, nodes_at, word_at
from qdebug_lsp.settings import IN_THE_EDITOR
from qdebug_lsp.simulation import questions
from qdebug_lsp.simulation.background import NoResult
from qdebug_lsp.simulation.verdicts import CheckedProgram
from qdebug_lsp.workspace import FileView

# Runs a function of `simulation` on the view's program, with these arguments. Raises `NoResult`.
Ask = Callable[..., Awaitable[Any]]
_SHOWN_PATHS = 4
_MOST_MATRIX_QUBITS = 3
_C, _S = "cos(theta/2)", "sin(theta/2)"
# For a call whose angles are not known.
_FORMULAS = {
    "p": (("1", "0"), ("0", "e^(i lambda)")),
    "rx": ((_C, f"-i {_S}"), (f"-i {_S}", _C)),
    "ry": ((_C, f"-{_S}"), (_S, _C)),
    "rz": (("e^(-i theta/2)", "0"), ("0", "e^(i theta/2)")),
    "u": ((_C, f"-e^(i lambda) {_S}"), (f"e^(i phi) {_S}", f"e^(i (phi + lambda)) {_C}")),
    "std_u3": (
        (f"e^(-i (phi + lambda)/2) {_C}", f"-e^(-i (phi - lambda)/2) {_S}"),
        (f"e^(i (phi - lambda)/2) {_S}", f"e^(i (phi + lambda)/2) {_C}"),
    ),
}


async def hover(view: FileView, offset: int, checked: CheckedProgram | None, ask: Ask) -> tuple[Span, str] | None:
    word = word_at(view, offset)
    if word is None:
        return None
    nodes = nodes_at(view, word.span.start + 1)
    symbol = view.unit.analysis.symbols.at(view.source, word.span.start + 1)
    paragraphs = _built_in(view, word.span, nodes, checked)
    if symbol:
        paragraphs = [_code(signatures.declaration_of(symbol, view.program.version))]
        if isinstance(symbol.node, (s.GateDefinition, s.Subroutine)):
            paragraphs.append(signatures.comment_above(symbol.node))
        if isinstance(symbol.node, s.GateDefinition):
            paragraphs += await _own_matrix(symbol.node, _angles(view, _call_named(nodes, word.span)), ask)
    if word.kind == "physical" or (symbol and is_quantum(symbol)):
        paragraphs = (paragraphs or [_code(f"qubit {word.span.text}")]) + await _state(view, word.span, nodes, ask)
    return (word.span, "\n\n".join(filter(None, paragraphs))) if paragraphs else None


def _code(text: str, language: str = "openqasm") -> str:
    return f"```{language}\n{text}\n```"


def _call_named(nodes: list[e.Node], word: Span) -> s.GateCall | None:
    return next((each for each in nodes if isinstance(each, s.GateCall) and each.name_span == word), None)


def _built_in(view: FileView, word: Span, nodes: list[e.Node], checked: CheckedProgram | None) -> list[str]:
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
        signature = signatures.function_signature(name)
        return [_code(str(signature)), signature.meaning]
    if name in signatures.MODIFIERS and not call:
        return [_code(signatures.MODIFIERS[name][0]), signatures.MODIFIERS[name][1]]
    if call and (spec := view.program.built_in_gate(name, len(call.arguments))):
        signature, angles = signatures.gate_signature(spec), _angles(view, call)
        angles = angles if len(call.arguments) == len(spec.parameters) else None if spec.parameters else ()
        note = "The matrix is that of the gate without its modifiers." if call.modifiers else ""
        matrix = _built_in_matrix(spec, angles, signature.operands or ())
        return [_code(str(signature)), signature.meaning, *matrix, note if matrix else ""]
    return [_code(f"const float {name} = {CONSTANTS[name]!r}")] if name in CONSTANTS else []


class _ConstantReader(Evaluator):
    """Works out an expression that uses only constants, and raises `InputError` for any other."""

    def __init__(self, view: FileView) -> None:
        self._references = view.unit.analysis.symbols.references

    def named(self, reference: e.Reference) -> Value | None:
        symbol = self._references.get(reference.name_span)
        if symbol is None:
            return super().named(reference)
        return symbol.fact.value if symbol.kind == "const" and symbol.fact else None

    def call(self, node: e.Call) -> Value:
        if node.name_span in self._references:
            raise InputError("not-constant", f"`{node.name}` is a subroutine")
        return super().call(node)


def _angles(view: FileView, call: s.GateCall | None) -> tuple[float, ...] | None:
    try:
        return tuple(map(_ConstantReader(view).real, call.arguments)) if call else None
    except InputError:
        return None


async def _own_matrix(gate: s.GateDefinition, angles: tuple[float, ...] | None, ask: Ask) -> list[str]:
    if gate.body is not None and len(gate.qubits) <= _MOST_MATRIX_QUBITS and len(angles or ()) == len(gate.parameters):
        with suppress(NoResult):
            matrix = await ask(questions.gate_matrix, gate.name, angles or ())
            return _describe_matrix(matrix, [each.name for each in gate.qubits])
    return []


async def _state(view: FileView, word: Span, nodes: list[e.Node], ask: Ask) -> list[str]:
    if not any(isinstance(each, e.Reference) and each.name_span == word for each in nodes):
        return []
    try:
        seen: questions.SeenState = await ask(questions.state_at, view.unit.sources.index(view.source), word.start)
    except NoResult as reason:
        return [escaped(f"No state: {IN_THE_EDITOR.text(str(reason))}.")]
    paragraphs = [escaped(f"{seen.names}{seen.when}:")]
    for (before, after), probability in list(seen.cases.items())[:_SHOWN_PATHS]:
        odds = [f"with probability {rounded(probability, 4)}"] if probability < 1 - 1e-9 else []
        lines = [before] if after is None else [f"before  {before}", f"after   {after}"]
        paragraphs.append(_code(IN_THE_EDITOR.text("\n".join([*odds, *lines])), "text"))
    if len(seen.cases) > _SHOWN_PATHS or seen.is_partial:
        paragraphs.append("Other measurement paths are not shown.")
    return paragraphs


def _built_in_matrix(spec: GateSpec, angles: Sequence[float] | None, operands: Sequence[str]) -> list[str]:
    """Paragraphs of Markdown. Of a wide gate, only the matrix that its controls apply."""
    is_whole = not spec.variadic and spec.controls + spec.targets <= _MOST_MATRIX_QUBITS and angles is not None
    caption = [] if is_whole or not (spec.controls or spec.variadic) else ["Where all controls are 1, it applies:"]
    if angles is None:
        return [*caption, _matrix_block(_FORMULAS[spec.base])] if spec.base in _FORMULAS else []
    if not 0 < spec.targets <= _MOST_MATRIX_QUBITS:
        return []
    shown = spec if is_whole else BASES[spec.base]
    qubits = range(shown.controls + shown.targets)
    return [*caption, *_describe_matrix(operator([shown.gate(angles, qubits)], qubits), operands[-len(qubits) :])]


def _describe_matrix(matrix: Matrix, operands: Sequence[str]) -> list[str]:
    table = _matrix_block([[format_entry(value) for value in row] for row in matrix.tolist()])
    order = f"Rows and columns count up in `|{' '.join(reversed(operands))}>`."
    return [table, order] if len(operands) > 1 else [table]


def _matrix_block(rows: Sequence[Sequence[str]]) -> str:
    lines = aligned(rows, to_right=True)
    return "```text\n" + "".join(f"│ {line} │\n" for line in lines) + "```"
