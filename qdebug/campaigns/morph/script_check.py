"""Runs a finding's script by itself, in a new interpreter."""

from __future__ import annotations

import subprocess
import sys

from qdebug.campaigns.morph.reduction import STARTING_SECONDS
from qdebug.campaigns.morph.results import Reduction, TrialOutcome


def check_script(job: tuple[Reduction, float]) -> TrialOutcome:
    """Runs the script with a timeout. Returns the reduction's outcome if the script shows it, else `undecided`."""
    reduction, timeout = job
    try:
        ran = subprocess.run(
            # -P keeps the current folder out of the module path.
            [sys.executable, "-P", "-"],
            input=reduction.script.encode(),
            capture_output=True,
            timeout=timeout + STARTING_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        ran = None
    if ran and ran.returncode and _symptom(reduction.outcome) in ran.stderr.decode(errors="replace"):
        return reduction.outcome
    message = f"a {reduction.outcome.status} did not come again when its script ran alone: {reduction.outcome.message}"
    return TrialOutcome("undecided", message, reduction.cause)


def _symptom(outcome: TrialOutcome) -> str:
    """The text that the script should print on stderr. A process that dies may print nothing."""
    if outcome.status == "crash":
        return "" if outcome.is_fatal else outcome.message.partition(":")[0]
    return "the states differ" if outcome.status == "divergence" else "Timeout ("
