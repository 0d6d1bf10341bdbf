"""A kind of assertion is a row of grammar and one file.

`assert-fair` speaks of all paths together, and `assert-odds` has a piece of syntax of its own. `assert-clear` asks the
run itself, and not an engine that it is given.
"""

import sys
from types import ModuleType

import pytest

import qdebug
from qdebug.checks.assertions.claim import Claim, StateClaim
from qdebug.checks.assertions.kinds import claim_class
from qdebug.checks.assertions.verdicts import Finding, Judgement
from qdebug.language.program.expressions import Expression, tree_node
from qdebug.language.qasm.assertions.grammar import ASSERTIONS
from qdebug.language.qasm.assertions.part import Form, Part
from qdebug.language.qasm.assertions.state import Targets
from qdebug.language.qasm.formatting import format_text
from qdebug.language.source.text import Source
from qdebug.repair.verify.verifier import surveyed
from qdebug.runtime.options import Options
from qdebug.session.session import Session
from tests.support.commands import qdebug as command
from tests.support.programs import V3, first_error, verdicts
from tests.support.qasm_trees import format_statement, problems, read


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


@tree_node
class Ratio(Part):
    zeros: Expression
    ones: Expression

    usage = "at zeros : ones"
    words = ("at",)

    @classmethod
    def read(cls, parser, assertion):
        start = parser.cursor.start
        parser.cursor.expect("at")
        zeros = parser.real()
        parser.cursor.expect(":")
        ones = parser.real()
        return cls(parser.cursor.since(start), zeros, ones)

    def check(self, scope):
        for side in (self.zeros, self.ones):
            if (scope.expressions.real(side) or 0) < 0:
                scope.context.error("invalid-threshold", "odds cannot be negative", side.span)

    def text(self, printer):
        return f"at {printer.real(self.zeros)} : {printer.real(self.ones)}"

    def has_space_between(self, before, after):
        return True if ":" in (before.text, after.text) else None


class Odds(StateClaim):
    @classmethod
    def read(cls, run, assertion):
        claim, ratio = super().read(run, assertion), assertion.part(Ratio)
        zeros, ones = run.reader.real(ratio.zeros), run.reader.real(ratio.ones)
        claim.wanted = ones / (zeros + ones)
        return claim

    def judge_state(self, engine):
        found = engine.probability({self.targets[0]: 1})
        if abs(found - self.wanted) < 1e-9:
            return Judgement(self, "pass")
        return Judgement(self, "fail", f"it reads 1 with probability {found:g}, not {self.wanted:g}")


class Clear(Claim):
    def judge(self, run, explain):
        is_clear = run.state.engine_for(self.targets).probability({self.targets[0]: 1}) < 1e-9
        return Judgement(self, "pass") if is_clear else Judgement(self, "fail", "it can read 1")


@pytest.fixture(autouse=True)
def new_kinds(monkeypatch):
    rows = {
        Fair: Form("fair", (Targets,), "Over all runs, it reads 1 in half."),
        Odds: Form("odds", (Targets, Ratio), "It reads 0 and 1 in this ratio."),
        Clear: Form("clear", (Targets,), "It reads 0."),
    }
    for claim, form in rows.items():
        module = ModuleType(form.kind)
        module.KIND = claim
        monkeypatch.setitem(sys.modules, f"qdebug.checks.assertions.kinds.{form.kind}", module)
        monkeypatch.setitem(ASSERTIONS, form.keyword, form)
    yield
    claim_class.cache_clear()


def coin(angle):
    return V3 + f"qubit q; ry({angle}) q; bit c = measure q;\n//% assert-fair q;\n"


def test_it_is_read_printed_and_judged():
    assert format_statement(qdebug.load(coin(1)).statements[-1]) == "//% assert-fair q;"
    assert (verdicts(coin("pi/2")), verdicts(coin("pi/3"))) == (["pass"], ["fail"])
    assert "error[assert-fair]: it reads 1 with probability 0.25" in str(qdebug.check(coin("pi/3")))


def test_the_debugger_and_repair_take_it(tmp_path):
    # No single run shows whether it is fair, so the debugger judges them all.
    assert [Session(coin(angle)).run().reason for angle in ("pi/2", 1)] == ["end", "assertion"]
    (tmp_path / "a.qasm").write_text(coin("pi/4"))
    repairs = command("fix", tmp_path / "a.qasm", "--format", "json").json["repairs"]
    assert repairs
    assert all(qdebug.check(repair["source"]).ok for repair in repairs)


def biased(ratio):
    return V3 + f"const int n = 3;\nqubit q;\nry(pi/3) q;\nassert-odds q at {ratio};\n"


def test_new_syntax_is_read_checked_and_judged():
    assert (verdicts(biased("n : 1")), verdicts(biased("3/4 : 1/4"))) == (["pass"], ["pass"])
    assert "error[assert-odds]: it reads 1 with probability 0.25, not 0.75" in str(qdebug.check(biased("1 : n")))
    assert problems(biased("n, 1")) == [("syntax-error", ",")]
    assert problems(biased("-n : m")) == [("invalid-threshold", "-n"), ("undefined-name", "m")]


def test_new_syntax_is_printed_and_formatted():
    assert format_statement(qdebug.load(biased("(n):1")).statements[-1]) == "assert-odds q at n : 1;"
    assert format_text(Source("a.qasm", "assert-odds  q[0 : 1]  at n+1:2 ;")) == "assert-odds q[0:1] at n+1 : 2;\n"


def test_what_walks_the_tree_finds_the_names_in_new_syntax():
    symbols = read(biased("n : 1")).symbols
    assert sorted(span.text for span in symbols.references) == ["n", "q", "q"]
    # The two paths differ only in `c`, so they would be merged if the assertion's use of it were overlooked.
    text = V3 + "qubit q; qubit r; h q; h r; bit m = measure r; int c = 1; if (m) c = 2; reset r;\n"
    assert verdicts(text + "assert-odds q at c : 1;") == ["fail"]
    assert verdicts(text + "assert-odds q at c : c;") == ["pass"]


@pytest.mark.parametrize(("ratio", "verdict"), [("n : 1", "pass"), ("1 : n", "fail")])
@pytest.mark.parametrize("language", ["qasm3", "quil"])
def test_a_translation_keeps_new_syntax(tmp_path, language, ratio, verdict):
    (tmp_path / "a.qasm").write_text(biased(ratio))
    translated = tmp_path / f"b.{language.removesuffix('3')}"
    translated.write_text(command("translate", tmp_path / "a.qasm", "--to", language).out)
    assert verdicts(translated) == [verdict]


def test_a_kind_about_all_paths_is_not_judged_on_one_under_a_control():
    session = Session(V3 + "gate g a { assert-fair a; } qubit k; qubit q; x k; ctrl @ g k, q;")
    assert session.run().reason == "assertion"


def test_a_repair_may_not_change_the_values_that_new_syntax_names():
    def claims(ratio):
        text = V3 + f"qubit q; int n = 0; n += {ratio}; assert-odds q at n : 1;"
        return surveyed(qdebug.load(text), Options()).runs.keys()

    assert claims(3) == claims(3) != claims(4)


def test_the_words_of_new_syntax_continue_a_comment():
    start = V3 + "qubit q;\nry(pi/3) q;\n//% assert-odds q\n"
    assert verdicts(start + "//% at 3 :\n//% 1\n//% shots 100\n") == ["pass"]
    assert problems(start + "//% at 3 : 1\n//% at 1 : 3\n") == [("unknown-assertion", "at")]


@pytest.mark.parametrize("qubit", ["0", "q[0]"])
def test_new_syntax_can_be_written_in_quil(tmp_path, qubit):
    (tmp_path / "a.quil").write_text(f"RY(pi/3) 0\n# assert-odds {qubit} at 3 : 1\n# assert-odds {qubit} at 1 : 3\n")
    assert verdicts(tmp_path / "a.quil") == ["pass", "fail"]


def test_new_syntax_that_is_nearly_an_assertion_is_an_error():
    error = first_error(V3 + "qubit q;\n#pragma assert_odds q at 1 : 3\n")
    assert error.replacement == "//% assert-odds q at 1 : 3"


def test_a_kind_that_does_not_heed_controls_is_undecided_under_them():
    text = V3 + "gate g a { x a; assert-clear a; } qubit k; qubit q; x q; h k;\n"
    assert (verdicts(text + "g q;"), verdicts(text + "ctrl @ g k, q;")) == (["pass"], ["undecided"])
