"""Choosing the tests that `qdebug test` runs, and running them here or on several processes."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache

import click

from qdebug.checks.testing.runner import Runner, TestResult
from qdebug.checks.testing.suite import Suite, Test, read_suite
from qdebug.cli.options import Settings
from qdebug.cli.output import announce
from qdebug.language.program.program import Program
from qdebug.language.source.diagnostics import InputError, QdebugError
from qdebug.runtime.options import Options

_A_DAY = 86_400.0


@dataclass(frozen=True, slots=True)
class ChosenTest:
    """`argument` is the word on the command line, from which another process can load the program."""

    argument: str
    program: Program
    test: Test


def keyword_filter(expression: str) -> Callable[[str], bool]:
    """Reads an expression as pytest's -k does: substrings, in any case, with `and`, `or`, `not` and parentheses."""
    words: list[str] = []

    def placeholder(found: re.Match[str]) -> str:
        if found[0] in ("and", "or", "not"):
            return found[0]
        words.append(found[0].lower())
        return str(len(words) - 1)

    def holds(node: ast.expr, text: str) -> bool:
        if isinstance(node, ast.BoolOp):
            return (all if isinstance(node.op, ast.And) else any)([holds(each, text) for each in node.values])
        if isinstance(node, ast.UnaryOp):
            return not holds(node.operand, text)
        if isinstance(node, ast.Constant) and isinstance(node.value, int):
            return words[node.value] in text.lower()
        raise SyntaxError

    try:
        tree = ast.parse(re.sub(r"[^\s()]+", placeholder, expression).strip(), mode="eval").body
        holds(tree, "")
    except (SyntaxError, RecursionError, MemoryError):
        raise click.UsageError(f"-k takes words joined by and, or and not; `{expression}` is not that") from None
    return lambda text: holds(tree, text)


def run_jobs(
    jobs: Sequence[ChosenTest], settings: Settings, exact: bool, processes: int | None
) -> Iterator[TestResult]:
    """Results in the order of the jobs."""
    if processes in (0, 1) or len(jobs) < 2 or any(job.program.source.path is None for job in jobs):
        for job in jobs:
            yield from _run(job.program, job.test, settings, exact)
        return
    from qdebug.campaigns.workers import JobFailure, Workers

    orders = [(job.argument, job.test.name, settings, exact) for job in jobs]
    done: dict[int, list[TestResult]] = {}
    turn = 0
    with closing(Workers(processes, timeout=_A_DAY).as_completed(_run_elsewhere, orders)) as finished:
        for index, outcome in finished:
            if isinstance(outcome, JobFailure):
                error = InputError("worker-failed", f"the process that ran this test failed: {outcome.message}")
                outcome = _errored(jobs[index].program, jobs[index].test, error)
            done[index] = outcome
            while turn in done:
                yield from done.pop(turn)
                turn += 1


def _on_sdk(sdk: str, version: str | None, options: Options) -> Options:
    # Imported here, so that tests on qdebug's own engines do not pay for it.
    from qdebug.comparison.lanes.sdk_engine import sdk_options

    return sdk_options(sdk, version, options, announce=announce)


def _run(program: Program, test: Test, settings: Settings, exact: bool) -> list[TestResult]:
    try:
        with settings.running(program, strict_inputs=False, explains=False) as options:
            return Runner(options, _on_sdk, settings.seed, exact).run(program, test)
    except QdebugError as error:
        return _errored(program, test, error)


def _errored(program: Program, test: Test, error: QdebugError) -> list[TestResult]:
    result = TestResult(program.source.name, name=test.name, line=test.definition.span.line)
    result.add_error(error)
    return [result]


def _run_elsewhere(order: tuple[str, str, Settings, bool]) -> list[TestResult]:
    argument, name, settings, exact = order
    program, suite = _loaded(argument, settings)
    return _run(program, suite.named(name), settings, exact)


@lru_cache(maxsize=2)
def _loaded(argument: str, settings: Settings) -> tuple[Program, Suite]:
    program = settings.load(argument)
    return program, read_suite(program)
