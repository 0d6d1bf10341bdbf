import pathlib
import re

import pytest

import qdebug
from qdebug.checks.lint.linting import lint
from qdebug.checks.testing.runner import NOISY_BACKEND
from qdebug.runtime.backend import Recorder
from qdebug.runtime.circuit import Apply, FlatMeasure, instructions_of
from qdebug.runtime.explorer import Exact, Explorer, Forced, Sampled
from qdebug.runtime.interpreter.execution import Execution
from qdebug.runtime.noise.execution import NoisyExecution
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import Readout, sampled_counts
from tests.support.programs import V3, only_hit, verdicts

ROUNDS = V3 + "qubit q; bit c; for int k in [1:14] { h q; c = measure q; if (c) x q; }"
TRY_AGAIN = V3 + "qubit[2] q; bit m = 1; uint[{}] n = 0; while (m) {{ reset q[0]; h q[0]; m = measure q[0]; {} }}"


class Endings(Explorer):
    def __init__(self, text, policy, backend=None, noise=None):
        program, options = qdebug.load(text), Options(noise=noise)
        start = NoisyExecution(program, options) if noise else Execution(program, options, backend)
        super().__init__(program, options, start, policy)
        self.ended = []
        self.explore()

    def follow(self, path):
        super().follow(path)
        self.ended.append(path)


@pytest.mark.parametrize(("policy", "total"), [(Exact(), 1), (Sampled(5000, 1), 5000)], ids=["exact", "sampled"])
def test_paths_are_merged_under_any_policy(policy, total):
    walk = Endings(ROUNDS, policy)
    assert (len(walk.ended), sum(path.weight for path in walk.ended)) == (2, pytest.approx(total))


def test_a_forced_path_takes_its_script_where_that_is_possible():
    text = V3 + "qubit[2] q; h q[0]; cx q[0], q[1]; int n = int(measure q[0]); n += 2 * int(measure q[1]);"
    (path,) = Endings(text, Forced({0: 1, 1: 0})).ended
    assert (path.execution.global_variables["n"].value, path.probability) == (3, pytest.approx(0.5))


def test_a_recorder_follows_outcomes_that_the_state_rules_out():
    walk = Endings(V3 + "gate g a { x a; } qubit q; if (measure q) g q;", Exact(), Recorder())
    circuits = [instructions_of(p.execution.history.events(), p.execution.backend.outcomes) for p in walk.ended]
    assert [[type(each) for each in circuit] for circuit in circuits] == [[FlatMeasure], [FlatMeasure, Apply]]
    assert (circuits[1][0].outcome.value, circuits[1][1].call.operands) == (1, (0,))


def test_each_error_of_a_noisy_gate_is_a_path():
    class Odds(Endings):
        def follow(self, path):
            Explorer.follow(self, path)
            readout = Readout(path.execution)
            self.ended.append(path.weight * readout.engine.probability({0: 1}))

    walk = Odds("qreg q[2]; cx q[0], q[1];", Exact(), noise=NOISY_BACKEND)
    assert (len(walk.ended), sum(walk.ended)) == (16, pytest.approx(NOISY_BACKEND.two_qubits / 2))


def test_noise_strikes_all_qubits_of_a_wide_gate_together():
    program = qdebug.load(V3 + "qubit[5] q; ctrl(4) @ x q[0], q[1], q[2], q[3], q[4];")
    options = Options(noise=NOISY_BACKEND)
    counts = sampled_counts(program, options, 100_000, NoisyExecution(program, options)).counts
    assert len(counts) == 32
    assert 100_000 - counts["00000"] == pytest.approx(1000 * 31 / 32, rel=0.15)


@pytest.mark.parametrize("width", [3, 7])
def test_a_failure_is_found_however_unlikely_its_path(width):
    text = f"qubit[{width}] q; qubit z; ry(0.002) q; bit[{width}] m = measure q; if (m == {2**width - 1}) x z;"
    hit = only_hit(V3 + text + "assert-eq z { |0> }")
    assert hit.failure_probability / 1e-6**width == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("engine", ["auto", "dense", "mps"])
@pytest.mark.parametrize("turn", ["ry(2e-8) q;", "x q; ry(2e-8) q; x q;", "ry(pi - 2e-8) q; x q;"])
def test_one_outcome_may_be_very_unlikely(engine, turn):
    hit = only_hit(V3 + f"qubit q; qubit z; {turn} if (measure q) x z; assert-eq z {{ |0> }}", engine=engine)
    assert hit.failure_probability / 1e-16 == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("engine", ["auto", "dense", "dd", "mps"])
def test_rounding_makes_no_outcome(engine):
    mix = "gate mix a, b { for int k in [1:60] { u3(k, 0.3 * k, 1.0 / k) a; cx a, b; ry(0.7 * k) b; } }"
    text = V3 + mix + "qubit[2] q; qubit z; mix q[0], q[1]; inv @ mix q[0], q[1]; bit[2] c = measure q;"
    result = qdebug.check(text + "if (c != 0) x z; assert-eq z { |0> }", engine=engine)
    assert (result.ok, result.paths) == (True, 1)


@pytest.mark.parametrize("engine", ["auto", "dense", "dd", "mps"])
def test_rounding_that_unlikely_outcomes_magnify_fails_nothing(engine):
    """Each 1 is six times likelier for the wrong eigenstate, of which only rounding is left in the state."""
    test = "reset a; ry(0.8) a; h d; cry(pi - 1.6) d, a; h d; m = measure a; n += 1;"
    text = V3 + f"qubit a; qubit d; bit m = 1; int n; ry(0.3) d; ry(pi / 2 - 0.3) d; while (m) {{ {test} }}"
    text += "if (n == 5000) z d; assert-eq d { 1, 1 }"
    assert verdicts(text, engine=engine, limits=qdebug.Limits(max_paths=100)) == ["pass"]


@pytest.mark.parametrize("bits", [5, 7])
def test_a_counter_that_overflows_late_is_caught(bits):
    hit = only_hit(TRY_AGAIN.format(bits, "n += 1;") + "if (n == 0) x q[1]; assert-eq q[1] { |0> }")
    assert hit.failure_probability * 2 ** (2**bits) == pytest.approx(1)


def test_a_loop_whose_turns_repeat_ends_with_nothing_left_to_find():
    walk = Endings(TRY_AGAIN.format(2, "n += 1;"), Exact())
    assert (walk.paths < 40, walk.unfollowed_before(99), walk.covered > 1 - 1e-9) == (True, [], True)


def test_rare_paths_take_no_budget_from_likely_ones():
    rare = "for int k in [0:7] { reset a; ry(1e-6) a; if (measure a) n += 1; }"
    text = V3 + f"qubit a; qubit[3] q; int n; {rare} h q; bit[3] c = measure q; if (c + n > 99) x a; reset a;"
    assert verdicts(text + "assert-eq a { |0> }", limits=qdebug.Limits(max_paths=8)) == ["pass"]


def test_a_tiny_probability_is_not_shown_as_zero():
    text = V3 + "qubit[4] q; qubit z; ry(0.02) q; bit[4] m = measure q; if (m == 15) { assert-eq z { |1> } }"
    assert "fails with probability 1e-16" in str(qdebug.check(text))


def test_a_limit_that_only_rare_turns_reach_leaves_a_pass():
    text = TRY_AGAIN.format(16, "n += 1;") + "if (n == 0) x q[1]; assert-eq q[1] { |0> }"
    assert verdicts(text, limits=qdebug.Limits(max_operations=400)) == ["pass"]


def test_rare_turns_of_a_long_loop_body_have_a_budget_of_work():
    walk = Endings(TRY_AGAIN.format(16, "n += 1; for int k in [1:150] { z q[1]; }"), Exact(most_paths=200))
    assert 100 < max(path.execution.global_variables["n"].value for path in walk.ended) < 200
    assert walk.unfollowed_before(99)


def test_a_count_that_nothing_reads_does_not_keep_turns_apart():
    assert qdebug.check(TRY_AGAIN.format(64, "n += 1;") + "assert-eq q { |00> }").seed is None


def test_what_was_not_followed_is_not_said_never_to_run():
    def warning(step, condition):
        text = TRY_AGAIN.format(16, step) + f"if ({condition}) {{ assert-sup q[1]; }} assert-eq q[1] {{ |0> }}"
        (found,) = qdebug.check(text, limits=qdebug.Limits(max_paths=64)).warnings
        return found.message

    assert "never runs" in warning("", "n == 500")
    assert "never runs" not in warning("n += 1;", "n == 500")


@pytest.mark.parametrize(
    ("statement", "warned"),
    [
        ("rx(i / 2) q[0];", ["i / 2"]),
        ("rz(-pi * (i / n)) q[0];", ["i / n"]),
        ("pow(i / 2) @ x q[0];", ["i / 2"]),
        ("float t = i / 2; rx(t) q[0];", ["i / 2"]),
        ("rx(1 / 2) q[0];", ["1 / 2"]),
        ("rx(2 * i / 2) q[0]; rx(pi * i / 2) q[i / 2]; rx((i / 2) % 2) q[0]; rx(int(i / 2)) q[0]; n = i / 2;", []),
    ],
)
def test_a_remainder_dropped_from_an_angle_warns_when_it_runs(statement, warned):
    text = V3 + f"qubit[2] q; int n = 4; for int i in [0:3] {{ {statement} }} h q; assert-sup q;"
    result = qdebug.check(text)
    for found in (result.warnings, lint(qdebug.load(text))):
        assert [each.span.text for each in found if each.code == "integer-division"] == warned


def test_only_the_interpreter_reaches_into_its_stack():
    package = pathlib.Path(qdebug.__file__).parent
    inside = package / "runtime" / "interpreter"
    private = re.compile(r"(?<!self)\._stack\b|\._diverted\b|\bBlockCursor\b")
    files = [file for file in package.rglob("*.py") if private.search(file.read_text(encoding="utf-8"))]
    assert {file.parent for file in files} == {inside}
