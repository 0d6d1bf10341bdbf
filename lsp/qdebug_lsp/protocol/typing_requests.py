"""Requests that help with typing: completion, signatures, hover and formatting."""

from __future__ import annotations

from functools import lru_cache, partial

from lsprotocol import types as lsp

from qdebug.language.qasm.formatting import format_edits
from qdebug.language.source.diagnostics import QdebugError
from qdebug_lsp.features.completion import complete
from qdebug_lsp.features.hover import hover
from qdebug_lsp.features.signatures import signature_at
from qdebug_lsp.protocol.server import EditorServer, HandlerList

handlers = HandlerList()
_Kind = lsp.CompletionItemKind
_KINDS = {
    "gate": _Kind.Function,
    "function": _Kind.Function,
    "qubit": _Kind.Field,
    "variable": _Kind.Variable,
    "constant": _Kind.Constant,
    "keyword": _Kind.Keyword,
    "assertion": _Kind.Keyword,
    "pragma": _Kind.Snippet,
    "file": _Kind.File,
    "word": _Kind.EnumMember,
}
# A client that lists no kinds knows only those of the protocol's first version.
_FIRST_KINDS = _KINDS | dict.fromkeys(("constant", "word"), _Kind.Value)


def _markup(ls: EditorServer, text: str, capability: str) -> lsp.MarkupContent:
    """Features write Markdown. A client that does not show it gets the same words without the marks."""
    if lsp.MarkupKind.Markdown in (ls.client_can(f"text_document.{capability}") or ()):
        return lsp.MarkupContent(lsp.MarkupKind.Markdown, text)
    return lsp.MarkupContent(lsp.MarkupKind.PlainText, without_markdown(text))


@lru_cache(maxsize=1024)
def without_markdown(text: str) -> str:
    from markdown_it import MarkdownIt

    blocks = []
    for block in MarkdownIt().parse(text):
        if block.children:
            blocks.append("".join("\n" if each.type.endswith("break") else each.content for each in block.children))
        elif block.content:
            blocks.append(block.content.rstrip("\n"))
    return "\n\n".join(blocks)


@handlers.on(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["%", '"', "/", "@"]))
def completion(ls: EditorServer, params: lsp.CompletionParams) -> lsp.CompletionList | None:
    if not (cursor := ls.cursor(params)):
        return None
    typed, suggestions = complete(*cursor)
    trigger = params.context and params.context.trigger_character
    if trigger in ("%", "/", '"') and not any(each.kind in ("pragma", "file") for each in suggestions):
        suggestions = []  # It was an operator.
    takes_snippets = ls.client_can("text_document.completion.completion_item.snippet_support")
    kinds = _KINDS if ls.client_can("text_document.completion.completion_item_kind.value_set") else _FIRST_KINDS
    gap = " " if typed.source.text.endswith(("//%", "@"), 0, typed.start) else ""
    extent, items = ls.places.range(typed), []
    for rank, each in enumerate(suggestions):
        snippet = each.snippet if takes_snippets else None
        item = lsp.CompletionItem(each.label, kind=kinds[each.kind], detail=each.detail or None, sort_text=f"{rank:05}")
        item.text_edit = lsp.TextEdit(extent, gap + (snippet or each.text or each.label))
        item.insert_text_format = lsp.InsertTextFormat.Snippet if snippet else None
        if each.documentation:
            item.documentation = _markup(ls, each.documentation, "completion.completion_item.documentation_format")
        items.append(item)
    return lsp.CompletionList(False, items)


@handlers.on(lsp.TEXT_DOCUMENT_SIGNATURE_HELP, lsp.SignatureHelpOptions(["(", ",", " "], [")"]))
def signature_help(ls: EditorServer, params: lsp.SignatureHelpParams) -> lsp.SignatureHelp | None:
    cursor = ls.cursor(params)
    if not (found := cursor and signature_at(*cursor)):
        return None
    signature, active = found
    label, places = signature.layout()
    offsets = ls.client_can(
        "text_document.signature_help.signature_information.parameter_information.label_offset_support"
    )
    parameters = [
        lsp.ParameterInformation(
            (ls.places.length(label[:start]), ls.places.length(label[:end])) if offsets else label[start:end]
        )
        for start, end in places
    ]
    meaning = _markup(ls, signature.meaning, "signature_help.signature_information.documentation_format")
    return lsp.SignatureHelp([lsp.SignatureInformation(label, meaning, parameters)], 0, active)


@handlers.on(lsp.TEXT_DOCUMENT_HOVER)
async def hovered(ls: EditorServer, params: lsp.HoverParams) -> lsp.Hover | None:
    if not (cursor := ls.cursor(params)):
        return None
    view, offset = cursor
    found = await hover(view, offset, ls.background.results(view.unit).checked, partial(ls.background.ask, view.unit))
    if found is None or ls.files.view(params.text_document.uri) is not view:
        return None
    return lsp.Hover(_markup(ls, found[1], "hover.content_format"), ls.places.range(found[0]))


@handlers.on(lsp.TEXT_DOCUMENT_FORMATTING)
def formatting(ls: EditorServer, params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit] | None:
    return _format(ls, params.text_document.uri, params.options, None)


@handlers.on(lsp.TEXT_DOCUMENT_RANGE_FORMATTING)
def range_formatting(ls: EditorServer, params: lsp.DocumentRangeFormattingParams) -> list[lsp.TextEdit] | None:
    return _format(ls, params.text_document.uri, params.options, params.range)


def _format(
    ls: EditorServer, uri: str, options: lsp.FormattingOptions, extent: lsp.Range | None
) -> list[lsp.TextEdit] | None:
    """A file with a syntax error is left alone."""
    view = ls.files.view(uri)
    if view is None or not view.unit.readable:
        return None
    try:
        edits = format_edits(
            view.source, " " * options.tab_size if options.insert_spaces else "\t", view.program.version
        )
    except QdebugError:
        return None
    if extent:
        chosen = ls.places.span(view.source, extent)
        edits = [(gap, text) for gap, text in edits if chosen.start <= gap.end < chosen.end]
    return [lsp.TextEdit(ls.places.range(gap), text) for gap, text in edits]
