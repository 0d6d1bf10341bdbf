"""A kind of assertion is a row of grammar and one file. This one speaks of all paths together."""

import sys
from types import ModuleType

import pytest

import qdebug
from qdebug.checks.assertions.claim import StateClaim
from qdebug.checks.assertions.kinds import claim_class
from qdebug.checks.assertions.verdicts import Finding, Judgement
from qdebug.language.program.assertion_forms import ASSERTIONS, Form, Part
from qdebug.language.qasm.printer import format_statement
from qdebug.session.session import Session
from tests.support.commands import qdebug as command
from tests.support.programs import V3, verdicts


class MeanOverPaths(Finding):
    mean = 0.0

    def add(self, judgement, probability):
        self.mean += probability * judgement.margin

    def conclude(self, doubt):
        if abs(self.mean - 0.5) > 1e-9:
            self.judgement = Judgement(self.judgement.claim, "fail", f"it reads 1 with probability {self.mean:g}")
        super().conclude(doubt)


class Fair(StateClaim):
    finding_class = MeanOverPaths

    def judge_state(self, engine):
        return Judgement(self, "pass", margin=engine.probability({self.targets[0]: 1}))


@pytest.fixture(autouse=True)
def fair(monkeypatch):
    module = ModuleType("fair")
    module.KIND = Fair
    monkeypatch.setitem(sys.modules, "qdebug.checks.assertions.kinds.fair", module)
    monkeypatch.setitem(ASSERTIONS, "assert-fair", Form("fair", (Part.QUBITS,), "Over all runs, it reads 1 in half."))
    yield
    claim_class.cache_clear()


def coin(angle):
    return V3 + f"qubit q; ry({angle}) q; bit c = measure q;\n//% assert-fair q;\n"


def test_it_is_read_printed_and_judged():
    assert format_statement(qdebug.load(coin(1)).statements[-1]) == "//% assert-fair q;"
    assert (verdicts(coin("pi/2")), verdicts(coin("pi/3"))) == (["pass"], ["fail"])
    assert "error[assert-fair]: it reads 1 with probability 0.25" in str(qdebug.check(coin("pi/3")))


def test_the_debugger_and_repair_take_it(tmp_path):
    assert Session(coin(1)).run().reason == "end"
    (tmp_path / "a.qasm").write_text(coin("pi/4"))
    repairs = command("fix", tmp_path / "a.qasm", "--format", "json").json["repairs"]
    assert repairs
    assert all(qdebug.check(repair["source"]).ok for repair in repairs)
