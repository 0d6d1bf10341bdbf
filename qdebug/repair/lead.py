"""The best repair, where it can be found without a wait."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qdebug.checks.assertions.survey import Survey
from qdebug.checks.results import Lead
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import QdebugError
from qdebug.runtime.options import Options

if TYPE_CHECKING:
    # Every check imports this module, and the edits would add a tenth to its start.
    from qdebug.repair.results import Repair

_MOST_CHARACTERS = 20_000
_MOST_QUBITS = 10
_MOST_EVENTS = 300
_MOST_PATHS = 16
_WORK = 150_000


def find_lead(program: Program, options: Options, survey: Survey | None = None) -> Lead | None:
    """The edit that `check` and the debugger show with a program's first failure."""
    repair = None if program.entry or program.listing else best_lead(program, options, survey)
    return repair.lead if repair else None


def best_lead(program: Program, options: Options, survey: Survey | None = None) -> Repair | None:
    """A verified repair of one edit, or None if there is none within a small, fixed amount of work.

    `survey` is the program's own, fully explored, if the caller has it. Wide and long programs are not searched.
    """
    if len(program.source.text) > _MOST_CHARACTERS:
        return None
    if survey is None:
        survey = Survey(program, options).completed()
    if not _is_small_failure(survey):
        return None
    # Imported here, so that a passing or a large program does not pay for it.
    from qdebug.repair.budget import Budget
    from qdebug.repair.fixing import QasmSearch
    from qdebug.repair.text.openqasm import require_text
    from qdebug.repair.verify.verifier import Verifier

    try:
        require_text(program, "fix")
        budget = Budget(options, work=_WORK)
        verifier = Verifier(program, options)
        return QasmSearch(verifier, options, budget, most_repairs=1, most_edits=1, is_thorough=False).best_repair()
    except QdebugError:
        return None


def _is_small_failure(survey: Survey) -> bool:
    histories = [finding.judgement.history for finding in survey.findings if finding.verdict == "fail"]
    if not histories or survey.errors or survey.paths > _MOST_PATHS or len(survey.findings) > _MOST_EVENTS:
        return False
    for history in filter(None, histories):
        if len(history.qubits) > _MOST_QUBITS or (history.last and history.last.number > _MOST_EVENTS):
            return False
    return True
