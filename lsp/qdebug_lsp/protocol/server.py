"""The server's state, which every handler is given, and how messages reach the handlers."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcServerNotInitialized,
)
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol
from pygls.protocol.json_rpc import RPCMessage, RPCRequest

from qdebug.repair.text.edits import TextEdit
from qdebug.version import __version__
from qdebug_lsp.features.problems import EditorProblem, problems
from qdebug_lsp.protocol.places import ClientPlaces
from qdebug_lsp.simulation.background import BackgroundRuns
from qdebug_lsp.workspace import FileView, TranslationUnit, Workspace

_LOG = logging.getLogger(__name__)
_Handler = TypeVar("_Handler", bound=Callable[..., Any])
# Edits that are already on their way are read before the text is.
_SETTLING_SECONDS = 0.005
_SEVERITIES = {
    "error": lsp.DiagnosticSeverity.Error,
    "warning": lsp.DiagnosticSeverity.Warning,
    "information": lsp.DiagnosticSeverity.Information,
}


class AnsweringProtocol(LanguageServerProtocol):
    """Every request gets an answer, also one that is malformed, too early or too late. pygls by itself drops some."""

    def structure_message(self, data: dict[str, Any]) -> Any:
        try:
            return super().structure_message(data)
        except JsonRpcException:
            if "id" in data and "method" in data:
                self._refuse(data["id"], JsonRpcInvalidParams(f"the parameters do not fit {data['method']}"))
            raise

    def handle_message(self, message: RPCMessage) -> None:
        problem = self._out_of_turn(getattr(message, "method", None))
        if problem is None:
            super().handle_message(message)
        elif isinstance(message, RPCRequest):
            self._refuse(message.id, problem)

    def _out_of_turn(self, method: str | None) -> JsonRpcException | None:
        """Why this method may not come now, if so. A message without a method is the answer to one of ours."""
        if method in (None, lsp.EXIT):
            return None
        if self._shutdown:
            return JsonRpcInvalidRequest("the server has been shut down")
        if self._workspace is None:
            return None if method == lsp.INITIALIZE else JsonRpcServerNotInitialized("send `initialize` first")
        return JsonRpcInvalidRequest("the server is initialized already") if method == lsp.INITIALIZE else None

    def _refuse(self, request: int | str, problem: JsonRpcException) -> None:
        self._send_response(request, None, problem.to_response_error())


class HandlerList(list[tuple[str, object, Callable[..., Any]]]):
    """One module's handlers. Each takes the server, which pygls wants to be named `ls`, and the parameters."""

    def on(self, method: str, options: object = None) -> Callable[[_Handler], _Handler]:
        def add(handler: _Handler) -> _Handler:
            self.append((method, options, handler))
            return handler

        return add


class EditorServer(LanguageServer):
    """Everything runs on one event loop, and only a wait for a worker lets another message in."""

    def __init__(self) -> None:
        super().__init__("qdebug-lsp", __version__, lsp.TextDocumentSyncKind.Full, protocol_cls=AnsweringProtocol)
        self.files = Workspace(self.refresh_soon)
        self.places = ClientPlaces(self.files)
        self.background = BackgroundRuns(self.files, self.refresh_soon)
        self.initial_settings: object = None
        self.later_settings: object = None
        self.was_shut_down = False
        self._published: dict[str, tuple[int | None, list[lsp.Diagnostic]]] = {}
        self._hinted: list[object] = []
        self._refresh: asyncio.TimerHandle | None = None

    def register(self, handlers: HandlerList) -> None:
        for method, options, handler in handlers:
            self.feature(method, options)(handler)

    def client_can(self, capability: str) -> Any:
        """`capability` is a dotted path in the client's capabilities."""
        found: Any = self.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return found

    def cursor(self, params: Any) -> tuple[FileView, int] | None:
        """The file and the offset that a request is about."""
        view = self.files.view(params.text_document.uri)
        return (view, self.places.offset(view.source, params.position)) if view else None

    def edit(self, edits: Iterable[TextEdit]) -> lsp.WorkspaceEdit:
        return self.places.workspace_edit(edits, bool(self.client_can("workspace.workspace_edit.document_changes")))

    def report_server_error(self, error: Exception, source: Any) -> None:
        """A request that fails has its own response, so no message is shown as well."""
        _LOG.error("%s", error)

    def problems(self, unit: TranslationUnit) -> list[EditorProblem]:
        results = self.background.results(unit)
        return problems(unit, results.checked, results.lints, unit.settings.disabled_rules)

    def diagnostic(self, problem: EditorProblem) -> lsp.Diagnostic:
        related = [lsp.DiagnosticRelatedInformation(self.places.location(span), text) for span, text in problem.related]
        shows_related = self.client_can("text_document.publish_diagnostics.related_information")
        return lsp.Diagnostic(
            self.places.range(problem.span),
            problem.message if shows_related else problem.whole_message,
            _SEVERITIES[problem.severity],
            problem.code,
            source="qdebug",
            related_information=related or None,
        )

    def refresh_soon(self) -> None:
        if self._refresh:
            self._refresh.cancel()
        self._refresh = asyncio.get_running_loop().call_later(_SETTLING_SECONDS, self._refresh_now)

    def _refresh_now(self) -> None:
        if self.was_shut_down:
            return
        roots = self.files.roots()
        self.background.follow(roots)
        self._publish(roots)
        hinted: list[object] = [checked for unit in roots if (checked := self.background.results(unit).checked)]
        if hinted != self._hinted and self.client_can("workspace.inlay_hint.refresh_support"):
            self.workspace_inlay_hint_refresh(None)
        self._hinted = hinted

    def _publish(self, roots: list[TranslationUnit]) -> None:
        found: dict[str, list[lsp.Diagnostic]] = {uri: [] for uri in (*self._published, *self.files.documents)}
        for unit in roots:
            earlier = {uri: diagnostics.copy() for uri, diagnostics in found.items()}
            for problem in self.problems(unit):
                uri, diagnostic = self.places.uri(problem.span.source), self.diagnostic(problem)
                if diagnostic not in earlier.get(uri, ()):
                    found.setdefault(uri, []).append(diagnostic)
        for uri, diagnostics in found.items():
            document = self.files.documents.get(uri)
            version = document.version if document else None
            if self._published.get(uri) != (version, diagnostics):
                self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, diagnostics, version))
            self._published[uri] = version, diagnostics
            if not document and not diagnostics:
                del self._published[uri]
