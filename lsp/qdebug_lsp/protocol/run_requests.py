"""Requests about running a program: verdicts, lenses, tests, lanes, and the code actions that follow from them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams

from qdebug.language.source.text import Span
from qdebug_lsp.features import actions
from qdebug_lsp.features.outline import lenses
from qdebug_lsp.features.problems import EditorProblem, hints
from qdebug_lsp.protocol.places import path_of
from qdebug_lsp.protocol.server import EditorServer, HandlerList
from qdebug_lsp.simulation import questions
from qdebug_lsp.simulation.background import NoResult
from qdebug_lsp.simulation.questions import Proposal
from qdebug_lsp.simulation.verdicts import written_assertions
from qdebug_lsp.workspace import FileView

handlers = HandlerList()
_FIX, _REWRITE = lsp.CodeActionKind.QuickFix, lsp.CodeActionKind.RefactorRewrite


@handlers.on(lsp.TEXT_DOCUMENT_INLAY_HINT)
def inlay_hints(ls: EditorServer, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    view = ls.files.view(params.text_document.uri)
    if view is None or not ls.files.settings.inlay_hints:
        return []
    found = hints(ls.background.results(view.unit).checked, ls.places.span(view.source, params.range))
    return [
        lsp.InlayHint(ls.places.range(each.after).end, each.label, tooltip=each.tooltip, padding_left=True)
        for each in found
    ]


@handlers.on(lsp.TEXT_DOCUMENT_CODE_LENS)
def code_lenses(ls: EditorServer, params: lsp.CodeLensParams) -> list[lsp.CodeLens]:
    uri = params.text_document.uri
    view = ls.files.own_view(uri)
    found = []
    for lens in lenses(view) if view and ls.files.settings.code_lens else ():
        argument = {"uri": uri, "test": lens.test} if lens.test else {"uri": uri}
        found.append(
            lsp.CodeLens(ls.places.range(lens.span), lsp.Command(lens.title, lens.command, arguments=[argument]))
        )
    return found


@handlers.on("qdebug/tests")
def tests(ls: EditorServer, params: Any) -> dict[str, object]:
    """Lists the tests of a file, which need not be open."""
    uri = getattr(params, "uri", None)
    if not isinstance(uri, str):
        raise JsonRpcInvalidParams("qdebug/tests takes {uri}")
    view, path = ls.files.own_view(uri), path_of(uri)
    source = ls.files.source_at(path) if path and not view else None
    unit = view.unit if view else source and ls.files.read(source)
    return {
        "tests": [
            {
                "name": test.name,
                "range": ls.places.range(test.definition.span),
                "selectionRange": ls.places.range(test.definition.name_span),
            }
            for test in (unit.suite.tests if unit else ())
        ]
    }


@handlers.on("qdebug/lanes")
def lanes(ls: EditorServer, params: Any) -> dict[str, object]:
    """Lists the lanes that `compare` takes, for an editor to offer."""
    from qdebug.comparison.lanes.names import ROUTES

    return {"lanes": [{"name": name, "summary": route.summary} for name, route in ROUTES.items()]}


@handlers.on(lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.CodeActionOptions([_FIX, _REWRITE]))
async def code_actions(ls: EditorServer, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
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
    ls: EditorServer,
    proposal: Proposal,
    kind: lsp.CodeActionKind,
    mended: Sequence[EditorProblem] = (),
    is_best: bool = False,
) -> lsp.CodeAction:
    diagnostics = [ls.diagnostic(each) for each in mended] or None
    return lsp.CodeAction(proposal.title, kind, diagnostics, is_best or None, edit=ls.edit(proposal.edits))


async def _fixes(ls: EditorServer, view: FileView, selection: Span) -> list[lsp.CodeAction]:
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


async def _rewrites(ls: EditorServer, view: FileView, selection: Span) -> list[Proposal]:
    gate, line = actions.gate_at(view, selection.start), selection.line
    found = list(actions.claims_after(view, gate)) if gate else []
    if view.source is not view.program.source:
        return found
    with suppress(NoResult):
        if any(actions.touches(each.span, selection) for each in written_assertions(view.program)):
            found += await ls.background.ask(view.unit, questions.refinements, line)
        elif gate or not view.source.line_text(line).strip():
            below = view.source.line_of(gate.span.end) + 1 if gate else line
            found += await ls.background.ask(view.unit, questions.pinned_state, below)
    return found
