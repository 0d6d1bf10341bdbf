"""A new kind says in its own file what it means under noise and on a device. Until it does, it is undecided there."""

import sys
from types import ModuleType

import pytest
from qiskit.primitives import StatevectorSampler

import qdebug
from qdebug.checks.assertions.claim import StateClaim
from qdebug.checks.assertions.gauge import StateGauge, StateReading
from qdebug.checks.assertions.kinds import claim_class
from qdebug.checks.assertions.verdicts import Judgement
from qdebug.checks.devices.experiments import Experiment, frequency
from qdebug.engines.intervals import Interval
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.part import Form
from qdebug.language.qasm.assertions.state import Targets


class Likely(StateClaim):
    def judge_state(self, engine):
        return self.judge_odds(engine.probability({self.targets[0]: 1}))

    def judge_odds(self, odds):
        return Judgement(self, "pass") if odds > 0.8 else Judgement(self, "fail", "it reads 1 too rarely")


class OddsGauge(StateGauge):
    def read_state(self, run, state):
        return StateReading({None: self.engine_of(state).probability({self.claim.targets[0]: 1})})

    def judge(self, mean, ideal):
        return self.claim.judge_odds(mean[None])


class MeasuredLikely(Likely):
    gauge_class = OddsGauge

    def experiment(self, case):
        def rule(figures):
            return figures[0].lies_in(Interval(0.8, float("inf")), "the share of ones", "it reads 1 too rarely")

        return Experiment([frequency(self.targets, bool)], rule)


@pytest.fixture
def kind(monkeypatch):
    module = ModuleType("likely")
    monkeypatch.setitem(sys.modules, "qdebug.checks.assertions.kinds.likely", module)
    monkeypatch.setitem(ASSERTIONS, "assert-likely", Form("likely", (Targets,), "It mostly reads 1."))
    yield module
    claim_class.cache_clear()


def hit(gate, **settings):
    (found,) = qdebug.check(f"qubit q;\n{gate} q;\nassert-likely q;", **settings).assertions
    return found


def test_without_a_gauge_or_an_experiment_it_is_undecided_with_the_reason(kind):
    kind.KIND = Likely
    noisy, measured = hit("x", noise={"error_rate_1q": 0.1}), hit("x", sampler=StatevectorSampler(seed=1))
    assert (noisy.verdict, measured.verdict) == ("undecided", "undecided")
    assert "`assert-likely` cannot be judged with noise" in noisy.message
    assert "only a simulation can judge `assert-likely`" in measured.message


def test_with_them_it_gets_verdicts_and_a_noise_budget(kind):
    kind.KIND = MeasuredLikely
    mild, strong = (hit("x", noise={"error_rate_1q": rate}) for rate in (0.1, 0.6))
    assert (mild.verdict, strong.verdict) == ("pass", "fail")
    assert [(each.line, each.loss) for each in strong.noise_budget] == [(2, pytest.approx(0.3))]
    assert [hit(gate, sampler=StatevectorSampler(seed=1)).verdict for gate in "xh"] == ["pass", "fail"]
