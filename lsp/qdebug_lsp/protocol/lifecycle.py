"""Starting and stopping, settings, and keeping up with the editor's text."""

from __future__ import annotations

from contextlib import suppress

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from qdebug.checks.lint.rules import RULES
from qdebug.language.source.diagnostics import did_you_mean
from qdebug.runtime.project import FILE_NAME
from qdebug_lsp.protocol.places import path_of
from qdebug_lsp.protocol.server import EditorServer, HandlerList
from qdebug_lsp.settings import SECTION, read_settings
from qdebug_lsp.workspace import SOURCE_SUFFIXES

handlers = HandlerList()


@handlers.on(lsp.INITIALIZE)
def initialize(ls: EditorServer, params: lsp.InitializeParams) -> None:
    encoding = ls.workspace.position_encoding or lsp.PositionEncodingKind.Utf16
    ls.places.encoding = lsp.PositionEncodingKind(encoding).value
    ls.initial_settings = params.initialization_options
    _configure(ls)


@handlers.on(lsp.INITIALIZED)
async def initialized(ls: EditorServer, params: lsp.InitializedParams) -> None:
    wanted = []
    if ls.client_can("workspace.did_change_watched_files.dynamic_registration"):
        suffixes = ",".join(suffix.removeprefix(".") for suffix in SOURCE_SUFFIXES)
        watchers = [lsp.FileSystemWatcher(f"**/{name}") for name in (f"*.{{{suffixes}}}", FILE_NAME)]
        watched = lsp.DidChangeWatchedFilesRegistrationOptions(watchers)
        wanted.append(lsp.Registration("includes", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, watched))
    if ls.client_can("workspace.did_change_configuration.dynamic_registration"):
        wanted.append(lsp.Registration("settings", lsp.WORKSPACE_DID_CHANGE_CONFIGURATION, {"section": SECTION}))
    if wanted:
        ls.client_register_capability(lsp.RegistrationParams(wanted))
    # An empty answer must not undo settings that the client has sent meanwhile.
    if settings := await _asked_settings(ls):
        _update(ls, settings)


@handlers.on(lsp.SHUTDOWN)
async def shutdown(ls: EditorServer, params: None) -> None:
    ls.was_shut_down = True
    await ls.background.close()


@handlers.on(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION)
async def settings_changed(ls: EditorServer, params: lsp.DidChangeConfigurationParams) -> None:
    _update(ls, params.settings or await _asked_settings(ls))


@handlers.on(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def folders_changed(ls: EditorServer, params: lsp.DidChangeWorkspaceFoldersParams) -> None:
    _configure(ls)


async def _asked_settings(ls: EditorServer) -> object:
    """Asks the client for its settings. If it cannot be asked, these are the ones that it sent last."""
    if ls.client_can("workspace.configuration"):
        with suppress(JsonRpcException):
            question = lsp.ConfigurationParams([lsp.ConfigurationItem(section=SECTION)])
            return next(iter(await ls.workspace_configuration_async(question)), None)
    return ls.later_settings


def _update(ls: EditorServer, settings: object) -> None:
    ls.later_settings = settings
    _configure(ls)


def _configure(ls: EditorServer) -> None:
    settings, complaints = read_settings(ls.initial_settings, ls.later_settings)
    unknown = [rule for rule in settings.disabled_rules if rule not in RULES]
    complaints += [
        f"{SECTION}.lint.disable names `{rule}`, which is no rule{did_you_mean(rule, RULES)}" for rule in unknown
    ]
    for complaint in complaints:
        ls.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Warning, complaint))
    uris = [folder.uri for folder in ls.workspace.folders.values()] or [ls.workspace.root_uri or ""]
    lenses_changed = ls.files.documents and settings.code_lens != ls.files.settings.code_lens
    ls.files.configure(settings, [path for uri in uris if (path := path_of(uri))])
    if lenses_changed and ls.client_can("workspace.code_lens.refresh_support"):
        ls.workspace_code_lens_refresh(None)
    ls.refresh_soon()


@handlers.on(lsp.TEXT_DOCUMENT_DID_OPEN)
def opened(ls: EditorServer, params: lsp.DidOpenTextDocumentParams) -> None:
    document = params.text_document
    ls.files.put(document.uri, document.version, document.text, path_of(document.uri))
    ls.refresh_soon()


@handlers.on(lsp.TEXT_DOCUMENT_DID_CHANGE)
def changed(ls: EditorServer, params: lsp.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    for change in params.content_changes if uri in ls.files.documents else ():
        source, text = ls.files.documents[uri].source, change.text
        if isinstance(change, lsp.TextDocumentContentChangePartial):
            span = ls.places.span(source, change.range)
            text = source.text[: span.start] + text + source.text[span.end :]
        ls.files.put(uri, params.text_document.version, text, source.path)
    ls.refresh_soon()


@handlers.on(lsp.TEXT_DOCUMENT_DID_CLOSE)
def closed(ls: EditorServer, params: lsp.DidCloseTextDocumentParams) -> None:
    ls.files.close(params.text_document.uri)
    ls.refresh_soon()


@handlers.on(lsp.TEXT_DOCUMENT_DID_SAVE)
def saved(ls: EditorServer, params: lsp.DidSaveTextDocumentParams) -> None:
    ls.refresh_soon()


@handlers.on(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def files_changed(ls: EditorServer, params: lsp.DidChangeWatchedFilesParams) -> None:
    ls.refresh_soon()
