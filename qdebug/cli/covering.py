"""What `coverage` and `test --cov` share: which runs a file stands for, and the threshold."""

from __future__ import annotations

from collections.abc import Sequence

import click

from qdebug.checks.coverage.model import Coverage
from qdebug.checks.results import FINDING, OK, UNDECIDED
from qdebug.checks.testing.model import Test
from qdebug.checks.testing.suite import program_of
from qdebug.cli.output import emit
from qdebug.language.program import statements as s
from qdebug.language.program.program import Program
from qdebug.report.snippets import paint

fail_under_option = click.option(
    "--fail-under",
    type=click.FloatRange(0, 100),
    metavar="P",
    help="Exit 1 if gate branch coverage is below P percent.",
)


def runs_of(program: Program, tests: Sequence[Test]) -> list[Program]:
    """Each test that can run, and the file's own program unless it only declares things for its tests."""
    acts = any(not isinstance(each, (s.Named, s.Include, s.Directive)) for each in program.statements)
    own = [program] if acts or not tests else []
    return own + [program_of(program, test) for test in tests if test.backend != "hardware"]


def threshold_code(coverage: Coverage, least: float | None) -> int:
    """Says so on stderr when the threshold is missed. A miss by sampled paths is undecided."""
    if least is None or coverage.gate_branches.percent >= least:
        return OK
    verdict = paint("failed", "error") if coverage.exact else paint("undecided", "undecided")
    emit(f"{verdict}: gate branch coverage is {coverage.gate_branches}, below {least:g}%", err=True)
    return FINDING if coverage.exact else UNDECIDED
