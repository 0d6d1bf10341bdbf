"""A long count of paths ends once a sampled run has failed every assertion that is still open."""

import pytest

import qdebug
from qdebug.checks.assertions import survey
from qdebug.runtime import explorer

ROUNDS = """OPENQASM 3.0;
include "stdgates.inc";
qubit coin; qubit dial; qubit spare; bit m;
assert-eq dial { |0> }
for int k in [1:14] { h coin; m = measure coin; if (m) { rx(0.02) dial; } reset coin; }
assert-eq dial { |0> }
"""


@pytest.fixture(autouse=True)
def _little_patience(monkeypatch):
    monkeypatch.setattr(explorer, "_PATIENCE", 20)
    monkeypatch.setattr(survey, "_SAMPLED_CHOICES", 40)


def test_the_failure_is_reported_with_an_estimate_and_earlier_verdicts_stand():
    first, last = qdebug.check(ROUNDS).assertions
    assert (first.verdict, last.verdict, last.estimated) == ("pass", "fail", True)
    assert last.failure_probability > 0.8
    assert any(outcome.value for outcome in last.outcomes)


def test_counting_goes_on_for_an_assertion_that_may_hold():
    _, failed, held = qdebug.check(ROUNDS + "assert-eq spare { |0> }").assertions
    assert (failed.verdict, failed.estimated, held.verdict) == ("fail", False, "pass")
    assert failed.failure_probability == pytest.approx(1 - 2**-14)
