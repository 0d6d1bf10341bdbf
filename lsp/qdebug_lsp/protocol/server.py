"""The server's state, which every handler is given, and how handlers are listed."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from qdebug.repair.text.edits import TextEdit
from qdebug.version import __version__
from qdebug_lsp.background import Background
from qdebug_lsp.features.problems import EditorProblem, problems
from qdebug_lsp.protocol.messages import Messages
from qdebug_lsp.protocol.places import ClientPlaces
from qdebug_lsp.workspace import TranslationUnit, View, Workspace

_LOG = logging.getLogger(__name__)
_Handler = TypeVar("_Handler", bound=Callable[..., Any])
# Edits that are already on their way are read before the text is.
_SETTLING_SECONDS = 0.005
_SEVERITIES = {
    "error": lsp.DiagnosticSeverity.Error,
    "warning": lsp.DiagnosticSeverity.Warning,
    "information": lsp.DiagnosticSeverity.Information,
}


class Handlers(list[tuple[str, object, Callable[..., Any]]]):
    """Each handler takes the `Server`, which pygls wants to be named `ls`, and the parameters."""

    def on(self, method: str, options: object = None) -> Callable[[_Handler], _Handler]:
        def add(handler: _Handler) -> _Handler:
            self.append((method, options, handler))
            return handler

        return add


class Server(LanguageServer):
    """Everything runs on one event loop, and only a wait for a worker lets another message in."""

    def __init__(self) -> None:
        super().__init__("qdebug-lsp", __version__, lsp.TextDocumentSyncKind.Full, protocol_cls=Messages)
        self.files = Workspace(self.refresh_soon)
        self.places = ClientPlaces(self.files)
        self.background = Background(self.files, self.refresh_soon)
        self.initial_settings: object = None
        self.later_settings: object = None
        self.was_shut_down = False
        self._published: dict[str, tuple[int | None, list[lsp.Diagnostic]]] = {}
        self._hinted: list[object] = []
        self._refresh: asyncio.TimerHandle | None = None

    def register(self, handlers: Handlers) -> None:
        for method, options, handler in handlers:
            self.feature(method, options)(handler)

    def client_can(self, capability: str) -> Any:
        """`capability` is a dotted path in the client's capabilities."""
        found: Any = self.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return found

    def cursor(self, params: Any) -> tuple[View, int] | None:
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
