"""Running one test, and its result."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from qdebug.checks.check import check_program
from qdebug.checks.diagnosis.cone import cone_of_influence
from qdebug.checks.diagnosis.diagnose import ControlRecord
from qdebug.checks.lint.rules import unsilenced
from qdebug.checks.results import BAD_INPUT, FINDING, NOTHING_CHECKED, UNDECIDED, CheckResult, Hit
from qdebug.checks.testing.expectation import BitName, Expectation
from qdebug.checks.testing.outcomes import CountsExpectation, OutcomeTable
from qdebug.checks.testing.structure import Inspection, PathExpectation
from qdebug.checks.testing.suite import OWN_RUNTIME, Test, program_of
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import Diagnostic, InputError, LimitError, QdebugError
from qdebug.language.source.prose import counted, listed, rounded
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.noise.model import ErrorRates
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import RunResult, exact_probabilities, sampled_counts
from qdebug.runtime.relevance import Relevance
from qdebug.runtime.trace import Event

Status = Literal["pass", "fail", "error", "skip"]
# A test that fails by chance this often is worth a warning.
_FLAKY = 0.01
_SHOWN_OUTCOMES = 6
# The exact distribution is only for advice unless it is asked for, so it gets a small budget.
_ADVICE_LIMITS = {"max_outcomes": 4096, "max_paths": 64}
# What `//% backend noisy` means, unless the run has a model of its own.
NOISY_BACKEND = ErrorRates(one_qubit=1e-3, two_qubits=1e-2)

# Gives options whose engine is an SDK, from its name, its version (None for the installed one) and plain options.
SdkOptions = Callable[[str, str | None, Options], Options]


@dataclass(slots=True, kw_only=True)
class TestResult(CheckResult):
    """One run of one test. `counts` are the outcomes judged: numbers of shots, or exact probabilities.

    `seed` is None where nothing was sampled. `skipped` is the reason for a skip. An expectation that an error kept
    from being judged is undecided.
    """

    name: str
    line: int = 1
    runtime: str = ""
    seed_was_random: bool = False
    shots: int | None = None
    counts: dict[str, float] = field(default_factory=dict)
    expectations: list[Hit] = field(default_factory=list)
    skipped: str = ""
    seconds: float = 0.0

    @property
    def hits(self) -> list[Hit]:
        return self.expectations + self.assertions

    @property
    def status(self) -> Status:
        """A test that could not be decided is an error."""
        statuses: dict[int, Status] = {FINDING: "fail", BAD_INPUT: "error", UNDECIDED: "error"}
        return statuses.get(self.exit_code, "skip" if self.skipped else "pass")


@dataclass(frozen=True, slots=True)
class Runner:
    """Runs tests. `seed` is for a test that sets none, and `on_sdk` for a test whose runtime is an SDK.

    With `exact`, an ideal test on qdebug's own engines is judged on its exact distribution.
    """

    options: Options
    on_sdk: SdkOptions
    seed: int | None = None
    exact: bool = False

    def run(self, program: Program, test: Test) -> list[TestResult]:
        """One result, or one for each `runtime_version`."""
        return [_TestRun(self, program, test, version).finish() for version in test.versions or (None,)]


def judge_expectations(program: Program, test: Test, options: Options) -> TestResult:
    """Judges only the `expect` lines, without diagnoses, on our own engines, and exactly unless the test is noisy."""
    runner = Runner(options, lambda _name, _version, plain: plain, options.seed, exact=True)
    run = _TestRun(runner, program, replace(test, runtime=OWN_RUNTIME), None)
    run.check_expectations(explain=False)
    return run.result


class _TestRun:
    """One run of one test. Each simulation is done once, when the first expectation needs it."""

    def __init__(self, runner: Runner, program: Program, test: Test, version: str | None) -> None:
        options, self._on_sdk = runner.options, runner.on_sdk
        chosen = test.seed if test.seed is not None else runner.seed
        self.program, self.test, self.version = program_of(program, test), test, version
        self.options = replace(options, seed=int.from_bytes(os.urandom(4)) >> 1 if chosen is None else chosen)
        self.ideal_program, self.is_noisy = self.program.without_channels(), options.is_noisy(self.program)
        self.exact = runner.exact and test.backend == "ideal" and test.runtime == OWN_RUNTIME
        runtime = test.runtime + (f"@{version}" if version else "")
        name = f"{test.name}[{runtime}]" if version else test.name
        self.result = TestResult(program.source.name, name=name, line=test.definition.span.line, runtime=runtime)
        self.result.seed_was_random = chosen is None
        if runner.exact and not self.exact and test.backend != "hardware":
            message = "--exact does not apply to a noisy test or to an SDK's runtime, so this one is sampled"
            self._warn(Diagnostic("not-exact", message, test.definition.name_span, "warning"))

    def finish(self) -> TestResult:
        started = time.perf_counter()
        if self.test.problems:
            self.result.add_error(InputError.of(self.test.problems))
        elif self.test.backend == "hardware":
            self.result.skipped = "`backend hardware` needs a device, and qdebug only simulates"
        else:
            self._check_assertions()
            self.check_expectations(explain=True)
        self.result.seconds = time.perf_counter() - started
        return self.result

    def _check_assertions(self) -> None:
        """Assertions get the run's noise, but never that of `backend noisy`. A test that expects nothing runs here."""
        has_assertions = Relevance(self.program).last_assertion >= 0
        if self.test.expectations and not has_assertions:
            return
        checked, result, own = check_program(self.program, self.options), self.result, self.test.definition.span
        result.errors, result.error_exit_code = checked.errors, checked.error_exit_code
        # The assertions of other tests are not this one's to reach, and its own call is no place in the user's file.
        result.assertions = [replace(hit, calls=hit.calls[1:]) for hit in checked.assertions]
        for warning in checked.warnings:
            if warning.code != "unreached-assertion" or (warning.span and own.start < warning.span.start < own.end):
                self._warn(warning)
        if not (result.assertions or result.errors or self.test.expectations):
            message = f"`{self.test.name}` has no expectation and judged no assertion, so it checked nothing"
            result.add_error(LimitError(NOTHING_CHECKED, message, self.test.definition.name_span))

    def check_expectations(self, explain: bool) -> None:
        stopped = bool(self.result.errors)
        failures = []
        for expectation in self.test.expectations:
            hit = Hit(expectation.span, expectation.kind, "undecided", message="the test stopped at an error")
            try:
                hit = hit if stopped else self._judge(expectation, explain)
            except QdebugError as error:
                self.result.add_error(error)
                hit.message, stopped = error.diagnostics[0].message, error.diagnostics[0].span != expectation.span
            self.result.expectations.append(hit)
            if explain and hit.verdict == "fail" and isinstance(expectation, CountsExpectation):
                hit.notes.insert(0, self._describe_counts())
                failures.append((hit, expectation.bits))
        if failures and not stopped:
            _add_diagnoses(self.ideal_program, self.options, failures)

    def _judge(self, expectation: Expectation, explain: bool) -> Hit:
        if isinstance(expectation, PathExpectation):
            return self._inspection.judge(expectation, explain)
        assert isinstance(expectation, CountsExpectation)
        expectation = expectation.with_ideal(lambda: self._outcomes(self._exact))
        hit = expectation.judge(self._seen)
        if not self.exact and self.test.backend == "ideal" and not self.is_noisy and self._ideal is not None:
            return self._beside_exact(expectation, hit, self._ideal)
        return hit

    def _describe_counts(self) -> str:
        result = self.result
        ranked = sorted(result.counts.items(), key=lambda item: -item[1])
        shown = [f'"{key}": {value:,}' if result.shots else f'"{key}": {rounded(value, 4)}' for key, value in ranked]
        source = f"{counted(result.shots, 'shot')} with seed {result.seed}" if result.shots else "exactly"
        return f"{source}: {listed(shown, ', ', _SHOWN_OUTCOMES)}"

    def _beside_exact(self, expectation: CountsExpectation, hit: Hit, ideal: OutcomeTable) -> Hit:
        """Lucky shots do not pass what is known to be false."""
        hit.chance = chance = expectation.chance_of_failing(ideal)
        exactly = expectation.judge(ideal)
        if hit.verdict == "fail" and exactly.verdict == "pass":
            doubt = "chance" if self.test.runtime == OWN_RUNTIME else f"chance, or a fault in {self.test.runtime}"
            hit.notes.append(f"the exact distribution passes, so this failure is {doubt}")
        if hit.verdict == "pass" and exactly.verdict == "fail":
            exactly.message, exactly.chance = f"on the exact distribution, {exactly.message}", chance
            exactly.notes.append("these shots passed only by chance")
            return exactly
        if chance is not None and chance >= _FLAKY:
            odds = f"{min(chance, 0.99):.0%}"
            message = f"a correct program fails this by chance in about {odds} of runs with other seeds"
            hint = f"{expectation.remedy}, or use --exact"
            self._warn(Diagnostic("flaky-expectation", message, expectation.span, "warning", hint))
        return hit

    def _warn(self, *warnings: Diagnostic) -> None:
        new = [each for each in warnings if each not in self.result.warnings]
        self.result.warnings += unsilenced(self.program, new)

    def _outcomes(self, run: RunResult) -> OutcomeTable:
        self._warn(*run.warnings)
        return OutcomeTable.of(run.registers, run.probabilities or run.counts, self.test.shots)

    @cached_property
    def _inspection(self) -> Inspection:
        on_paths = [each for each in self.test.expectations if isinstance(each, PathExpectation)]
        inspection = Inspection(self.ideal_program, self.options, on_paths)
        inspection.explore()
        return inspection

    @cached_property
    def _exact(self) -> RunResult:
        """The exact distribution without noise."""
        return self._require_exact(exact_probabilities(self.ideal_program, self.options))

    def _require_exact(self, run: RunResult) -> RunResult:
        if not run.exact:
            raise self.options.limits.exceeded("max_paths", "the exact distribution needs every measurement path")
        return run

    @cached_property
    def _ideal(self) -> OutcomeTable | None:
        """The exact distribution, if it is cheap to find."""
        context = replace(self.options.context, limits=replace(self.options.limits, **_ADVICE_LIMITS))
        try:
            run = exact_probabilities(self.program, replace(self.options, context=context))
        except LimitError:
            return None
        return self._outcomes(run) if run.exact else None

    @cached_property
    def _seen(self) -> OutcomeTable:
        """The outcomes that the expectations are judged on."""
        if self.exact and self.is_noisy:
            from qdebug.runtime.noise.outputs import noisy_probabilities

            run = self._require_exact(noisy_probabilities(self.program, self.options))
        else:
            run = self._exact if self.exact else self._sample()
        self.result.counts = dict(run.probabilities or run.counts)
        if not self.exact:
            self.result.seed, self.result.shots = self.options.seed, self.test.shots
        return self._outcomes(run)

    def _sample(self) -> RunResult:
        test, options = self.test, self.options
        if test.runtime != OWN_RUNTIME:
            options = self._on_sdk(test.runtime, self.version, options)
        if test.backend == "noisy" and options.noise is None:
            options = replace(options, noise=NOISY_BACKEND)
        if options.is_noisy(self.program):
            from qdebug.runtime.noise.outputs import noisy_counts

            return noisy_counts(self.program, options, test.shots)
        return sampled_counts(self.program, options, test.shots)


def _add_diagnoses(program: Program, options: Options, failures: Sequence[tuple[Hit, Sequence[BitName]]]) -> None:
    """Diagnoses failed expectations as it would assertions on the bits that they name, along the likeliest path.

    Where that path is beyond the engines, the failures get no diagnosis.
    """
    with suppress(LimitError):
        run = Execution(program, options).finish_on_likeliest_path()
        history = run.history
        for hit, bits in failures:
            writers = _writers(run, bits)
            cone = cone_of_influence(history, [] if writers else list(run.state.touched), writers)
            hit.causes = ControlRecord.of(history, [cone], options).causes(history, cone)
            hit.cone, hit.included_cone = cone.lines_from(program.source)


def _writers(run: Execution, bits: Sequence[BitName]) -> list[Event]:
    """The events that last set these bits, or all bits if none has a name."""
    if not run.has_measured:
        return []
    named = [bit for bit in bits if bit.name is not None]
    found: list[Event] = []
    for name, variable in run.global_variables.items():
        wanted = {bit.index for bit in named if bit.name == name} if named else {None}
        if variable.type.kind == "bit" and wanted:
            found += [event for index, event in (variable.bit_writers or {}).items() if wanted & {index, None}]
            if variable.writer:
                found.append(variable.writer)
    return found
