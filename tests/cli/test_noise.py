"""`--noise` on the command line."""

import json

import pytest

from tests.support.commands import qdebug

FLIP = "qubit q;\nx q;\nassert-eq 0.99, q { |1> }\nbit c = measure q;\n"
RATES = '{"error_rate_1q": 0.38}'


def test_check_gives_both_values_and_the_budget_as_json(write):
    printed = qdebug("check", write("a.qasm", FLIP), "--noise", write("n.json", "\ufeff" + RATES), "--format", "json")
    (hit,) = json.loads(printed.out)["files"][0]["assertions"]
    assert (hit["verdict"], hit["similarity"], hit["noise"]["ideal"]) == ("fail", pytest.approx(0.9), 1)
    assert hit["noise_budget"] == [{"path": "a.qasm", "line": 2, "loss": pytest.approx(0.1)}]


def test_run_gives_the_noisy_distribution(write):
    printed = qdebug("run", write("a.qasm", FLIP), "--noise", write("n.json", RATES), "--format", "json")
    assert json.loads(printed.out)["probabilities"] == pytest.approx({"0": 0.19, "1": 0.81})


def test_a_test_takes_the_model_exactly(write):
    test = 'def test_x() {\n//% expect probability "1" ~= 0.81 atol=1e-9\nqubit q; x q; bit c = measure q;\n}\n'
    assert "1 passed" in qdebug("test", write("t.qasm", test), "--noise", write("n.json", RATES), "--exact").out


def test_a_model_that_is_not_json_is_shown_with_its_place(write):
    printed = qdebug("check", write("a.qasm", FLIP), "--noise", write("n.json", '{"error_rate_1q": 0.1,}'))
    assert "n.json:1:" in printed.out
