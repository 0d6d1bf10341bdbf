"""Running a command line: finds the subcommand, and turns every error into a message and an exit code."""

from __future__ import annotations

import errno
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import click

from qdebug.cli.output import emit, emit_json, flush_output, write_failure
from qdebug.cli.paths import note_input
from qdebug.language.source.diagnostics import InputError, LimitError, QdebugError, did_you_mean
from qdebug.language.source.files import watching_reads
from qdebug.version import __version__

_INTERRUPTED, _CLOSED_PIPE = 130, 141


class _Commands(click.Group):
    """Imports only the subcommand that is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        folder = Path(__file__).with_name("commands")
        return sorted(path.stem for path in folder.iterdir() if path.suffix == ".py" and path.stem != "__init__")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        # Every command needs numpy, and here the stack is shallow. Deep in a chain of imports, CPython maps and unmaps
        # a block of its stack for thousands of numpy's calls, which adds a tenth to a small check.
        import numpy  # noqa: F401

        command: click.Command = import_module(f"qdebug.cli.commands.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists each command with its whole summary, which click would cut short."""
        commands = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        with formatter.section("Commands"):
            formatter.write_dl([(name, each.get_short_help_str(200)) for name, each in commands.items() if each])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, known = args[0], self.list_commands(ctx)
        if name not in known and not name.startswith("-") and not ctx.resilient_parsing:
            hint = f"; did you mean `qdebug check {name}`?" if "." in name else did_you_mean(name, known)
            raise click.UsageError(f"there is no command `{name}`{hint}", ctx)
        found = super().resolve_command(ctx, args)
        if found[1] and not ctx.resilient_parsing:
            from qdebug.cli.flags import project_defaults

            ctx.default_map = {name: project_defaults(found[1])}
        return found


@click.group(
    "qdebug", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, message="qdebug %(version)s")
def qdebug() -> None:
    """A debugger for quantum programs.

    Exit codes: 0 all is well, 1 a finding, 2 bad input or usage, 3 undecided.
    """


def run(arguments: Sequence[str]) -> int:
    """Runs a command line and gives its exit code."""
    try:
        try:
            return _dispatch(list(arguments))
        except QdebugError as error:
            return _report(error, arguments)
    except BrokenPipeError:
        return _CLOSED_PIPE
    except KeyboardInterrupt:
        emit("interrupted", err=True)
        if _output_format(arguments) == "json":
            _report(QdebugError("interrupted", "the command was interrupted"), arguments)
        return _INTERRUPTED


def _dispatch(arguments: list[str]) -> int:
    try:
        with qdebug.make_context("qdebug", arguments) as context, watching_reads(note_input):
            return int(qdebug.invoke(context) or 0)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        emit(error.format_message(), err=True)
        return 2
    except click.ClickException as error:
        asked = getattr(error, "ctx", None)
        raise InputError(
            "usage", error.format_message(), help=f"see `{asked.command_path if asked else 'qdebug'} --help`"
        ) from None
    except click.Abort:
        raise KeyboardInterrupt from None
    except OSError as error:
        # click prints the help and the version itself, past `emit`. If that failed, flushing it fails again.
        flush_output()
        if error.errno == errno.ENOSPC:
            raise write_failure(sys.stdout, error) from None
        raise
    except MemoryError:
        raise LimitError("max-memory", "the machine ran out of memory; lower --max-memory to stop sooner") from None


def _output_format(arguments: Sequence[str]) -> str | None:
    """The value of --format, so that an error is printed in it even if the rest of the command line is wrong."""
    parser = click.Command(None, params=[click.Option(["--format"])])
    parsed = parser.make_context(None, list(arguments), resilient_parsing=True, ignore_unknown_options=True)
    return parsed.params.get("format")


def _report(error: QdebugError, arguments: Sequence[str]) -> int:
    from qdebug.report.formats.json_output import error_json
    from qdebug.report.formats.text import render_diagnostics

    if _output_format(arguments) == "json" and error.diagnostics[0].code != "unwritable-output":
        emit_json(error_json(error))
    else:
        emit("\n\n".join(render_diagnostics(error.diagnostics)), err=True)
    return error.exit_code
