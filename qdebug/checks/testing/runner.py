"""Running one test."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from qdebug.checks.check import check_program
from qdebug.checks.lint.silencing import unsilenced
from qdebug.checks.testing.blame import add_diagnoses
from qdebug.checks.testing.counting import chance_of_failing, judge_counts
from qdebug.checks.testing.model import OWN_RUNTIME, Expectation, Test
from qdebug.checks.testing.noise import DepolarisingState
from qdebug.checks.testing.outcomes import Outcomes
from qdebug.checks.testing.results import Checked, TestResult
from qdebug.checks.testing.structure import STRUCTURAL, Inspection
from qdebug.checks.testing.suite import program_of
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import Diagnostic, InputError, LimitError, QdebugError
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import RunResult, exact_probabilities, sampled_counts
from qdebug.runtime.relevance import Relevance

# A test that fails by chance this often is worth a warning.
_FLAKY = 0.01
# The exact distribution is only for advice unless it is asked for, so it gets a small budget.
_ADVICE_LIMITS = {"max_outcomes": 4096, "max_paths": 64}

# Gives options whose engine is an SDK, from its name, its version (None for the installed one) and plain options.
SdkOptions = Callable[[str, str | None, Options], Options]


@dataclass(frozen=True, slots=True)
class Runner:
    """`seed` serves a test that sets none. `on_sdk` serves a test whose runtime is an SDK.

    With `exact`, an ideal test on qdebug's own engines is judged on its exact distribution.
    """

    options: Options
    on_sdk: SdkOptions
    seed: int | None = None
    exact: bool = False

    def run(self, program: Program, test: Test) -> list[TestResult]:
        """One result, or one for each `runtime_version`."""
        return [_Run(self, program, test, version).finish() for version in test.versions or (None,)]


def judge_expectations(program: Program, test: Test, options: Options) -> TestResult:
    """Only a test's `expect` lines, without diagnoses: on our own engines, and exactly unless it is noisy."""
    runner = Runner(options, lambda _name, _version, plain: plain, options.seed, exact=True)
    run = _Run(runner, program, replace(test, runtime=OWN_RUNTIME), None)
    run.check_expectations(explain=False)
    return run.result


class _Run:
    def __init__(self, runner: Runner, program: Program, test: Test, version: str | None) -> None:
        options, self._on_sdk = runner.options, runner.on_sdk
        chosen = test.seed if test.seed is not None else runner.seed
        self.program, self.test, self.version = program_of(program, test), test, version
        self.options = replace(options, seed=int.from_bytes(os.urandom(4)) >> 1 if chosen is None else chosen)
        self.exact = runner.exact and test.backend == "ideal" and test.runtime == OWN_RUNTIME
        runtime = test.runtime + (f"@{version}" if version else "")
        name = f"{test.name}[{runtime}]" if version else test.name
        self.result = TestResult(program.source.name, name, test.definition.span.line, runtime)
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
        """On the ideal state, whatever the backend. This also runs a test that expects nothing."""
        if self.test.expectations and Relevance(self.program).last_assertion < 0:
            return
        checked, result, own = check_program(self.program, self.options), self.result, self.test.definition.span
        result.errors, result.error_exit_code = checked.errors, checked.error_exit_code
        # The assertions of other tests are not this one's to reach, and its own call is no place in the user's file.
        result.assertions = [replace(hit, calls=hit.calls[1:]) for hit in checked.assertions]
        for warning in checked.warnings:
            if warning.code != "unreached-assertion" or (warning.span and own.start < warning.span.start < own.end):
                self._warn(warning)

    def check_expectations(self, explain: bool) -> None:
        stopped = bool(self.result.errors)
        for expectation in self.test.expectations:
            checked = Checked(expectation.span, expectation.kind, "error", message="the test stopped at an error")
            try:
                checked = checked if stopped else self._judge(expectation)
            except QdebugError as error:
                self.result.add_error(error)
                checked.message, stopped = error.diagnostics[0].message, error.diagnostics[0].span != expectation.span
            self.result.expectations.append(checked)
        pairs = zip(self.test.expectations, self.result.expectations, strict=True)
        failures = [(e, c) for e, c in pairs if c.status == "fail" and e.kind not in ("gateset", "depth")]
        if explain and failures and not stopped:
            add_diagnoses(self.program, self.options, failures)

    def _judge(self, expectation: Expectation) -> Checked:
        if expectation.kind in STRUCTURAL:
            return self._inspection.judge(expectation)
        if expectation.kind == "fidelity":
            expectation = replace(expectation, reference=self._outcomes(self._exact).as_dict())
        checked = judge_counts(self._seen, expectation)
        if not self.exact and self.test.backend == "ideal" and self._ideal is not None:
            self._advise(expectation, checked, self._ideal)
        return checked

    def _advise(self, expectation: Expectation, checked: Checked, ideal: Outcomes) -> None:
        checked.chance = chance = chance_of_failing(ideal, expectation)
        exactly = judge_counts(ideal, expectation)
        if checked.status == "fail" and exactly.status == "pass":
            doubt = "chance" if self.test.runtime == OWN_RUNTIME else f"chance, or a fault in {self.test.runtime}"
            checked.notes.append(f"the exact distribution passes, so this failure is {doubt}")
        if checked.status == "pass" and exactly.status == "fail":
            message = f"this passed only by chance: on the exact distribution, {exactly.message}"
            self._warn(Diagnostic("lucky-pass", message, expectation.span, "warning"))
        elif chance is not None and chance >= _FLAKY:
            message = (
                f"a correct program fails this by chance in about {min(chance, 0.99):.0%} of runs with other seeds"
            )
            remedy = "lower the threshold" if expectation.kind == "chi2" else "take more shots, allow more"
            self._warn(
                Diagnostic("flaky-expectation", message, expectation.span, "warning", f"{remedy}, or use --exact")
            )

    def _warn(self, *warnings: Diagnostic) -> None:
        new = [each for each in warnings if each not in self.result.warnings]
        self.result.warnings += unsilenced(self.program, new)

    def _outcomes(self, run: RunResult) -> Outcomes:
        self._warn(*run.warnings)
        return Outcomes.of(run.registers, run.probabilities or run.counts, self.test.shots)

    @cached_property
    def _inspection(self) -> Inspection:
        inspection = Inspection(self.program, self.options, [e for e in self.test.expectations if e.kind in STRUCTURAL])
        inspection.explore()
        self._warn(*inspection.split_warnings.values())
        return inspection

    @cached_property
    def _exact(self) -> RunResult:
        run = exact_probabilities(self.program, self.options)
        if not run.exact:
            raise self.options.limits.exceeded("max_paths", "the exact distribution needs every measurement path")
        return run

    @cached_property
    def _ideal(self) -> Outcomes | None:
        context = replace(self.options.context, limits=replace(self.options.limits, **_ADVICE_LIMITS))
        try:
            run = exact_probabilities(self.program, replace(self.options, context=context))
        except LimitError:
            return None
        return self._outcomes(run) if run.exact else None

    @cached_property
    def _seen(self) -> Outcomes:
        run = self._exact if self.exact else self._sample()
        self.result.counts = dict(run.probabilities or run.counts)
        if not self.exact:
            self.result.seed, self.result.shots = self.options.seed, self.test.shots
        return self._outcomes(run)

    def _sample(self) -> RunResult:
        test, options = self.test, self.options
        if test.runtime != OWN_RUNTIME:
            options = self._on_sdk(test.runtime, self.version, options)
        state = DepolarisingState(options) if test.backend == "noisy" else None
        return sampled_counts(self.program, options, test.shots, state)
