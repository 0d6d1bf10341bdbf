"""Choosing the run to debug. A failing one is what the user came for, so it is taken unless they ask for another."""

from __future__ import annotations

import time
from pathlib import Path

from qdebug.language.program import statements as s
from qdebug.language.program.expressions import Measure
from qdebug.language.program.program import Program, all_nodes, all_statements
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.text import Span
from qdebug.report.debugger.session_text import describe_replay
from qdebug_dap import stops
from qdebug_dap.context import AdapterContext
from qdebug_dap.launching import Launch

# Seconds of the processor for a search that nobody asked for.
_PATIENCE = 2.0


def choose_run(context: AdapterContext, launch: Launch) -> None:
    wish = launch.arguments.fields.get("replayFailure")
    if wish:
        try:
            _replay(context, launch)
        except QdebugError as error:
            stops.report(context, error)
    elif wish is None and launch.seed(launch.test) is None and _depends_on_outcomes(launch.program):
        _replay_if_quick(context)


def _replay(context: AdapterContext, launch: Launch) -> None:
    line = launch.failure_line
    for test in _candidates(launch):
        session = context.session if test == launch.test else launch.open(context, test)
        if session is not context.session:
            context.adopt(session)
        if failing := session.replay_failure(line):
            _announce(context, failing, f" in {test}" if test else "")
            return
    if context.session.program.entry and not launch.test:
        context.adopt(launch.open(context, None))
    where = f" on line {line}" if line else ""
    context.sender.output(f"No assertion{where} fails, so outcomes follow the seed.")


def _candidates(launch: Launch) -> list[str | None]:
    """What may hold the failure: the test round its line, the program itself (None), and then the other tests."""
    if launch.test:
        return [launch.test]
    from qdebug.checks.testing.suite import read_suite

    tests = {test.name: test.definition.span for test in read_suite(launch.program).tests}
    line = launch.failure_line or 0
    around = [name for name, span in tests.items() if span.line <= line <= span.source.line_of(span.end)]
    return list(dict.fromkeys([*around, None, *tests]))


def _replay_if_quick(context: AdapterContext) -> None:
    session, deadline = context.session, time.process_time() + _PATIENCE

    def on_progress() -> None:
        context.on_progress()
        if time.process_time() > deadline:
            session.pause()

    session.on_progress = on_progress
    try:
        if failing := session.replay_failure(by_chance=True):
            _announce(context, failing, "", " Give a `seed` in the launch configuration for another run.")
    except QdebugError as error:
        # Any other error is the program's own, and the run will stop at it.
        if error.diagnostics[0].code == "interrupted":
            context.sender.output("A short search found no failing run; `replayFailure` searches to the end.")
    finally:
        session.on_progress = context.on_progress


def _announce(context: AdapterContext, failing: Span, where: str, advice: str = "") -> None:
    context.replayed = failing
    place = f"{Path(failing.source.name).name}:{failing.line}"
    context.sender.output(describe_replay(context.session, place, where) + advice)


def _depends_on_outcomes(program: Program) -> bool:
    """Whether there is both an assertion and something that is left to chance."""
    statements = list(all_statements(each for each in program.statements if type(each) is not s.GateCall))
    if not any(isinstance(each, s.Assertion) for each in statements):
        return False
    return any(isinstance(node, (Measure, s.Reset)) for each in statements for node in all_nodes(each))
