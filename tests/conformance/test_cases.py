"""The paper's running example, and programs that recreate public bug reports."""

import numpy as np
import pytest

import qdebug as library
from tests.support.commands import qdebug
from tests.support.corpus import corpus_path
from tests.support.programs import executed


def case(name):
    return corpus_path(f"cases/{name}.qasm")


def test_the_papers_buggy_grover():
    hits = library.check(case("paper/grover-buggy")).assertions
    assert [(hit.line, hit.stack, hit.verdict) for hit in hits] == [
        (2, [19], "fail"), (4, [19], "fail"), (21, [], "fail"), (2, [23], "pass"), (4, [23], "pass"), (25, [], "fail"),
    ]  # fmt: skip
    assert [hit.cone for hit in hits[:2]] == [[1, 15, 19], [1, 3, 15, 17, 19]]
    never_acts = ("control-always-zero", 3, ["q[1]", "q[2]"])
    found = [[(cause.kind, cause.line, cause.qubits) for cause in hit.causes] for hit in hits]
    assert (found[1], found[2], found[5]) == ([("missing-interaction", 4, ["q[0]"]), never_acts], [never_acts], [])
    assert [hits[2].similarity, hits[5].similarity] == pytest.approx([0.25, 0.25])


def test_the_papers_fixed_grover():
    result = library.check(case("paper/grover-fixed"))
    assert result.ok
    assert [hit.similarity for hit in result.assertions if hit.kind == "eq"] == pytest.approx([0.883883, 0.972272])


@pytest.mark.parametrize(
    ("name", "key", "probability", "warning"),
    [
        ("if-custom-gate", "111 1", 1, None),
        ("extended-qelib1", "110", 1, None),
        ("subroutine", "1", 1, None),
        ("physical-qubits", "11", 1, None),
        ("nested-param-gates", "111", 1, None),
        ("integer-division", "0", 1, 3),
        ("controlled-U-phase", "00", 1, 6),
        ("dirty-ancilla", "11", 5 / 8, 9),
    ],
)
def test_reported_results(name, key, probability, warning):
    report = qdebug("run", case(f"reports/{name}"), "--format", "json").json
    assert report["probabilities"][key] == pytest.approx(probability)
    checked = qdebug("check", case(f"reports/{name}"), "--format", "json").json["files"][0]
    for warnings in (report["warnings"], checked["warnings"]):
        assert [each["line"] for each in warnings] == ([warning] if warning else [])


def test_reported_errors():
    undeclared, repeated = qdebug(
        "check", case("reports/undeclared-register"), case("reports/repeated-operand"), "--format", "json"
    ).json["files"]
    assert [(error["line"], error["column"]) for error in undeclared["errors"]] == [(6, 9), (6, 17)]
    assert [(error["line"], "w[2]" in error["message"]) for error in repeated["errors"]] == [(5, True)]


def test_only_the_physical_qubits_in_use_exist():
    assert len(executed(case("reports/physical-qubits")).qubits) == 2


def test_one_qubit_views():
    engine = executed(case("reports/one-qubit-view")).state.whole_engine()
    assert np.allclose(engine.reduced_state([0]), [[0.5, -0.5j], [0.5j, 0.5]])
    assert all(np.allclose(engine.reduced_state([qubit]), np.eye(2) / 2) for qubit in (1, 2))
