"""`--fail-under`, which `coverage` and `test --cov` share."""

from __future__ import annotations

import click

from qdebug.checks.coverage.model import Coverage
from qdebug.checks.results import FINDING, OK, UNDECIDED
from qdebug.cli.output import emit
from qdebug.report.formats.text import paint

fail_under_option = click.option(
    "--fail-under",
    type=click.FloatRange(0, 100),
    metavar="P",
    help="Exit 1 if gate branch coverage is below P percent.",
)


def threshold_code(coverage: Coverage, least: float | None) -> int:
    """Says so on stderr when the threshold is missed. A miss by sampled paths is undecided."""
    if least is None or coverage.gate_branches.percent >= least:
        return OK
    verdict = paint("failed", "error") if coverage.exact else paint("undecided", "undecided")
    emit(f"{verdict}: gate branch coverage is {coverage.gate_branches}, below {least:g}%", err=True)
    return FINDING if coverage.exact else UNDECIDED
