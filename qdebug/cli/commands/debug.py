"""`qdebug debug`."""

from __future__ import annotations

from collections.abc import Sequence

import click

from qdebug.cli.flags import Settings, noisy_settings
from qdebug.cli.output import emit
from qdebug.cli.paths import PROGRAM
from qdebug.cli.terminal.breakpoint_commands import lines_named
from qdebug.cli.terminal.loop import converse, is_interactive
from qdebug.cli.terminal.screen import Screen
from qdebug.language.source.advice import AS_FLAGS
from qdebug.report.debugger.session_text import render_output
from qdebug.report.formats.text import paint, render_diagnostics
from qdebug.session.session import Session

_EXAMPLES = """\b
Examples:
  qdebug debug grover.qasm
  qdebug debug teleport.qasm --replay-failure
  qdebug debug program.qasm --compare qiskit,cirq:qasm
  qdebug debug grover.qasm -ex "break oracle" -ex continue
  printf 'continue\\nwhy\\n' | qdebug debug grover.qasm
"""


@click.command("debug", epilog=_EXAMPLES)
@click.argument("file", type=PROGRAM)
@click.option("-ex", "--command", "commands", multiple=True, metavar="COMMAND", help="Run this command first.")
@click.option("--replay-failure", is_flag=True, help="Take the outcomes, or the input, of the first failure.")
@click.option("--test", metavar="NAME", help="Debug this `def test…()` in place of the program.")
@click.option(
    "--compare", multiple=True, metavar="LANE,...", help="Run these SDKs beside it; `all` for the usual ones."
)
@noisy_settings
def command(
    file: str,
    commands: Sequence[str],
    replay_failure: bool,
    test: str | None,
    compare: Sequence[str],
    settings: Settings,
) -> int:
    """Step through a program, forwards and backwards.

    The commands are gdb's; `help` lists them. They are read from standard input.
    """
    program = settings.load(file, lines_named(commands), wants_failure=replay_failure)
    session = Session(
        program,
        engine=settings.engine,
        inputs=settings.inputs_for(program),
        seed=settings.seed,
        test=test,
        compare=True if compare == ("all",) else compare,
        limits=settings.limits,
        noise=settings.noise and str(settings.noise),
        verbose=settings.verbose,
        on_output=lambda output: emit(render_output(output), err=True),
        spelling=AS_FLAGS,
    )
    screen = Screen(session, diagram=is_interactive())
    session.on_output = screen.show_output
    screen.say("\n\n".join(render_diagnostics(session.program.warnings)))
    if is_interactive():
        screen.say(paint("Try `next`, `step`, `continue`, `reverse-next`, `break LINE`, `qubits` or `help`.", "dim"))
    if replay_failure:
        commands = ["replay", *commands]
    else:
        screen.show_stop(session.stop)
    converse(screen, commands)
    return 0
