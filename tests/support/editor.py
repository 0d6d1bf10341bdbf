"""An editor for tests: pytest-lsp's client, with its own arithmetic for positions and edits."""

import asyncio
import re
import sys
from contextlib import asynccontextmanager
from itertools import count

import pytest_lsp
from lsprotocol import types as lsp

CURSOR = "‸"
# One, two, three and four bytes a character, and one or two UTF-16 units.
WIDE = "/* aé→😀 */"
# It outlasts any test, yet passes no limit before it runs.
ENDLESS = "int turns; while (true) { for int k in [1:1000] { turns += k; } }"
SERVER = (sys.executable, "-m", "qdebug_lsp")
SETTINGS = {"check": {"delay": 0, "timeLimit": 60}}
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}
_PATIENCE = 60


def capabilities(encoding):
    markdown = [lsp.MarkupKind.Markdown]
    return lsp.ClientCapabilities(
        general=lsp.GeneralClientCapabilities(position_encodings=[encoding]),
        workspace=lsp.WorkspaceClientCapabilities(
            workspace_edit=lsp.WorkspaceEditClientCapabilities(document_changes=True),
            inlay_hint=lsp.InlayHintWorkspaceClientCapabilities(refresh_support=True),
        ),
        text_document=lsp.TextDocumentClientCapabilities(
            hover=lsp.HoverClientCapabilities(content_format=markdown),
            publish_diagnostics=lsp.PublishDiagnosticsClientCapabilities(related_information=True),
            document_symbol=lsp.DocumentSymbolClientCapabilities(hierarchical_document_symbol_support=True),
            signature_help=lsp.SignatureHelpClientCapabilities(
                signature_information=lsp.ClientSignatureInformationOptions(
                    parameter_information=lsp.ClientSignatureParameterInformationOptions(label_offset_support=True)
                )
            ),
            rename=lsp.RenameClientCapabilities(prepare_support=True),
            completion=lsp.CompletionClientCapabilities(
                completion_item=lsp.ClientCompletionItemOptions(snippet_support=True, documentation_format=markdown)
            ),
        ),
    )


@asynccontextmanager
async def started_editor(folder, encoding="utf-16", command=SERVER, **process):
    client = pytest_lsp.make_test_lsp_client()
    editor = Editor(client, folder, encoding)

    def publish(params):
        # Those of an older text may be on their way when it changes. An editor drops them too.
        file = editor.files.get(params.uri)
        if file is None or params.version in (None, file.version):
            client.diagnostics[params.uri] = params.diagnostics

    client.protocol.fm.features[lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = publish

    @client.feature(lsp.WORKSPACE_INLAY_HINT_REFRESH)
    def refresh(params):
        editor.hint_refreshes += 1

    await client.start_io(*command, **process)
    editor.initialized = await client.initialize_session(
        lsp.InitializeParams(capabilities(encoding), root_uri=folder.as_uri(), initialization_options=SETTINGS)
    )
    try:
        yield editor
    finally:
        if client._server.returncode is None:
            await client.shutdown_session()
        await client.stop()


async def eventually(probe):
    """The first true value of a function, which may be a coroutine function."""
    async with asyncio.timeout(_PATIENCE):
        while True:
            value = probe()
            if value := await value if asyncio.iscoroutine(value) else value:
                return value
            await asyncio.sleep(0.02)


class Editor:
    def __init__(self, client, folder, encoding):
        self.client, self.folder, self.encoding = client, folder, encoding
        self.files = {}
        self.hint_refreshes = 0
        self._numbers = count()

    @property
    def pid(self):
        return self.client._server.pid

    def open(self, text, name=None):
        """`‸` in the text marks the cursor."""
        uri = name if name and ":" in name else (self.folder / (name or f"prög {next(self._numbers)}.qasm")).as_uri()
        file = self.files[uri] = File(self, uri, text)
        self.client.diagnostics.pop(uri, None)
        self.client.text_document_did_open(
            lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "openqasm", 1, file.text))
        )
        return file

    def configure(self, **settings):
        self.client.workspace_did_change_configuration(lsp.DidChangeConfigurationParams({"qdebug": settings}))

    def reset(self):
        for file in list(self.files.values()):
            file.close()
        self.configure()
        self.client.messages.clear()

    def apply(self, edit):
        for change in edit.document_changes:
            file = self.files[change.text_document.uri]
            assert change.text_document.version == file.version
            file.change(file.edited(change.edits))


class File:
    def __init__(self, editor, uri, text):
        self.editor, self.client, self.uri, self.version = editor, editor.client, uri, 1
        self.id = lsp.TextDocumentIdentifier(uri)
        self._set(text)

    def _set(self, text):
        self.text = text.replace(CURSOR, "")
        self.cursor = self.position(max(text.find(CURSOR), 0))

    def position(self, offset):
        codec, size = _UNITS[self.editor.encoding]
        lines = re.split(r"\r\n?|\n", self.text[:offset])
        return lsp.Position(len(lines) - 1, len(lines[-1].encode(codec)) // size)

    def offset(self, position):
        codec, size = _UNITS[self.editor.encoding]
        start = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", self.text))][position.line]
        return start + len(self.text[start:].encode(codec)[: position.character * size].decode(codec))

    def at(self, extent):
        return self.text[self.offset(extent.start) : self.offset(extent.end)]

    @property
    def whole(self):
        return lsp.Range(self.position(0), self.position(len(self.text)))

    def edited(self, edits):
        text = self.text
        for edit in reversed(sorted(edits, key=lambda each: self.offset(each.range.start))):  # noqa: C413
            text = text[: self.offset(edit.range.start)] + edit.new_text + text[self.offset(edit.range.end) :]
        return text

    def change(self, text):
        self._set(text)
        self.version += 1
        self.client.diagnostics.pop(self.uri, None)
        document = lsp.VersionedTextDocumentIdentifier(self.version, self.uri)
        change = lsp.TextDocumentContentChangeWholeDocument(self.text)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))

    def close(self):
        del self.editor.files[self.uri]
        self.client.text_document_did_close(lsp.DidCloseTextDocumentParams(self.id))

    async def diagnostics(self):
        """The first that are published for this text, or the latest."""
        await eventually(lambda: self.uri in self.client.diagnostics)
        return list(self.client.diagnostics[self.uri])

    async def diagnostic(self, code):
        """Waits for it."""
        return await eventually(
            lambda: next((d for d in self.client.diagnostics.get(self.uri, ()) if d.code == code), None)
        )

    async def hints(self):
        return list(await self.client.text_document_inlay_hint_async(lsp.InlayHintParams(self.id, self.whole)))

    async def verdicts(self):
        """Waits for the check."""
        return [hint.label for hint in await eventually(self.hints)]

    async def actions(self, **context):
        extent = lsp.Range(self.cursor, self.cursor)
        params = lsp.CodeActionParams(self.id, extent, lsp.CodeActionContext([], **context))
        return await self.client.text_document_code_action_async(params)

    async def hover(self):
        return await self.client.text_document_hover_async(lsp.HoverParams(self.id, self.cursor))

    async def completions(self):
        found = await self.client.text_document_completion_async(lsp.CompletionParams(self.id, self.cursor))
        return {item.label: item for item in found.items}
