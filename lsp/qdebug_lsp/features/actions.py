"""Edits that the text alone suggests: corrections, comments that silence a warning, and new assertions."""

from __future__ import annotations

from collections.abc import Iterator

from qdebug.checks.lint.rules import RULES, silencing_comment
from qdebug.language.program import statements as s
from qdebug.language.program.program import all_statements, bodies
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.state import Targets
from qdebug.language.source.prose import quoted
from qdebug.language.source.text import Span
from qdebug.repair.outline import CodeBlock
from qdebug.repair.text.edits import TextEdit, indentation
from qdebug.repair.text.openqasm import insert_after, is_braced
from qdebug_lsp.features.problems import EditorProblem
from qdebug_lsp.features.syntax import comment_at, covers
from qdebug_lsp.simulation.questions import Proposal
from qdebug_lsp.simulation.verdicts import prefers_comments
from qdebug_lsp.workspace import FileView


def touches(span: Span, selection: Span) -> bool:
    """Whether they share a line. The cursor is seldom right on the word."""
    source = selection.source
    return (
        span.source is source
        and span.line <= source.line_of(selection.end)
        and selection.line <= source.line_of(span.end)
    )


def correction(problem: EditorProblem) -> Proposal | None:
    old, new = problem.span.text, problem.replacement
    if new is None:
        return None
    title = f"Change {quoted(old)} to {quoted(new)}"
    if not old or new.startswith(old):
        title = f"Insert {quoted(new.removeprefix(old))}" if not new[len(old) :].isalnum() else title
    elif not new:
        title = f"Remove {quoted(old)}" if old.isprintable() else "Remove the invisible character"
    return Proposal(title, [TextEdit(problem.span, new)])


def silencings(view: FileView, problem: EditorProblem) -> Iterator[Proposal]:
    if problem.severity != "warning" or problem.code not in RULES:
        return
    span, source, rule = problem.span, view.source, problem.code
    line = source.line_span(span.line)
    if comment_at(view, line.end) is None and not any(comment_at(view, at) for at in (span.start, span.end)):
        edit = TextEdit(Span(source, line.end, line.end), f"  {silencing_comment(rule)}")
    else:
        text = silencing_comment(rule) + source.newline + indentation(span)
        edit = TextEdit(Span(source, line.start, line.start), text)
    if comment_at(view, edit.span.start) is None:
        yield Proposal(f"Ignore {rule} on this line", [edit])
    top = TextEdit(Span(source, 0, 0), silencing_comment(rule, whole_file=True) + source.newline)
    yield Proposal(f"Ignore {rule} in this file", [top])


def gate_at(view: FileView, offset: int) -> s.GateCall | None:
    """The gate at an offset, or else the last on its line, if a statement can follow it in its block."""
    line = view.source.line_of(offset)
    tops = [each for each in view.statements if touches(each.span, Span(view.source, offset, offset))]
    around = list(all_statements(tops))
    unbraced = {
        each
        for owner in around
        for body in bodies(owner)
        if body and not is_braced(CodeBlock(body, owner))
        for each in body
    }
    gates = [each for each in around if isinstance(each, s.GateCall) and each.operands and each not in unbraced]
    on_line = [each for each in gates if each.span.line == line]
    return next((each for each in gates if covers(each.span, offset)), on_line[-1] if on_line else None)


def claims_after(view: FileView, gate: s.GateCall) -> Iterator[Proposal]:
    """Each kind of assertion that needs only the gate's qubits. Whether it holds is for the check to say."""
    targets = ", ".join(each.span.text for each in gate.operands)
    symbol = view.unit.analysis.symbols.references.get(gate.operands[0].name_span)
    is_register = not gate.operands[0].subscripts and symbol and symbol.fact and symbol.fact.type.length > 1
    prefix = "//% " if prefers_comments(view.program) else ""
    qubits = max(len(gate.operands), 2 if is_register else 1)
    for form in ASSERTIONS.values():
        if form.parts == (Targets,) and form.least_qubits <= qubits:
            assertion = f"{form.keyword} {targets}"
            yield Proposal(f"Insert {assertion}", [insert_after(gate, [f"{prefix}{assertion};"])])
