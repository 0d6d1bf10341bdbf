"""Counts from an SDK's own gates and simulator."""

import pytest

import qdebug
from qdebug.comparison.lanes.sdk_engine import LaneError, sdk_options
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import exact_probabilities, sampled_counts
from tests.support.random_gates import qasm3


def sdk_counts(program, sdk, shots, options=None):
    return sampled_counts(program, sdk_options(sdk, options=options), shots)


@pytest.mark.parametrize("sdk", ["qiskit", "cirq", "pyquil"])
def test_counts_of_a_dynamic_program(sdk):
    lines = ["bit[3] c;", "ry(1) q[0];", "c[0] = measure q[0];", "if (c[0]) { h q[1]; cx q[1], q[2]; }", "reset q[1];"]
    program = qdebug.load(qasm3(3, [*lines, "ry(0.5) q[1];", "c[1] = measure q[1];", "c[2] = measure q[2];"]))
    counts = sdk_counts(program, sdk, 100_000, options=Options(seed=5)).counts
    exact = exact_probabilities(program, Options()).probabilities
    assert {key: count / 100_000 for key, count in counts.items()} == pytest.approx(exact, abs=0.006)
    assert sdk_counts(program, sdk, 100_000, options=Options(seed=5)).counts == counts


def test_counts_come_from_the_sdk():
    program = qdebug.load(qasm3(1, ["h q; s q; inv @ s q; h q;"]))
    assert sdk_counts(program, "pyquil", 10).counts == {"0": 10}
    assert sdk_counts(program, "pyquil:numpy", 10).counts == {"1": 10}
    with pytest.raises(LaneError, match="cannot run `h`"):
        sdk_counts(qdebug.load(qasm3(2, ["x q[0]; ch q[0], q[1];"])), "pyquil:numpy", 10)
