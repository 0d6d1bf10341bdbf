"""Requests about names and structure."""

from __future__ import annotations

from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from qdebug.language.qasm.checker.context import Symbol
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Span
from qdebug_lsp.features import navigation
from qdebug_lsp.features.highlighting import KINDS, TRAITS, highlights
from qdebug_lsp.features.outline import OutlineEntry, folds, outline
from qdebug_lsp.features.syntax import is_quantum
from qdebug_lsp.protocol.server import EditorServer, HandlerList
from qdebug_lsp.workspace import FileView

handlers = HandlerList()
_Kind = lsp.SymbolKind
_KINDS = {"gate": _Kind.Function, "def": _Kind.Function, "extern": _Kind.Function, "const": _Kind.Constant}


def _name(ls: EditorServer, params: Any) -> tuple[FileView, Span, Symbol] | None:
    cursor = ls.cursor(params)
    found = cursor and navigation.name_at(*cursor)
    return (cursor[0], *found) if cursor and found else None


@handlers.on(lsp.TEXT_DOCUMENT_DEFINITION)
def definition(ls: EditorServer, params: lsp.DefinitionParams) -> lsp.Location | None:
    cursor = ls.cursor(params)
    span = cursor and navigation.definition(*cursor)
    return ls.places.location(span) if span else None


@handlers.on(lsp.TEXT_DOCUMENT_REFERENCES)
def references(ls: EditorServer, params: lsp.ReferenceParams) -> list[lsp.Location] | None:
    if not (found := _name(ls, params)):
        return None
    spans = navigation.references(ls.files, found[0], found[2])
    return [ls.places.location(span) for span in (spans if params.context.include_declaration else spans[1:])]


@handlers.on(lsp.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
def occurrences(ls: EditorServer, params: lsp.DocumentHighlightParams) -> list[lsp.DocumentHighlight] | None:
    if not (found := _name(ls, params)):
        return None
    view, _, symbol = found
    spans = navigation.occurrences(view.unit, symbol)
    return [lsp.DocumentHighlight(ls.places.range(span)) for span in spans if span.source is view.source]


@handlers.on(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
def prepare_rename(ls: EditorServer, params: lsp.PrepareRenameParams) -> lsp.Range | None:
    found = _name(ls, params)
    return ls.places.range(found[1]) if found else None


@handlers.on(lsp.TEXT_DOCUMENT_RENAME)
def rename(ls: EditorServer, params: lsp.RenameParams) -> lsp.WorkspaceEdit | None:
    if not (found := _name(ls, params)):
        return None
    try:
        return ls.edit(navigation.rename(ls.files, found[0], found[2], params.new_name))
    except InputError as refusal:
        raise JsonRpcException(str(refusal), lsp.LSPErrorCodes.RequestFailed) from None


def _kind(symbol: Symbol) -> lsp.SymbolKind:
    return _Kind.Field if is_quantum(symbol) else _KINDS.get(symbol.kind, _Kind.Variable)


@handlers.on(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def symbols(
    ls: EditorServer, params: lsp.DocumentSymbolParams
) -> list[lsp.DocumentSymbol] | list[lsp.SymbolInformation]:
    def converted(entry: OutlineEntry) -> lsp.DocumentSymbol:
        symbol, children = entry.symbol, [converted(each) for each in entry.children]
        whole, name = ls.places.range(symbol.node.span), ls.places.range(symbol.span)
        return lsp.DocumentSymbol(symbol.name, _kind(symbol), whole, name, entry.detail, children=children)

    def flat(entry: OutlineEntry, container: str | None) -> lsp.SymbolInformation:
        place = ls.places.location(entry.symbol.node.span)
        return lsp.SymbolInformation(place, entry.symbol.name, _kind(entry.symbol), container_name=container)

    view = ls.files.view(params.text_document.uri)
    entries = outline(view) if view else []
    if ls.client_can("text_document.document_symbol.hierarchical_document_symbol_support"):
        return [converted(each) for each in entries]
    return [flat(each, None if each is top else top.symbol.name) for top in entries for each in (top, *top.children)]


@handlers.on(lsp.WORKSPACE_SYMBOL)
def workspace_symbols(ls: EditorServer, params: lsp.WorkspaceSymbolParams) -> list[lsp.SymbolInformation]:
    """The global names of the open programs and their includes."""
    found = (each for unit in ls.files.roots() for each in unit.analysis.symbols.definitions if each.scope is None)
    places = {repr(ls.places.location(each.span)): each for each in found if params.query.lower() in each.name.lower()}
    return [lsp.SymbolInformation(ls.places.location(each.span), each.name, _kind(each)) for each in places.values()]


@handlers.on(lsp.TEXT_DOCUMENT_FOLDING_RANGE)
def folding(ls: EditorServer, params: lsp.FoldingRangeParams) -> list[lsp.FoldingRange]:
    view = ls.files.view(params.text_document.uri)
    return [
        lsp.FoldingRange(first - 1, last - 1, kind=lsp.FoldingRangeKind.Comment if is_comment else None)
        for first, last, is_comment in (folds(view) if view else ())
    ]


@handlers.on(lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, lsp.SemanticTokensLegend(KINDS, TRAITS))
def semantic_tokens(ls: EditorServer, params: lsp.SemanticTokensParams) -> lsp.SemanticTokens:
    view = ls.files.view(params.text_document.uri)
    data: list[int] = []
    line, previous = 1, 0
    for span, kind, traits in highlights(view) if view else ():
        lines_down, line = span.line - line, span.line
        since = span.source.line_starts[line - 1] if lines_down else previous
        step, previous = ls.places.length(span.source.text[since : span.start]), span.start
        mask = sum(1 << TRAITS.index(each) for each in traits)
        data += (lines_down, step, ls.places.length(span.text), KINDS.index(kind), mask)
    return lsp.SemanticTokens(data)
