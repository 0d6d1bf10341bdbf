"""Requests about running a program: verdicts, lenses and tests."""

from __future__ import annotations

from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams

from qdebug_lsp.features.hints import hints
from qdebug_lsp.features.lenses import lenses
from qdebug_lsp.protocol.places import path_of
from qdebug_lsp.protocol.server import Handlers, Server

handlers = Handlers()


@handlers.on(lsp.TEXT_DOCUMENT_INLAY_HINT)
def inlay_hints(ls: Server, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    view = ls.files.view(params.text_document.uri)
    if view is None or not ls.files.settings.inlay_hints:
        return []
    found = hints(ls.background.results(view.unit).checked, ls.places.span(view.source, params.range))
    return [
        lsp.InlayHint(ls.places.range(each.after).end, each.label, tooltip=each.tooltip, padding_left=True)
        for each in found
    ]


@handlers.on(lsp.TEXT_DOCUMENT_CODE_LENS)
def code_lenses(ls: Server, params: lsp.CodeLensParams) -> list[lsp.CodeLens]:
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
def tests(ls: Server, params: Any) -> dict[str, object]:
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
