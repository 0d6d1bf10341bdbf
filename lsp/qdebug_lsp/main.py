"""The entry point of `qdebug-lsp`."""

from __future__ import annotations

import gc
import sys

import click

from qdebug.language.source.collector import collect_rarely
from qdebug.version import __version__


@click.command("qdebug-lsp", context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--stdio", is_flag=True, expose_value=False, help="Talk on standard input and output, as by default.")
@click.version_option(__version__, message="qdebug-lsp %(version)s")
def command() -> None:
    """qdebug's language server for OpenQASM. An editor starts it."""
    from qdebug_lsp.protocol import lifecycle, run_requests, symbol_requests, typing_requests
    from qdebug_lsp.protocol.server import EditorServer

    server = EditorServer()
    for family in (lifecycle, typing_requests, symbol_requests, run_requests):
        server.register(family.handlers)
    # The protocol's classes live for ever, and searching them would only stall an answer.
    gc.freeze()
    collect_rarely()
    server.start_io()
    sys.exit(0 if server.was_shut_down else 1)


def main() -> None:
    command(prog_name="qdebug-lsp")
