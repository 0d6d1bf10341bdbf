import pytest

import qdebug
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import sampled_counts
from tests.support.commands import qdebug as command
from tests.support.programs import V3, executed, only_hit, probabilities, verdicts

REPEAT_UNTIL_SUCCESS = (
    V3
    + """qubit[2] coins; qubit q; bit[2] c = "11";
while (c != 0) { reset coins; h coins; c = measure coins; z q; z q; }
assert-eq coins, q { |000> }"""
)


def teleportations(hops, correction="z"):
    lines = [f"qreg q[{2 * hops + 1}]; creg c[{2 * hops}]; ry(0.7) q[0];"]
    for k in range(0, 2 * hops, 2):
        a, b, c = (f"q[{k + j}]" for j in range(3))
        lines.append(f"h {b}; cx {b}, {c}; cx {a}, {b}; h {a}; measure {a} -> c[{k}]; measure {b} -> c[{k + 1}];")
        lines.append(f"if (c[{k + 1}] == 1) x {c}; if (c[{k}] == 1) {correction} {c};")
    return "\n".join([*lines, f"assert-eq q[{2 * hops}] {{ cos(0.35), sin(0.35) }}"])


def test_a_measurement_outside_the_light_cone_still_collapses_its_partner():
    assert verdicts("qreg q[2]; creg c[1]; h q[0]; cx q[0], q[1]; measure q[0] -> c[0]; assert-sup q[1];") == ["fail"]


@pytest.mark.parametrize(
    "middle", ["measure n -> c;", "for int k in [0:39] { c[k] = measure n[k]; if (c[k]) x n[k]; }"]
)
def test_unrelated_measurements_cost_no_paths(middle):
    result = qdebug.check(
        V3 + f"qubit[40] n; bit[40] c; qubit[2] q; h n; h q[0]; cx q[0], q[1]; {middle} assert-ent q;"
    )
    assert (result.ok, result.paths) == (True, 1)


def test_an_uncomputed_ancilla_does_not_depend_on_measured_data():
    text = "qreg d[16]; qreg a[1]; creg c[16]; h d; cx d, a; cx d, a; measure d -> c; assert-eq a { 1, 0 }"
    assert verdicts(text) == ["pass"]


def test_paths_that_meet_again_are_merged():
    assert verdicts(teleportations(8)) == ["pass"]
    assert only_hit(teleportations(8, correction="id")).failure_probability == pytest.approx(0.5)


def test_repeat_until_success_passes_and_says_what_it_covered():
    result = qdebug.check(REPEAT_UNTIL_SUCCESS)
    assert result.ok
    assert 1 - 1e-6 < result.covered < 1


@pytest.mark.parametrize(
    "loop", ["while (!c) {{ {} }}", "while (true) {{ {} if (c) break; }}"], ids=["condition", "break"]
)
def test_the_exits_of_a_loop_that_seldom_succeeds_are_merged(loop):
    attempt = "reset coin; ry(2 * arcsin(sqrt(0.1))) coin; c = measure coin; tries += 1;"
    start = V3 + "qubit coin; qubit q; bit c; int tries;" + loop.format(attempt) + "cx coin, q;"
    limits = qdebug.Limits(max_paths=32)
    assert verdicts(start + "assert-eq q { 0, 1 }", limits=limits) == ["pass"]
    late = only_hit(start + "if (tries > 40) x q; assert-eq q { 0, 1 }", limits=qdebug.Limits(max_paths=256))
    assert late.failure_probability == pytest.approx(0.9**40)
    counted = start + "assert-eq q { 0, 1 } if (tries == 100) x q; assert-eq q { 0, 1 }"
    assert verdicts(counted, limits=limits) == ["undecided"] * 2


def swapping_loop(hops, extra=""):
    return V3 + (
        f"const int n = {hops}; qubit[2 * n + 2] q; bit[2 * n] c; h q[0]; cx q[0], q[1]; for int k in [0:n - 1] {{"
        "h q[2 * k + 2]; cx q[2 * k + 2], q[2 * k + 3]; cx q[2 * k + 1], q[2 * k + 2]; h q[2 * k + 1];"
        "c[2 * k] = measure q[2 * k + 1]; c[2 * k + 1] = measure q[2 * k + 2];"
        f"if (c[2 * k + 1]) x q[2 * k + 3]; if (c[2 * k]) z q[2 * k + 3]; {extra} }}"
        f"assert-eq q[0], q[{2 * hops + 1}] {{ |00> + |11> }}"
    )


def test_what_earlier_turns_of_a_loop_used_keeps_no_paths_apart():
    assert verdicts(swapping_loop(12)) == ["pass"]


@pytest.mark.parametrize(
    "extra",
    [
        "if (k == 3 && c[0] && c[1]) x q[0];",
        "if (k == 3 && c[2 * k - 6] && c[2 * k - 5]) x q[0];",
        "if (k == 3) { k = 0; if (c[2 * k] && c[2 * k + 1]) x q[0]; }",
        "if (k == 3) { int n = 10; if (c[2 * k + 4 - n] && c[2 * k + 5 - n]) x q[0]; }",
        "if (k == 3) ccx q[2 * k - 5], q[2 * k - 4], q[0];",
    ],
)
def test_a_later_turn_still_sees_what_an_earlier_one_measured(extra):
    assert only_hit(swapping_loop(4, extra)).failure_probability == pytest.approx(0.25)


def test_past_the_budget_a_pass_is_undecided_and_a_failure_is_a_failure():
    start = (
        V3 + "qubit[14] n; bit[14] c; qubit q; h n; c = measure n; if (popcount(c) > {}) x q; assert-eq q {{ 1, 0 }}"
    )
    result = qdebug.check(start.format(20), limits=qdebug.Limits(max_paths=16), seed=5)
    assert (result.exit_code, result.seed, result.covered) == (3, 5, pytest.approx(16 / 2**14))
    assert "--max-paths" in result.assertions[0].message
    hit = only_hit(start.format(6), limits=qdebug.Limits(max_paths=16))
    assert (hit.verdict, hit.estimated) == ("fail", True)


def test_an_assertion_that_only_unfollowed_paths_reach_is_undecided():
    text = V3 + "qubit[14] n; bit[14] c; h n; c = measure n; if (c == 12345) { assert-sup n; }"
    assert verdicts(text, limits=qdebug.Limits(max_paths=4)) == ["undecided"]


def test_a_very_rare_failure_is_found():
    hit = only_hit("qreg q[2]; creg c[1]; ry(2e-5) q[0]; measure q[0] -> c; if (c == 1) x q[1]; assert-eq q[1] {1, 0}")
    assert (hit.verdict, hit.failure_probability) == ("fail", pytest.approx(1e-10))


def test_hits_are_in_order_of_execution_across_paths():
    text = (
        V3 + "qubit a; qubit b; h a; h b;\nif (measure a) {\nassert-sup b;\n} else {\nassert-sup a;\n}\nassert-sup b;"
    )
    hits = qdebug.check(text).assertions
    assert [(hit.line, hit.failure_probability) for hit in hits] == [(3, 0), (5, pytest.approx(0.5)), (7, 0)]


def test_an_error_on_one_path_leaves_later_passes_undecided():
    result = qdebug.check(V3 + "qubit[2] q; h q; int k = 2 * int(measure q[0]); z q[k]; assert-sup q[1];")
    assert (result.exit_code, result.assertions[0].verdict) == (2, "undecided")


def test_the_failing_path_can_be_replayed_in_program_order():
    text = "qreg q[3]; creg a[1]; creg b[1]; h q[0]; cx q[0], q[1]; measure q[0] -> a; measure q[1] -> b;"
    run = executed(text.replace("h q[0]", "ry(2) q[0]") + "if (b == 1) x q[2];")
    assert run.history.all_outcomes(run.options) == {0: 1, 1: 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("qreg a[1]; qreg b[2]; x a; x b[1];", {"10 1": 1}),
        ("qreg q[2]; creg a[1]; creg b[2]; x q[0]; measure q[0] -> b[1];", {"10 0": 1}),
        ("qreg q[1]; creg c[2]; h q; measure q -> c[0]; measure q -> c[1];", {"00": 0.5, "11": 0.5}),
        ("qreg q[2]; h q[0]; cx q[0], q[1]; reset q[0];", {"00": 0.5, "10": 0.5}),
        (V3 + "qubit q; bit scratch; output bit result; x q; result = measure q;", {"1": 1}),
        (V3 + "qubit q; h q; bit a = measure q; if (a) end; bit b = 1;", {"0 1": 0.5, "1 0": 0.5}),
    ],
)
def test_outputs(text, expected):
    assert probabilities(text) == pytest.approx(expected)


def test_shots_are_seeded_and_fit_the_exact_distribution():
    from scipy.stats import chisquare

    text = "qreg q[3]; creg c[3]; ry(1) q[0]; measure q[0] -> c[0]; if (c == 1) h q[1]; h q[0]; cx q[0], q[2]; "
    program = qdebug.load(text + "measure q[1] -> c[1]; measure q[2] -> c[2];")
    counts, exact = sampled_counts(program, Options(seed=3), 20000).counts, probabilities(program)
    assert counts == sampled_counts(program, Options(seed=3), 20000).counts
    assert chisquare([counts[key] for key in exact], [20000 * odds for odds in exact.values()]).pvalue > 0.01


DOUBLING = "gate g0 a { x a; }" + "".join(f"gate g{k + 1} a {{ g{k} a; g{k} a; }}" for k in range(60))
DEEP = "gate g0 a { x a; }" + "".join(f"gate g{k + 1} a {{ g{k} a; }}" for k in range(1500)) + "qubit q; g1500 q;"


@pytest.mark.parametrize(
    ("text", "limits", "flag"),
    [
        (DOUBLING + "qubit q; g60 q;", {}, "--max-operations"),
        ("qubit q; for int a in [0:9999] { for int b in [0:9999] { x q; } }", {}, "--max-operations"),
        ("qubit q; for int a in [0:10**30] { x q; }", {}, "--max-operations"),
        ("qubit q; while (true) { x q; }", {"max_iterations": 500}, "--max-iterations"),
        (DEEP, {}, "--max-nesting"),
        ("qubit[1000000000] q;", {}, "--max-qubits"),
    ],
    ids=["doubling", "nested-loops", "long-loop", "endless", "deep", "wide"],
)
def test_a_limit_names_its_flag(text, limits, flag, tmp_path):
    (tmp_path / "a.qasm").write_text(V3 + text)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in limits.items()]
    (file,) = command("check", tmp_path / "a.qasm", "--format", "json", *flags).json["files"]
    assert flag in file["errors"][0]["message"]


def test_deep_calls_need_no_python_stack():
    assert verdicts(V3 + DEEP + "assert-eq q { 0, 1 }", limits=qdebug.Limits(max_nesting=2000)) == ["pass"]


def test_a_state_too_large_is_undecided_and_later_small_questions_are_still_answered():
    layers = "for int k in [0:10] { cx q[k], q[k + 1]; }"
    text = V3 + f"qubit[12] q; qubit other; rx(1) q; {layers} assert-ent q; h other; assert-sup other;"
    first, second = qdebug.check(text, engine="dense", limits=qdebug.Limits(max_memory=20_000)).assertions
    assert (first.verdict, "--max-memory" in first.message, second.verdict) == ("undecided", True, "pass")


@pytest.mark.parametrize("measured", ["c = measure q;", ""])
def test_what_was_reset_since_costs_no_paths(measured):
    chain = "for int k in [0:12] { cx q[k], q[k + 1]; }"
    result = qdebug.check(
        V3 + f"qubit[14] q; bit[14] c; ry(1) q; {chain} {measured} reset q; h q[0]; {chain} assert-ent q;"
    )
    assert (result.ok, result.paths) == (True, 1)


def test_a_measurement_before_a_reset_can_still_be_read_later():
    text = "qubit[2] q; bit[2] c; ry(1) q[0]; cx q[0], q[1]; c = measure q; reset q; h q[0]; assert-sup q[0];"
    first, second = qdebug.check(V3 + text + "if (c[1]) x q[1]; assert-eq q[1] { 1, 0 }").assertions
    assert (first.verdict, second.failure_probability) == ("pass", pytest.approx(0.2298488))


@pytest.mark.parametrize(
    "text",
    [
        "input bool f; qubit a; qubit b; h a; bit c = measure a; f = !c; if (f) x b; assert-eq b { 1, 0 }",
        "input bool f; def g(qubit a) -> float { h a; bit c = measure a; return 0; }"
        "qubit q; rx(g(q)) q; assert-eq q { 1, 0 }",
    ],
)
def test_no_verdict_depends_on_the_seed(text):
    odds = [only_hit(V3 + text, inputs={"f": False}, seed=seed).failure_probability for seed in range(4)]
    assert odds == pytest.approx([0.5] * 4)


def test_a_measurement_in_a_gates_argument_is_followed_both_ways():
    hit = only_hit(V3 + "qubit q; h q; rx(measure q) q; assert-eq q { 1, 0 }")
    assert hit.failure_probability == pytest.approx(0.5)


def test_an_error_on_a_path_that_no_assertion_needs_is_found_with_any_seed():
    text = V3 + "qubit[2] a; qubit[3] r; qubit q; h a; bit[2] c = measure a; x r[uint[2](c)]; h q; assert-sup q;"
    assert [qdebug.check(text, seed=seed).exit_code for seed in range(4)] == [2] * 4


def test_qubits_declared_after_an_end_keep_their_place():
    assert probabilities(V3 + "qubit a; h a; if (measure a) end; qubit[2] b; x b;") == pytest.approx(
        {"00 1": 0.5, "11 0": 0.5}
    )


def test_an_outcome_before_a_reset_is_read_after_a_later_one():
    text = "qubit q; bit[2] c; ry(1) q; c[0] = measure q; reset q; h q; c[1] = measure q; if (c[1]) x q; if (c[0]) x q;"
    rare = 0.2298488 / 2
    assert probabilities(V3 + text) == pytest.approx({"00": 0.5 - rare, "10": 0.5 - rare, "01": rare, "11": rare})
