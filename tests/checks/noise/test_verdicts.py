"""Verdicts and budgets under noise."""

import math

import pytest
import stim
from qiskit_aer import noise as aer

import qdebug
from qdebug.checks.noise import budget
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.noise import density, mixed
from qdebug.sdks.translation import translate

BELL = "qubit[2] q; bit[2] c;\nh q[0];\ncx q[0], q[1];\n"
TELEPORT = """qubit[3] q; bit a; bit b; ry(0.8) q[0]; h q[1];
cx q[1], q[2];
cx q[0], q[1]; h q[0];
a = measure q[0];
b = measure q[1];
if (b) x q[2];
if (a) z q[2];
assert-that expval(Z(q[2])) >= THRESHOLD;
"""


def only(program, noise, **more):
    (hit,) = qdebug.check(program, noise=noise, **more).assertions
    return hit


def ghz(width):
    return f"qubit[{width}] q;\nh q[0];\n" + "".join(f"cx q[{k}], q[{k + 1}];\n" for k in range(width - 1))


def test_the_budget_has_each_lines_own_loss():
    hit = only(BELL + "assert-eq 0.99, q { |00> + |11> }", {"error_rate_1q": 0.02, "error_rate_2q": 0.08})
    assert (hit.verdict, hit.noise.ideal) == ("fail", pytest.approx(1))
    expected = [(3, pytest.approx(1 - math.sqrt(0.94))), (2, pytest.approx(1 - math.sqrt(0.99)))]
    assert [(each.line, each.loss) for each in hit.noise_budget] == expected


def test_a_budget_that_is_too_costly_is_estimated(monkeypatch):
    monkeypatch.setattr(budget, "_EXACT_WORK", 0)
    hit = only(
        BELL + "t q[0];\nh q[0]; h q[0];\nassert-eq 0.5, q { h q[0]; cx q[0], q[1]; t q[0]; }", {"error_rate_2q": 0.08}
    )
    assert (hit.noise.is_budget_estimated, hit.noise_budget[0].line) == (True, 3)
    assert hit.noise_budget[0].loss == pytest.approx(1 - math.sqrt(0.94), rel=0.15)


@pytest.mark.parametrize(("rate", "verdict"), [(0.66, "pass"), (0.67, "fail")])
def test_a_werner_state_is_entangled_only_below_two_thirds(rate, verdict):
    assert only(BELL + "assert-ent q;", {"error_rate_2q": rate}).verdict == verdict


def test_correlation_is_not_entanglement():
    assert only(BELL + "c = measure q; assert-ent q;", {"error_rate_1q": 0.01}).verdict == "fail"


@pytest.mark.parametrize(("rate", "verdict"), [(0.001, "pass"), (0.3, "undecided")])
def test_wide_entanglement_needs_a_witness(rate, verdict):
    assert only(ghz(30) + "assert-ent q;", {"error_rate_2q": rate}).verdict == verdict


def test_noise_makes_no_superposition():
    assert only("qubit q; x q; assert-sup q;", {"error_rate_1q": 0.1}).verdict == "fail"


def test_a_dynamic_program_is_exact():
    hit = only(TELEPORT.replace("THRESHOLD", "0.5"), {"error_rate_measurement": 0.1})
    assert (hit.verdict, hit.estimated, hit.value) == ("pass", False, pytest.approx(0.8 * math.cos(0.8)))
    assert [(each.line, each.loss) for each in hit.noise_budget] == [(5, pytest.approx(0.2 * math.cos(0.8)))]


@pytest.mark.parametrize(("threshold", "verdict"), [("0.2", "pass"), ("0.557", "undecided"), ("0.69", "fail")])
def test_a_sample_decides_only_outside_its_interval(monkeypatch, threshold, verdict):
    monkeypatch.setattr(mixed, "_WORK_ON_OUTCOMES", -1)
    hit = only(TELEPORT.replace("THRESHOLD", threshold), {"error_rate_measurement": 0.1})
    low, high = hit.noise.interval
    assert (hit.verdict, hit.estimated, low < 0.8 * math.cos(0.8) < high) == (verdict, True, True)


def test_counts_and_conditions_see_readout_errors():
    text = BELL + 'c = measure q; assert-counts c { "00": 0.5, "11": 0.5 } atol=0.1;'
    text += "assert-that c[0] == c[1]; assert-that c != 1;"
    counts, parity, other = qdebug.check(text, noise={"error_rate_measurement": 0.1}).assertions
    assert (counts.verdict, counts.noise.value) == ("pass", pytest.approx(0.18))
    assert (parity.failure_probability, other.failure_probability) == pytest.approx((0.18, 0.09))


def test_an_assertion_that_only_errors_reach_is_judged():
    result = qdebug.check(
        "qubit q; bit c = measure q; if (c) { assert-eq q { |1> } }", noise={"error_rate_measurement": 0.1}
    )
    assert ([hit.verdict for hit in result.assertions], result.warnings) == (["fail"], [])


def test_a_wide_clifford_circuit_needs_no_shots():
    text = ghz(100) + f"assert-that expval(X(q)) > 0.9;\nassert-eq 0.9, q {{ |{'0' * 100}> + |{'1' * 100}> }}"
    result = qdebug.check(text, noise={"error_rate_2q": 0.001})
    parity, state = result.assertions
    assert (result.ok, result.noise_shots, parity.value) == (True, 0, pytest.approx(0.999**99))
    assert state.noise.interval[0] < math.sqrt((1 - 0.001 * 14 / 16) ** 99) < state.noise.interval[1]


def test_detectors_fire_as_often_as_in_stim(tmp_path):
    rates = dict.fromkeys(["after_clifford_depolarization", "before_measure_flip_probability"], 0.01)
    circuit = stim.Circuit.generated("surface_code:rotated_memory_z", distance=3, rounds=2, **rates)
    circuit += stim.Circuit("R 0\nE(0.1) X0\nELSE_CORRELATED_ERROR(0.2) Y0 Z1\nM(0.05) 0\nDETECTOR rec[-1]")
    circuit.to_file(path := tmp_path / "memory.stim")
    assert qdebug.check(path).ok
    found = sorted(hit.failure_probability for hit in qdebug.check(path, noise="own").assertions)
    fired = circuit.compile_detector_sampler(seed=1).sample(200_000, append_observables=True).mean(axis=0)
    assert found == pytest.approx(sorted(fired), abs=0.004)


def test_a_cone_that_is_too_wide_is_sampled(monkeypatch):
    monkeypatch.setattr(density, "_MOST_WORK", 0)
    gates = "ry(0.7) q[0]; cx q[0], q[1];"
    hit = only(f"qubit[2] q; {gates} assert-eq 0.5, q {{ {gates} }}", {"error_rate_2q": 0.2})
    low, high = hit.noise.interval
    assert (hit.verdict, low < math.sqrt(0.85) < high, hit.noise.ideal) == ("pass", True, pytest.approx(1))


def test_a_herald_is_sampled(tmp_path):
    (path := tmp_path / "erase.stim").write_text("HERALDED_ERASE(0.3) 0\nDETECTOR rec[-1]\n")
    low, high = only(path, "own").noise.interval
    assert 0.2 < low < 0.3 < high < 0.45


def test_a_model_for_other_gates_is_no_pass():
    model = aer.NoiseModel()
    model.add_all_qubit_quantum_error(aer.depolarizing_error(0.1, 2), "ecr")
    for noise in (model, {"specific_gate_errors": {"cnot": 0.1}}):
        result = qdebug.check(BELL + "assert-ent q;", noise=noise)
        assert (result.exit_code, result.errors[0].code) == (3, "noise-not-applied")


def test_a_defined_gate_that_the_model_names_is_one_gate():
    text = "gate flip a { h a; z a; h a; } qubit[2] q; flip q; assert-that prob(q == 3) > 0;"
    assert only(text, {"error_rate_1q": 1, "specific_gate_errors": {"flip": 0.2}}).value == pytest.approx(0.81)


@pytest.mark.parametrize("noise", [{"error_rate": 0.1}, {"error_rate_1q": 2}, {"error_rate_1q": "0.1"}, 0.1])
def test_a_wrong_model_is_refused(noise):
    with pytest.raises(InputError, match=r"noise|rate"):
        qdebug.check(BELL, noise=noise)


def test_what_needs_an_ideal_circuit_refuses_a_channel():
    program = qdebug.load("qubit q;\n#pragma braket noise bit_flip(0.1) q\nassert-eq q { |0> }")
    for use in (lambda: translate(program, "qasm3"), lambda: qdebug.compare(program, "qubit q;")):
        with pytest.raises(InputError, match="is noise"):
            use()
