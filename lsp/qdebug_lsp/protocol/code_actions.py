"""Code actions."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from lsprotocol import types as lsp

from qdebug.language.source.text import Span
from qdebug_lsp.features import actions
from qdebug_lsp.features.problems import EditorProblem
from qdebug_lsp.protocol.server import Handlers, Server
from qdebug_lsp.simulation import suggestions
from qdebug_lsp.simulation.suggestions import Proposal
from qdebug_lsp.simulation.verdicts import written_assertions
from qdebug_lsp.simulation.worker import NoResult
from qdebug_lsp.workspace import View

handlers = Handlers()
_FIX, _REWRITE = lsp.CodeActionKind.QuickFix, lsp.CodeActionKind.RefactorRewrite


@handlers.on(lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.CodeActionOptions([_FIX, _REWRITE]))
async def code_actions(ls: Server, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    view = ls.files.view(params.text_document.uri)
    declared = ls.client_can("text_document.code_action")
    # Every action is an edit, which a client that takes only commands could not apply.
    if view is None or (declared and not declared.code_action_literal_support):
        return []
    selection, found = ls.places.span(view.source, params.range), []
    if _is_wanted(_FIX, params.context.only):
        found += await _fixes(ls, view, selection)
    # An editor asks by itself whenever the cursor moves, and that must not start simulations.
    if _is_wanted(_REWRITE, params.context.only) and params.context.trigger_kind != lsp.CodeActionTriggerKind.Automatic:
        found += [_action(ls, each, _REWRITE) for each in await _rewrites(ls, view, selection)]
    return found if ls.files.view(params.text_document.uri) is view else []


def _is_wanted(kind: lsp.CodeActionKind, only: Sequence[str] | None) -> bool:
    return not only or any(kind.value.startswith(each) for each in only)


def _action(
    ls: Server,
    proposal: Proposal,
    kind: lsp.CodeActionKind,
    mended: Sequence[EditorProblem] = (),
    is_best: bool = False,
) -> lsp.CodeAction:
    diagnostics = [ls.diagnostic(each) for each in mended] or None
    return lsp.CodeAction(proposal.title, kind, diagnostics, is_best or None, edit=ls.edit(proposal.edits))


async def _fixes(ls: Server, view: View, selection: Span) -> list[lsp.CodeAction]:
    problems = ls.problems(view.unit)
    here = [each for each in problems if actions.touches(each.span, selection)]
    found = [_action(ls, proposal, _FIX, [each], True) for each in here if (proposal := actions.correction(each))]
    failures = [each for each in problems if each.is_failed_assertion]
    places = [span for each in failures for span in (each.span, *(span for span, _ in each.related))]
    if any(actions.touches(span, selection) for span in places):
        repairs = await ls.background.repairs(view.unit)
        mended = [each for each in failures if each.span.source is view.source]
        found += [_action(ls, each, _FIX, mended, rank == 0) for rank, each in enumerate(repairs)]
    return found + [_action(ls, proposal, _FIX, [each]) for each in here for proposal in actions.silencings(view, each)]


async def _rewrites(ls: Server, view: View, selection: Span) -> list[Proposal]:
    gate, line = actions.gate_at(view, selection.start), selection.line
    found = list(actions.claims_after(view, gate)) if gate else []
    if view.source is not view.program.source:
        return found
    with suppress(NoResult):
        if any(actions.touches(each.span, selection) for each in written_assertions(view.program)):
            found += await ls.background.ask(view.unit, suggestions.refinements, line)
        elif gate or not view.source.line_text(line).strip():
            below = view.source.line_of(gate.span.end) + 1 if gate else line
            found += await ls.background.ask(view.unit, suggestions.pinned_state, below)
    return found
