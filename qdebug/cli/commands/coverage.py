"""`qdebug coverage`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from qdebug.checks.coverage.collect import measure
from qdebug.checks.coverage.model import Coverage
from qdebug.checks.coverage.suggest import Suggestion, suggest
from qdebug.checks.results import OK, CheckResult, worst_exit_code
from qdebug.checks.testing.suite import Test, program_of, read_suite
from qdebug.cli.flags import Settings, fail_under_option, format_option, output_option, running_settings, threshold_code
from qdebug.cli.output import STDOUT, emit_diagnostics, emit_to
from qdebug.cli.paths import INPUT_FILE, PROGRAM, require_no_program
from qdebug.cli.programs import for_each_file
from qdebug.engines.interface import EngineContext
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import Diagnostic
from qdebug.report.checks import coverage as report
from qdebug.report.checks.coverage_html import render_coverage_html
from qdebug.report.formats.json_output import diagnostics_json, render_json
from qdebug.runtime.options import Options

_EXAMPLES = """\b
Examples:
  qdebug coverage adder.qasm --suggest
  qdebug coverage tests/ --fail-under 90 -o coverage.html
  qdebug coverage adder.qasm --instrument -o probed.qasm
  qdebug coverage adder.qasm --from-counts counts.json
"""
_FILE_FORMATS = {"lcov": report.render_lcov, "cobertura": report.render_cobertura, "html": render_coverage_html}
_FORMAT_OF_SUFFIX = {
    ".html": "html",
    ".htm": "html",
    ".json": "json",
    ".info": "lcov",
    ".lcov": "lcov",
    ".xml": "cobertura",
}


@click.command("coverage", epilog=_EXAMPLES)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=PROGRAM)
@fail_under_option
@click.option("--suggest", "wants_inputs", is_flag=True, help="Find input states that exercise the missed branches.")
@click.option("--instrument", "wants_probes", is_flag=True, help="Print the program with probes, for a real device.")
@click.option("--from-counts", type=INPUT_FILE, help="Use a probed program's counts.")
@output_option
@format_option(*_FILE_FORMATS)
@running_settings
def command(
    paths: tuple[str, ...],
    fail_under: float | None,
    wants_inputs: bool,
    wants_probes: bool,
    from_counts: Path | None,
    output: Path | None,
    output_format: str,
    settings: Settings,
) -> int:
    """Show which branches of controlled gates were never exercised.

    Each file's program and its tests are run on every measurement path. Line and classical branch coverage come too.
    PATH is a file or a folder, by default the current one. Without --format, the suffix of -o picks the format.
    """
    if output and output != STDOUT:
        if "output_format" not in settings.typed:
            output_format = _FORMAT_OF_SUFFIX.get(output.suffix.lower(), output_format)
        if not wants_probes or output_format == "json":
            require_no_program(output, "-o")
    if [wants_inputs, wants_probes, bool(from_counts)].count(True) > 1:
        raise click.UsageError("--suggest, --instrument and --from-counts do not go together")
    if (wants_probes or from_counts) and len(paths) != 1:
        raise click.UsageError("--instrument and --from-counts take one program")
    if wants_inputs and output_format in _FILE_FORMATS:
        raise click.UsageError("--suggest goes with --format text or json")
    if wants_probes and output_format in _FILE_FORMATS:
        raise click.UsageError(f"--instrument writes a program, not {output_format}")
    if wants_probes:
        return _instrument(settings.load(paths[0]), settings, output, output_format)
    coverage, runs = Coverage(), list[tuple[Program, Options]]()
    if from_counts:
        _from_counts(coverage, settings.load(paths[0]), from_counts, settings)
        results = []
    else:
        results = list(
            for_each_file(paths or (".",), lambda path: _cover(coverage, runs, settings.load(path), settings))
        )
    errors = [error for result in results for error in result.errors]
    suggestions = suggest(coverage, runs) if wants_inputs and not errors else None
    _report(coverage, suggestions, errors, output, output_format, settings.verbose)
    # With a file that did not run, the figure is no measurement to hold against the threshold.
    return worst_exit_code(each.exit_code for each in results) if errors else threshold_code(coverage, fail_under)


def _cover(
    coverage: Coverage, runs: list[tuple[Program, Options]], program: Program, settings: Settings
) -> CheckResult:
    coverage.expect(program)
    with settings.running(program, strict_inputs=False) as options:
        for run in _runs_of(program, read_suite(program).tests):
            measure(coverage, run, options)
            runs.append((run, Options(options.engine, options.inputs, options.seed, EngineContext(settings.limits))))
    return CheckResult(program.source.name)


def _runs_of(program: Program, tests: Sequence[Test]) -> list[Program]:
    """Each test that can run, and the file's own program unless it only declares things for its tests."""
    acts = any(not isinstance(each, (s.Named, s.Include, s.Directive)) for each in program.statements)
    own = [program] if acts or not tests else []
    return own + [program_of(program, test) for test in tests if test.backend != "hardware"]


def _from_counts(coverage: Coverage, program: Program, counts: Path, settings: Settings) -> None:
    from qdebug.checks.coverage.probes import add_counts, instrument

    coverage.expect(program)
    with settings.running(program) as options:
        add_counts(coverage, instrument(program, options), counts, settings.limits)
    for file in coverage.files.values():
        # Probes show nothing of lines and conditions.
        file.lines, file.decisions = {}, {}


def _instrument(program: Program, settings: Settings, output: Path | None, output_format: str) -> int:
    from qdebug.checks.coverage.probes import disturbances, instrument

    with settings.running(program) as options:
        instrumented = instrument(program, options)
        warnings = disturbances(program, options, instrumented)
    if output_format == "json":
        found = diagnostics_json(warnings)
        emit_to(output, render_json({"source": instrumented.text, "probe_bits": instrumented.bits, "warnings": found}))
    else:
        emit_to(output, instrumented.text.rstrip("\n"))
        emit_diagnostics(warnings)
    return OK


def _report(
    coverage: Coverage,
    suggestions: list[Suggestion] | None,
    errors: list[Diagnostic],
    output: Path | None,
    output_format: str,
    verbose: bool,
) -> None:
    if output_format == "json":
        fields = report.coverage_json(coverage) | {"errors": diagnostics_json(errors)}
        if errors:  # A file that did not run leaves no figure to go by.
            fields |= dict.fromkeys(("gbc", "line_coverage", "branch_coverage"))
        if suggestions is not None:
            fields["suggestions"] = [report.suggestion_json(each) for each in suggestions]
        emit_to(output, render_json(fields))
        return
    emit_diagnostics(errors, gap="\n")
    if output_format in _FILE_FORMATS and not errors:
        emit_to(output, _FILE_FORMATS[output_format](coverage))
    elif not errors:
        advice = [] if suggestions is None else [report.render_suggestions(suggestions, coverage)]
        emit_to(output, "\n\n".join([report.render_coverage(coverage, verbose), *advice]))
