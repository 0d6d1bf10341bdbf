"""Checking a script: the results of its circuits as one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from qdebug.checks.results import CheckResult, Hit, worst_exit_code
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError, QdebugError
from qdebug.sdks.loading.inputs import takes_input

if TYPE_CHECKING:
    from qdebug.sdks.scripts.results import ScriptCircuit, ScriptRun


def check_script(run: ScriptRun, check: Callable[[Program], CheckResult], inputs: Iterable[object] = ()) -> CheckResult:
    """Raises if the script gave nothing to judge. `inputs` are keys that one of its circuits must take.

    A script that raises after it has run a faulty circuit probably does so for that reason, so the fault comes first.
    """
    if run.error and not (run.judged or run.results):
        raise run.error
    whole = CheckResult(run.source.name)
    unused = list(inputs)

    def checked(circuit: ScriptCircuit, as_written: bool) -> CheckResult:
        program = run.program(circuit, as_written, once=True)
        unused[:] = [key for key in unused if not takes_input(program, key)]
        return check(program)

    for circuit in run.judged:
        try:
            result = checked(circuit, as_written=False)
        except QdebugError as error:
            if len(run.judged) == 1:
                raise
            whole.add_error(error)
            continue
        if result.failures and circuit.written and not result.is_noisy:
            # Only the circuit as it was written has lines to blame. With noise, though, it is another circuit.
            written = checked(circuit, as_written=True)
            result = written if _failing(written) == _failing(result) else result
        _name_circuit(result, run, circuit)
        _add(whole, result)
    for result in run.results:
        _add(whole, result)
    if unused and run.judged and not whole.errors:
        raise InputError("invalid-input", f"the program has no input `{getattr(unused[0], 'name', unused[0])}`")
    for lost in run.missed:
        assertion = lost.assertion()
        whole.assertions.append(Hit(assertion.span, assertion.kind, "undecided", message=lost.message))
    if run.error and not whole.failures:
        whole.add_error(run.error)
    else:
        whole.warnings += run.warnings()
    return whole


def _failing(result: CheckResult) -> set[object]:
    return {hit.span for hit in result.failures}


def _name_circuit(result: CheckResult, run: ScriptRun, circuit: ScriptCircuit) -> None:
    words = circuit.description(run.source)
    for hit in result.assertions:
        hit.circuit = circuit.name
        if hit.verdict != "pass" and words and (len(run.judged) > 1 or circuit.inputs):
            name = f" `{circuit.name}`," if circuit.is_global else ""
            hit.notes = [*hit.notes, f"in the circuit{name} {words}"]


def _add(whole: CheckResult, part: CheckResult) -> None:
    whole.assertions += part.assertions
    whole.errors += [each for each in part.errors if each not in whole.errors]
    whole.warnings += [each for each in part.warnings if each not in whole.warnings]
    whole.error_exit_code = worst_exit_code([whole.error_exit_code, part.error_exit_code])
    whole.paths, whole.covered = max(whole.paths, part.paths), min(whole.covered, part.covered)
    whole.is_noisy, whole.noise_shots = whole.is_noisy or part.is_noisy, max(whole.noise_shots, part.noise_shots)
    whole.seed = whole.seed if part.seed is None else part.seed
