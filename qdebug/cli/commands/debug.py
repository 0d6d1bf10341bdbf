"""`qdebug debug`."""

from __future__ import annotations

from collections.abc import Sequence

import click

from qdebug.cli.options import Settings, running_settings
from qdebug.cli.terminal.loop import converse, is_interactive
from qdebug.cli.terminal.screen import Screen
from qdebug.report.snippets import paint, render_diagnostics
from qdebug.session.session import Session

_EXAMPLES = """\b
Examples:
  qdebug debug grover.qasm
  qdebug debug teleport.qasm --replay-failure
  qdebug debug grover.qasm -ex "break oracle" -ex continue
  printf 'continue\\nwhy\\n' | qdebug debug grover.qasm
"""


@click.command("debug", epilog=_EXAMPLES)
@click.argument("file", type=click.Path(readable=False, allow_dash=True))
@click.option("-ex", "--command", "commands", multiple=True, metavar="COMMAND", help="Run this command first.")
@click.option("--replay-failure", is_flag=True, help="Take the outcomes with which `check` sees its first failure.")
@running_settings
def command(file: str, commands: Sequence[str], replay_failure: bool, settings: Settings) -> int:
    """Step through a program, forwards and backwards.

    The commands are gdb's; `help` lists them. They are read from standard input.
    """
    session = Session(
        settings.load(file),
        engine=settings.engine,
        inputs=dict(settings.inputs),
        seed=settings.seed or 0,
        limits=settings.limits,
    )
    screen = Screen(session, diagram=is_interactive())
    session.on_output = screen.show_output
    screen.say("\n\n".join(render_diagnostics(session.program.warnings)))
    if is_interactive():
        screen.say(paint("Try `next`, `step`, `continue`, `reverse-next`, `break LINE`, `qubits` or `help`.", "dim"))
    if not replay_failure:
        screen.show_stop(session.stop)
    converse(screen, ["replay"] * replay_failure + list(commands))
    return 0
