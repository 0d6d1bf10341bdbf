"""The entry point of `qdebug-dap`."""

from __future__ import annotations

import os
import signal
import socket
import sys
from typing import BinaryIO

import click

from qdebug.language.source.collector import collect_rarely
from qdebug.version import __version__
from qdebug_dap.server import serve

_LOOPBACK = "127.0.0.1"


@click.command("qdebug-dap", context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"Serve one client on {_LOOPBACK}:N, not on standard input and output. 0 picks a free port.",
)
@click.version_option(__version__, message="qdebug-dap %(version)s")
def command(port: int | None) -> None:
    """qdebug's Debug Adapter Protocol server. An editor starts it."""
    collect_rarely()
    try:
        problem = serve(*(_claim_standard_streams() if port is None else _accept(port)))
    except KeyboardInterrupt:
        # Some editors end an adapter with SIGINT, and report any exit code but 0.
        problem = ""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if problem:
        click.echo(f"qdebug-dap: {problem}", err=True)
    sys.exit(2 if problem else 0)


def _claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Whatever else prints or reads, such as a script that builds a circuit, must not touch the protocol."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return incoming, outgoing


def _accept(port: int) -> tuple[BinaryIO, BinaryIO]:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno).lower() if error.errno else error
        raise click.UsageError(f"cannot listen on {_LOOPBACK}:{port}: {reason}") from None
    with listener:
        click.echo(f"qdebug-dap is listening on {_LOOPBACK}:{listener.getsockname()[1]}", err=True)
        client, _ = listener.accept()
    with client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return client.makefile("rb"), client.makefile("wb")


def main() -> None:
    command(prog_name="qdebug-dap")
