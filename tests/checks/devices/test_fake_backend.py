"""False alarms and caught faults, on a fake backend with the noise of its own calibration."""

import math
import os
from types import SimpleNamespace

import numpy as np
import pytest
from qiskit.primitives import BackendSamplerV2
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import CouplingMap
from qiskit_aer.noise import NoiseModel
from qiskit_aer.primitives import SamplerV2

import qdebug
from qdebug.checks.devices.check import judge_counts, prepared
from qdebug.checks.devices.plan import MeasurementPlan
from qdebug.runtime.options import Options
from qdebug.sdks.sampling import sampler_of

SEEDS, SHOTS = 200, 2000
REAL_SEEDS = range(SEEDS if os.environ.get("QDEBUG_TEST_LONG") else 1)
GHZ = "qubit[3] q; h q[0]; cx q[0], q[1]; cx q[1], q[2]; barrier q;\n"
CLAIMS = "assert-eq q { |000> + |111> }\nassert-ent q;\n"
RIGHT = {
    "ghz": GHZ + CLAIMS + 'assert-sup q; assert-that expval(X(q)) ~= 1; assert-counts q { "000": 0.5, "111": 0.5 }',
    "w": """qubit[3] q; ry(2 * arccos(1 / sqrt(3))) q[0]; ch q[0], q[1]; cx q[1], q[2]; cx q[0], q[1]; x q[0];
        assert-eq q { |001> + |010> + |100> }
        assert-ent q; assert-that prob(q[0]) ~= 1 / 3; assert-ineq q { |001> }""",
}
FAULTY = {
    "phase": (GHZ + "z q[1];", ["fail", "pass"]),
    "dropped cx": (GHZ.replace("cx q[1], q[2];", ""), ["fail", "fail"]),
    "measured": (GHZ + "measure q[0];", ["fail", "fail"]),
}


@pytest.fixture(scope="module")
def backend():
    return GenericBackendV2(5, coupling_map=CouplingMap.from_line(5), seed=7, control_flow=True)


def sampler_on(backend, seed):
    return BackendSamplerV2(backend=backend, options={"seed_simulator": seed})


def with_fault(circuit, fault):
    """What a device with this fault runs. It strikes at the program's barrier."""
    broken = circuit.copy()
    place = next(k for k, each in enumerate(circuit.data) if each.name == "barrier")
    qubit, added = circuit.data[place].qubits[0], circuit.copy_empty_like()
    if fault == "dropped cx":
        del broken.data[max(k for k, each in enumerate(circuit.data[:place]) if each.name == "cx")]
    elif fault == "phase":
        added.rz(math.pi, qubit)
    else:
        added.measure(qubit, 0)
    for each in added.data:
        broken.data.insert(place, each)
    return broken


def verdicts_over_seeds(backend, text, alpha, fault=None):
    """The backend runs each circuit once, for its distribution. The shots of each seed are drawn from that."""
    sampler = sampler_of(sampler_on(backend, 0))
    plan = MeasurementPlan(qdebug.load(text), Options(noise=sampler.own_noise()))
    jobs, evidence = prepared(plan, sampler)
    circuits = [with_fault(job.native, fault) if fault else job.native for job in jobs.values()]
    result = backend.run(circuits, shots=5000 if fault else 100_000, seed_simulator=1).result()
    tables = [result.get_counts(k).int_outcomes() for k in range(len(circuits))]
    for seed in range(SEEDS):
        random = np.random.default_rng(seed)
        for part, table in zip(jobs, tables, strict=True):
            drawn = random.multinomial(SHOTS, np.array(list(table.values())) / sum(table.values()))
            evidence.counts[part] = dict(zip(table, drawn.tolist(), strict=True))
        yield [hit.verdict for hit in judge_counts(plan, evidence, alpha, explains=False).assertions]


@pytest.mark.parametrize(("name", "alpha"), [("ghz", 0.01), ("w", 0.1)])
def test_right_programs_fail_no_more_often_than_alpha(backend, name, alpha):
    runs = list(verdicts_over_seeds(backend, RIGHT[name], alpha))
    assert sum(set(verdicts) != {"pass"} for verdicts in runs) <= alpha * SEEDS


@pytest.mark.parametrize("fault", FAULTY)
def test_a_fault_of_the_device_fails_every_time(backend, fault):
    """The program is right, so only the counts can show these."""
    for equal, entangled in verdicts_over_seeds(backend, GHZ + CLAIMS, 0.01, fault):
        assert equal == entangled == "fail"


@pytest.mark.parametrize("name", RIGHT)
def test_right_programs_pass_through_the_sampler(backend, name):
    results = [qdebug.check(RIGHT[name], sampler=sampler_on(backend, seed), shots=SHOTS) for seed in REAL_SEEDS]
    assert sum(not result.ok for result in results) <= 0.01 * len(results)
    assert results[0].device.has_noise_model


@pytest.mark.parametrize("fault", FAULTY)
def test_a_fault_of_the_program_fails_through_the_sampler(backend, fault):
    text, expected = FAULTY[fault]
    for seed in REAL_SEEDS:
        result = qdebug.check(text + CLAIMS, sampler=sampler_on(backend, seed), shots=500)
        assert [hit.verdict for hit in result.assertions] == expected
    assert result.failures[0].cone


class Watched:
    """A sampler that does not tell its backend."""

    def __init__(self, sampler):
        self._inner, self.circuits = sampler, []

    def run(self, pubs, shots):
        self.circuits += [circuit for (circuit,) in pubs]
        return self._inner.run(pubs, shots=shots)


def test_circuits_respect_the_target(backend):
    sampler = Watched(sampler_on(backend, 0))
    text = "qubit[4] q; h q[0]; for int k in [1:3] { cx q[0], q[k]; } assert-ent q;"
    assert qdebug.check(text, sampler=sampler, noise=backend, shots=500).ok
    assert len(sampler.circuits) == 2
    for circuit in sampler.circuits:
        for each in (each for each in circuit.data if each.name != "barrier"):
            assert backend.target.instruction_supported(
                each.name, tuple(circuit.find_bit(q).index for q in each.qubits)
            )


def test_readout_errors_may_differ_for_0_and_1():
    """As on IBM's backends, whose target has only their mean."""

    class Calibrated(GenericBackendV2):
        def properties(self):
            rates = {"readout_error": 0.1, "prob_meas0_prep1": 0.18, "prob_meas1_prep0": 0.02}
            return SimpleNamespace(qubits=[[SimpleNamespace(name=name, value=rates[name]) for name in rates]] * 2)

    backend, text = Calibrated(2, seed=1), "qubit q; x q; assert-eq q { |1> }"
    for flip, verdict in [(0.0, "pass"), (0.18, "pass"), (0.3, "fail")]:
        model = NoiseModel()
        model.add_all_qubit_readout_error([[0.98, 0.02], [flip, 1 - flip]])
        device = Watched(SamplerV2(seed=1, options={"backend_options": {"noise_model": model}}))
        assert qdebug.check(text, sampler=device, noise=backend, shots=2000).assertions[0].verdict == verdict


def test_what_does_not_fit_the_backend_says_so(backend):
    (hit,) = qdebug.check("qubit[9] q; h q; assert-sup q;", sampler=backend).assertions
    assert hit.verdict == "undecided"
    assert "does not fit the backend" in hit.message


def test_conditions_run_on_the_backend(backend):
    text = "qubit[2] q; bit m; h q[0]; cx q[0], q[1]; m = measure q[0]; if (m) x q[1]; assert-eq q[1] { |0> }"
    assert qdebug.check(text, sampler=sampler_on(backend, 0), shots=500).ok
    assert qdebug.check(text.replace("if (m) x q[1];", ""), sampler=sampler_on(backend, 0), shots=500).failures
