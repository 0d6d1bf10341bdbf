"""Each expectation passes and fails, with values worked out by scipy and Qiskit."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Pauli, Statevector, entropy, hellinger_distance, hellinger_fidelity, partial_trace
from scipy import stats

from tests.support.suites import run_body

PREPARE = "qubit[3] q; bit[3] m; ry(1.1) q[0]; cx q[0], q[1]; ry(0.5) q[1]; h q[2]; m = measure q;"
CIRCUIT = QuantumCircuit(3)
CIRCUIT.ry(1.1, 0), CIRCUIT.cx(0, 1), CIRCUIT.ry(0.5, 1), CIRCUIT.h(2)
STATE = Statevector(CIRCUIT)
KEYS = [format(k, "03b") for k in range(8)]
REFERENCE = dict(zip(KEYS, [0.3, 0.02, 0.03, 0.15, 0.35, 0.01, 0.02, 0.12], strict=True))
REF = "expect distribution ref " + str(REFERENCE).replace("'", '"')


def shots_of(counts, bit):
    return np.repeat([int(key[-1 - bit]) for key in counts], list(counts.values()))


def vector(weights):
    return np.array([weights.get(key, 0) for key in KEYS]) / sum(weights.values())


ORACLES = {
    "distribution total_variation_distance": lambda c: np.abs(vector(c) - vector(REFERENCE)).sum() / 2,
    "distribution hellinger": lambda c: hellinger_distance(c, REFERENCE),
    "distribution kl": lambda c: stats.entropy(vector(c), vector(REFERENCE)),
    "distribution chi2": lambda c: stats.chisquare(vector(c) * 300, vector(REFERENCE) * 300).pvalue,
    "marginal m[1] p1": lambda c: shots_of(c, 1).mean(),
    "marginal m[0] p0": lambda c: 1 - shots_of(c, 0).mean(),
    'observable "Z0 Z1"': lambda c: np.mean((-1.0) ** (shots_of(c, 0) + shots_of(c, 1))),
    "entropy": lambda c: stats.entropy(vector(c), base=2),
    "correlation m[0] m[1]": lambda c: stats.pearsonr(shots_of(c, 0), shots_of(c, 1)).statistic,
    'probability "011"': lambda c: c["011"] / 300,
    "fidelity": lambda c: hellinger_fidelity(c, STATE.probabilities_dict()),
}


@pytest.mark.parametrize("subject", ORACLES)
def test_statistic_with_every_operator(subject):
    # With noise, only the shots are judged.
    settings = ["shots 300", "seed 4", "backend noisy", REF]
    value = float(ORACLES[subject](run_body(PREPARE, *settings, "expect entropy > 0").counts))
    holding = [f"~= {value + 0.01} atol=0.02", f"== {value}", f"!= {value + 0.01}", f"< {value + 0.01}"]
    holding += [f"<= {value}", f"> {value - 0.01}", f">= {value}"]
    failing = [f"~= {value + 0.03} atol=0.02", f"== {value + 1e-6}", f"!= {value}", f"< {value}"]
    failing += [f"<= {value - 0.01}", f"> {value}", f">= {value + 0.01}"]
    result = run_body(PREPARE, *settings, *(f"expect {subject} {each}" for each in holding + failing))
    assert [each.verdict for each in result.expectations] == ["pass"] * 7 + ["fail"] * 7
    assert result.expectations[0].value == pytest.approx(value, abs=1e-12)


def test_exact_values_are_the_states_own():
    result = run_body(
        PREPARE, 'expect observable "Z0 Z1" > 0', "expect entropy > 0", "expect fidelity == 1", exact=True
    )
    expected = [STATE.expectation_value(Pauli("IZZ")).real, stats.entropy(STATE.probabilities(), base=2), 1]
    assert [each.value for each in result.expectations] == pytest.approx(expected)
    assert (result.status, result.seed) == ("pass", None)


@pytest.mark.parametrize(
    ("pragma", "status", "actual"),
    [
        ("output m == 6", "pass", 6),
        ('output m == "110"', "pass", 6),
        ("output m == 3", "fail", 6),
        ("output m[0] < 1", "pass", 0),
        ("output coin == 0", "fail", 1),
        ("output coin <= 1", "pass", 0),
        ('most_frequent "0 110"', "pass", "0110"),
        ('most_frequent "1110"', "fail", "0110"),
        ("correlation m[0] coin ~= 0 atol=1", "fail", None),
        ("gateset subset_of [x, cnot, ry]", "pass", ["cx", "ry", "x"]),
        ("gateset subset_of [x, ccx, ry]", "fail", ["cx", "ry", "x"]),
        ("depth == 5", "pass", 5),
        ("depth <= 4", "fail", 5),
    ],
)
def test_other_expectations(pragma, status, actual):
    body = "qubit[3] q; bit[3] m; x q[1]; cx q[1], q[2]; m = measure q; barrier; ry(1) q[0]; bit coin = measure q[0];"
    (checked,) = run_body(body, "seed 1", f"expect {pragma}").expectations
    assert (checked.verdict, checked.value) == (status, actual)


def test_an_outcome_that_the_reference_rules_out():
    pragmas = ['expect distribution ref {"0": 1}', "expect distribution chi2 > 0", "expect distribution kl < 9"]
    result = run_body("qubit q; h q; bit m = measure q;", *pragmas)
    assert [(each.verdict, each.value) for each in result.expectations] == [("fail", 0), ("fail", float("inf"))]


def test_depth_is_qiskits():
    for seed in range(10):
        circuit = QuantumCircuit(4)
        for part in range(2):
            circuit.compose(random_circuit(4, 3, max_operands=2, seed=seed + 99 * part).decompose(reps=5), inplace=True)
            circuit.barrier(0, 1 + part)
        circuit.global_phase = 0
        circuit.measure_all()
        body = "\n".join(qasm3.dumps(circuit).splitlines()[2:])
        assert run_body(body, "expect depth < 0").expectations[0].value == circuit.depth()


def test_entanglement_is_that_before_the_final_measurements():
    result = run_body(PREPARE, "expect entangled [0] [1, 2]", "expect entangled [2] [0, 1]", "expect entangled [0] [2]")
    assert [each.verdict for each in result.expectations] == ["pass", "fail", "fail"]
    assert result.expectations[0].value == pytest.approx(entropy(partial_trace(STATE, [1, 2])))
    assert result.expectations[1].causes[0].qubits == ["q[2]"]


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("m[0] = read(q[0]); h q[1];", "pass"),
        ("m[0] = measure q[0]; if (m[0]) x q[1];", "fail"),
        ("reset q[0];", "fail"),
    ],
)
def test_only_a_measurement_that_the_program_goes_on_from_ends_entanglement(ending, status):
    body = f"qubit[2] q; bit[2] m; h q[0]; cx q[0], q[1]; {ending}"
    assert (
        run_body(body, "expect entangled [0] [1]", before="def read(qubit a) -> bit { return measure a; }").status
        == status
    )


def test_the_chance_of_a_false_failure_is_the_binomial_one():
    result = run_body(
        "qubit q; h q; bit m = measure q;", "shots 100", "seed 1", 'expect probability "1" ~= 0.5 atol=0.05'
    )
    assert result.expectations[0].chance == pytest.approx(2 * stats.binom.cdf(44, 100, 0.5), abs=0.02)
    assert [each.code for each in result.warnings] == ["flaky-expectation"]


def test_a_pass_that_the_exact_distribution_contradicts_fails():
    result = run_body("qubit q; ry(0.001) q; bit m = measure q;", "seed 1", "expect output m == 0")
    assert (result.status, result.counts, result.warnings) == ("fail", {"0": 1024}, [])
    assert "these shots passed only by chance" in result.expectations[0].notes


def test_a_test_that_expects_and_asserts_nothing_does_not_pass():
    result = run_body("qubit q; h q;")
    assert (result.status, result.exit_code, result.errors[0].code) == ("error", 3, "nothing-checked")


def test_a_gate_is_allowed_only_where_it_runs_inside_a_listed_one():
    gates = "gate inner a { t a; } gate middle a { inner a; } gate listed a { middle a; }"
    assert run_body("qubit q; middle q; listed q;", "expect gateset subset_of [listed]", before=gates).status == "fail"


def test_the_depth_of_an_unbounded_loop_is_undecided():
    assert run_body("qubit q; bit c; while (!c) { h q; c = measure q; }", "expect depth <= 100000").exit_code == 3


def test_global_assignments_are_part_of_the_set_up():
    body = "qubit q; rx(turn) q; bit m = measure q;"
    assert run_body(body, "expect output m == 1", before="float turn; turn = pi;").status == "pass"
