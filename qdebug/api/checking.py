"""Loading and checking a program from Python."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from qdebug.checks.check import check_program, require_a_verdict
from qdebug.checks.results import CheckResult
from qdebug.checks.scripts import check_script
from qdebug.language.program.program import Program
from qdebug.language.source.advice import IN_PYTHON
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from qdebug.repair.lead import find_lead
from qdebug.sdks.loading import loader
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.registry import sdk_of

if TYPE_CHECKING:
    from qdebug.sdks.scripts.results import ScriptRun
    from qdebug.sdks.scripts.script import Script

_Result = TypeVar("_Result", bound=CheckResult)
Folders = Iterable[str | os.PathLike[str]]


@IN_PYTHON.in_errors()
def load(program: object, *, include_dirs: Folders = (), limits: Limits | None = None) -> Program:
    """Reads and statically checks OpenQASM text, a file, or a Qiskit, Cirq or PyQuil circuit.

    Raises `InputError`, whose `diagnostics` list everything that is wrong, or `LimitError`.
    """
    return loader.load(program, include_dirs=[Path(folder) for folder in include_dirs], limits=limits)


@IN_PYTHON.in_errors()
def check(
    program: object,
    *,
    engine: str = "auto",
    inputs: Mapping[Any, object] | None = None,
    seed: int = 0,
    include_dirs: Folders = (),
    limits: Limits | None = None,
    noise: object = None,
    sampler: object = None,
    shots: int | None = None,
    alpha: float = 0.01,
) -> CheckResult:
    """Judges every assertion of anything that `load` takes, on every measurement path.

    For a script, those are all that it makes, each in the circuit where it ends up.

    `noise` is a dictionary of error rates, an Aer `NoiseModel` or a Qiskit backend. Each assertion is then judged on
    the mixed state of all runs that reach it.

    With a Qiskit or Cirq `sampler`, the assertions are judged from its counts: `shots` of each circuit, by default
    4096. The loss that `noise` explains, or else that of the sampler's backend, is allowed for. A right program then
    fails with probability at most `alpha`.

    A program that does not load raises as in `load`. Errors while it runs are in the result, which is true only if
    there are assertions and every one passed.

    >>> result = check("qreg q[2]; h q[0]; assert-ent q;")
    >>> result.ok, result.assertions[0].message
    (False, 'q[0] is not entangled with q[1]')
    """
    settings = RunSettings(engine, seed, limits, inputs, noise)
    if shots is not None and sampler is None:
        raise InputError("usage", "`shots` is for a `sampler`; without one, a check is exact")

    def check_loaded(loaded: Program, strict: bool = False) -> CheckResult:
        options = settings.options(loaded, strict)
        _note_checked(program, options.inputs)
        if sampler is None:
            return check_program(loaded, options, find_lead)
        from qdebug.checks.devices.check import check_on_sampler

        return check_on_sampler(loaded, options, sampler, shots, alpha)

    if sampler is None and (script := loader.script_named(program, limits, is_rerun=True)):
        with script:
            result = check_and_explain(script, script.run(), check_loaded, settings, settings.inputs)
    else:
        result = check_loaded(load(program, include_dirs=include_dirs, limits=limits), strict=True)
    require_a_verdict([result])
    _note_result(program, result)
    return with_renderings(result)


def check_and_explain(
    script: Script,
    run: ScriptRun,
    check_loaded: Callable[[Program], CheckResult],
    settings: RunSettings,
    needed_inputs: Iterable[object],
    disabled_rules: Collection[str] = (),
) -> CheckResult:
    """Checks a script's run. A failure gets the script's likely mistakes, and a lead if one is quick to find."""
    result = check_script(run, check_loaded, needed_inputs)
    if result.failures:
        from qdebug.checks.lint.python.linting import add_likely_mistakes

        add_likely_mistakes(result, script, run, disabled_rules)
    if result.failures and not result.is_noisy:
        from qdebug.repair.script.fixing import add_script_lead

        add_script_lead(result, script, run, settings)
    return result


def with_renderings(result: _Result) -> _Result:
    result.render_text, result.render_html = _text, _html
    return result


def _note_checked(circuit: object, values: Mapping[str, object]) -> None:
    """Tells the ledger that the script checked this circuit, which counts as running it."""
    if sdk_of(circuit):
        from qdebug.sdks.following.ledger import recording

        if ledger := recording():
            ledger.note_run(circuit, [dict(values)], "checked")


def _note_result(program: object, result: CheckResult) -> None:
    from qdebug.sdks.following.ledger import recording

    if ledger := recording():
        ledger.checks.append(result)
        if not sdk_of(program):
            ledger.checks_of_programs.append(result)


def _text(result: CheckResult) -> str:
    from qdebug.report.checks.check_text import render_check
    from qdebug.report.formats.text import plain

    return plain(render_check(result.spelt(IN_PYTHON)))


def _html(result: CheckResult) -> str:
    from qdebug.report.checks.notebook import render_check_html

    return render_check_html(result.spelt(IN_PYTHON))
