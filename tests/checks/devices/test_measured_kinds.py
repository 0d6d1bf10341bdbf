"""Each kind of assertion, judged from the counts of the SDKs' own simulators."""

import cirq
import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.primitives import StatevectorSampler
from qiskit.quantum_info import random_statevector
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_aer.primitives import SamplerV2

import qdebug
from qdebug.checks.devices.plan import MeasurementPlan
from qdebug.engines.intervals import Interval, Sample, interval_of_sum
from qdebug.language.source.diagnostics import InputError
from qdebug.runtime.options import Options

BELL = "qubit[2] q; h q[0]; cx q[0], q[1];\n"
COIN = "qubit[3] q; bit m; h q[0]; m = measure q[0];\n"


def aer(rate=0.0):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(rate, 2), ["cx"])
    return SamplerV2(seed=5, options={"backend_options": {"noise_model": model}} if rate else None)


def verdicts(text, sampler=None, shots=1500, **more):
    return [hit.verdict for hit in qdebug.check(text, sampler=sampler or aer(), shots=shots, **more).assertions]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (BELL + "assert-eq q { |00> + |11> } assert-eq q { |00> - |11> }", "pass fail"),
        (BELL + "s q[0]; assert-eq q { 0.707, 0, 0, 0.707im } assert-eq q { 0.707, 0, 0, -0.707im }", "pass fail"),
        (BELL + "t q[0]; assert-eq q { h q[0]; cx q[0], q[1]; t q[1]; } assert-eq q { |00> + |11> }", "pass fail"),
        (BELL + "t q[0]; assert-eq 0.85, q { |00> + |11> } assert-eq 0.97, q { |00> + |11> }", "pass fail"),
        (BELL + "assert-ineq q { |00> - |11> } assert-ineq q { |00> + |11> }", "pass fail"),
        ("qubit[3] q; x q[0]; h q[2]; assert-eq q { |001> + |101> } assert-eq q { |100> + |101> }", "pass fail"),
        ("qubit[2] q; h q[0]; assert-sup q; assert-sup q[1];", "pass fail"),
        ("qubit[3] q; ry(0.9) q[0]; cx q[0], q[1]; cx q[1], q[2]; assert-ent q;", "pass"),
        (BELL + "assert-that expval(X(q) - Y(q) + Z(q)) ~= 3; assert-that expval(Y(q)) > 0;", "pass fail"),
        (BELL + "assert-that prob(q == 0) ~= prob(q == 3); assert-that prob(q == 0) ~= prob(q == 1);", "pass fail"),
        (BELL + "assert-that !(prob(q[0]) > 0.7) || prob(q[1]) > 0.9; assert-that prob(q[0]) != 0;", "pass pass"),
        (BELL + "assert-that (prob(q[0]) - 0.5) ** 2 < 0.01; assert-that prob(q == 1) < 0;", "pass fail"),
        ('qubit[2] q; x q[0]; assert-counts q { "01": 1 } assert-counts q { "10": 1 }', "pass fail"),
        ('qubit q; bit[2] c; h q; c[1] = measure q; assert-counts c { "00": 0.5, "10": 0.5 }', "pass"),
        (BELL + "bit[2] c = measure q; assert-that c[0] == c[1]; assert-that c == 0;", "pass fail"),
        (COIN + "if (m) { x q[1]; assert-eq q[1] { |1> } } else { assert-eq q[1] { |1> } }", "pass fail"),
        (COIN + "if (m) x q[1]; assert-that prob(q[1] == m) ~= 1; assert-that prob(q[2] == m) ~= 1;", "pass fail"),
        (COIN + "assert-that m == 0 || prob(q[0]) ~= 1; assert-that m == 0 && prob(q[0]) ~= 0;", "pass fail"),
        (COIN + "h q[1]; cx q[1], q[2]; if (m) { z q[1]; assert-ent q[1], q[2]; }", "pass"),
        ("gate g a { x a; assert-eq a { |1> } } qubit[2] q; h q[0]; ctrl @ g q[0], q[1];", "pass"),
        ("qubit q; for int k in [0:2] { x q; assert-eq q { |1> } }", "pass fail pass"),
    ],
)
def test_counts_give_the_verdicts_of_a_simulation(text, expected):
    assert verdicts(text) == [hit.verdict for hit in qdebug.check(text).assertions] == expected.split()


def test_a_sum_may_have_more_terms_than_the_stack_has_frames():
    total = "4 / 2 * prob(q[0])" + " + prob(q[0]) - prob(q[1])" * 600
    text = f"qubit[2] q; x q; assert-that {total} > -100; assert-that {total} > 100;"
    assert verdicts(text, shots=20_000) == ["pass", "fail"]


@pytest.mark.parametrize("seed", range(8))
def test_any_state_is_undone(seed):
    width, random = 1 + seed % 4, np.random.default_rng(seed)
    vector = random_statevector(1 << width, seed=seed).data.copy()
    vector[random.permutation(len(vector))[: len(vector) * (seed // 4) // 2]] = 0
    vector = (vector.real if seed % 3 == 2 else vector) + 0j
    circuit = QuantumCircuit(width)
    circuit.initialize(vector / np.linalg.norm(vector))
    qdebug.assert_eq(circuit, range(width), vector / np.linalg.norm(vector))
    (hit,) = qdebug.check(circuit, sampler=StatevectorSampler(seed=1), shots=300).assertions
    assert (hit.verdict, hit.similarity) == ("pass", 1)


@pytest.mark.parametrize(("expected", "verdict"), [([0, 0, 0.6, 0.8j], "pass"), ([0, 0.6, 0, 0.8j], "fail")])
def test_cirq_keeps_its_order_of_qubits(expected, verdict):
    a, b = cirq.LineQubit.range(2)
    circuit = cirq.Circuit(
        cirq.X(a), cirq.measure(a, key="m"), cirq.rx(-2 * np.arccos(0.6))(b).with_classical_controls("m")
    )
    qdebug.assert_eq(circuit, [a, b], expected)
    assert verdicts(circuit, cirq.Simulator(seed=1), 150) == [verdict]


@pytest.mark.parametrize(
    ("text", "circuits"),
    [
        (BELL + "assert-eq q { |00> + |11> } assert-ent q; assert-sup q; assert-that expval(X(q)) ~= 1;", 2),
        (BELL + "assert-that expval(Z(q) + Z(q[0]) + Z(q[1]) + X(q) + X(q[0])) ~= 2;", 2),
        ("qubit[2] q; x q[0]; assert-eq q[0] { |1> } h q[1]; assert-sup q[1];", 1),
        ("qubit[2] q; x q[0]; assert-eq q[0] { |1> } h q[0]; assert-sup q[0];", 2),
        ("qubit[60] q; h q[0]; for int k in [1:59] { cx q[k - 1], q[k]; } assert-ent q;", 2),
    ],
)
def test_assertions_share_circuits(text, circuits):
    assert len(MeasurementPlan(qdebug.load(text), Options()).slices) == circuits


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (BELL + "assert-that negativity(q[0], q[1]) > 0;", "density matrix"),
        (BELL + "assert-op q { x q[0]; } == { x q[0]; }", "only a simulation"),
        ("qubit[3] q; h q[0]; cx q[0], q[1]; cx q[1], q[2]; assert-ent q[0], q[2];", "correlation is not enough"),
        (COIN + "h q[1]; cx q[1], q[2]; if (m) z q[1]; assert-ent q[1], q[2];", "depends on earlier outcomes"),
        (COIN + "while (m) { h q[0]; assert-sup q[0]; m = measure q[0]; }", "loop that ends by chance"),
        (COIN + "if (m) { m = measure q[1]; assert-eq q[0] { |1> } }", "overwritten"),
        (COIN + "int k = int(m); rx(k) q[1]; assert-sup q[1];", "computed from a measurement"),
        (COIN + "if (m) x q[0]; m = measure q[0]; if (m) { assert-eq q[0] { |1> } }", "no shot got here"),
    ],
)
def test_what_cannot_be_measured_says_why(text, reason):
    (hit,) = qdebug.check(text, sampler=aer(), shots=100).assertions
    assert hit.verdict == "undecided"
    assert reason in hit.message


@pytest.mark.parametrize("claim", ["assert-eq q { |00> + |11> }", "assert-ent q;", "assert-that prob(q[0]) ~= 0.5;"])
def test_too_few_shots_give_a_number_that_is_enough(claim):
    (hit,) = qdebug.check(BELL + claim, sampler=aer(), shots=8).assertions
    assert hit.verdict == "undecided"
    assert f"{hit.shots_needed:,}" in hit.message
    assert verdicts(BELL + claim, shots=hit.shots_needed) == ["pass"]


def test_only_the_loss_that_a_model_explains_is_allowed():
    text = BELL + "assert-eq q { |00> + |11> } assert-ent q;"
    assert verdicts(text, aer(0.2)) == verdicts(text, aer(0.2), noise={"error_rate_2q": 0.2}) == ["pass", "pass"]
    assert verdicts(text, aer(0.2), noise={"error_rate_2q": 0.02}) == ["fail", "pass"]
    assert verdicts(text, aer(), noise={"error_rate_2q": 0.2}) == ["pass", "pass"]


def test_an_empty_model_takes_the_place_of_the_backends():
    result = qdebug.check(BELL + "assert-eq q { |00> + |11> }", sampler=aer(0.2), shots=300, noise={})
    assert (len(result.failures), result.device.has_noise_model) == (1, False)


def test_nothing_passes_where_noise_drowns_it():
    claims = "assert-eq q { |00> + |11> } assert-ent q; assert-sup q; assert-that prob(q[0]) ~= 0.5;"
    hits = qdebug.check(BELL + claims, sampler=aer(0.9), shots=1500).assertions
    assert [(hit.verdict, "noise is so large" in hit.message) for hit in hits] == [("undecided", True)] * 4


def test_noise_does_not_carry_a_wrong_program_to_the_right_value():
    text = "qubit[2] q; ry(2 * arcsin(sqrt(0.9))) q[0]; cx q[0], q[1]; assert-that prob(q[0]) ~= 0.74;"
    assert verdicts(text, aer(0.4)) == ["fail"]


def test_no_compiler_may_cancel_a_state_against_its_undoing():
    (part,) = MeasurementPlan(qdebug.load(BELL + "assert-eq 0.9, q { h q[0]; cx q[0], q[1]; }"), Options()).slices
    circuit = transpile(QuantumCircuit.from_qasm_str(part.openqasm()[0]), basis_gates=["u", "cx"], optimization_level=3)
    assert circuit.count_ops()["cx"] == 2


def test_a_statevector_sampler_gets_no_reset():
    """It would draw one outcome for all shots."""
    assert verdicts(BELL + "reset q[0]; assert-that prob(q[1]) ~= 0.5;", StatevectorSampler()) == ["undecided"]


@pytest.mark.parametrize("wrong", [{"alpha": 0}, {"shots": 0}, {"shots": 1.5}, {"sampler": "aer"}, {"sampler": None}])
def test_bad_arguments(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        qdebug.check(BELL + "assert-ent q;", **{"sampler": aer(), "shots": 10, **wrong})


@pytest.mark.parametrize("odds", [[0.5], [0.02], [0.99, 0.5, 0.1]])
def test_intervals_miss_no_more_often_than_their_risk(odds):
    draws = np.random.default_rng(1).binomial(60, odds, size=(400, len(odds))) / 60
    intervals = [interval_of_sum([Sample(mean, 60, Interval(0, 1)) for mean in means], 0.1) for means in draws.tolist()]
    assert sum(not each.low <= sum(odds) <= each.high for each in intervals) <= 40
