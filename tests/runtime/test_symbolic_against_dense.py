"""Symbolic outcomes give the verdicts and the odds that following every path on the dense engine does."""

import os

import pytest

from qdebug.checks.assertions import survey as surveying
from qdebug.checks.assertions.judging import judge
from qdebug.checks.assertions.survey import Survey
from qdebug.runtime.explorer import Forced
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.options import Options
from qdebug.sdks.loading.loader import load
from tests.support.random_feedback import random_feedback

SEEDS = range(int(os.environ.get("QDEBUG_SEEDS", "25")))
DENSE = Options(engine="dense")


def surveyed(program, options):
    return Survey(program, options).completed()


def verdict_on_replay(program, finding):
    run = Execution(program, DENSE)
    run.backend.choose = Forced(finding.judgement.history.all_outcomes(DENSE)).choose
    while run.statement is not finding.assertion:
        run.step()
        run.state.decide_all()
    return judge(run, finding.assertion).verdict


@pytest.mark.parametrize("is_clifford", [True, False])
@pytest.mark.parametrize("seed", SEEDS)
def test_verdicts_odds_and_replays(seed, is_clifford, monkeypatch):
    monkeypatch.setattr(surveying, "FEW_COLLAPSES", -1)
    monkeypatch.setattr(surveying, "NARROW", 0)
    program = load(random_feedback(seed, is_clifford))
    symbolic, dense = surveyed(program, Options()), surveyed(program, DENSE)
    assert symbolic.is_symbolic
    assert not symbolic.errors
    for found, expected in zip(symbolic.findings, dense.findings, strict=True):
        line = found.assertion.span.text
        assert (line, found.verdict, found.estimated) == (line, expected.verdict, False)
        assert found.failure_probability == pytest.approx(expected.failure_probability, abs=1e-9), line
        assert found.similarity == pytest.approx(expected.similarity, abs=1e-6), line
        if found.verdict == "fail" and found.assertion.kind != "counts":
            assert verdict_on_replay(program, found) == "fail", line
