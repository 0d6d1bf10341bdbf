"""Every request gets an answer, also one that is malformed, too early or too late. pygls by itself drops some."""

from __future__ import annotations

from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcServerNotInitialized,
)
from pygls.protocol import LanguageServerProtocol
from pygls.protocol.json_rpc import RPCMessage, RPCRequest


class Messages(LanguageServerProtocol):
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
        """A message without a method is the answer to one of ours."""
        if method in (None, lsp.EXIT):
            return None
        if self._shutdown:
            return JsonRpcInvalidRequest("the server has been shut down")
        if self._workspace is None:
            return None if method == lsp.INITIALIZE else JsonRpcServerNotInitialized("send `initialize` first")
        return JsonRpcInvalidRequest("the server is initialized already") if method == lsp.INITIALIZE else None

    def _refuse(self, request: int | str, problem: JsonRpcException) -> None:
        self._send_response(request, None, problem.to_response_error())
