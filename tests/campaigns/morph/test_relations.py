import ast
import math
from collections import Counter

import pytest

from qdebug.campaigns.morph import trial
from qdebug.campaigns.morph.cases import MORPHINGS, Case, Relation
from qdebug.campaigns.morph.plan import Plan
from qdebug.campaigns.morph.script import script
from qdebug.campaigns.morph.trial import run_trial
from qdebug.comparison.lanes.names import parse_lanes
from qdebug.language.gates.table import STANDARD_GATES, standard_gate

SDKS = parse_lanes("qiskit,cirq,pyquil")
# No two qubits are alike, qubit 2 stands apart, and the triangle 0, 1, 3 fits no line.
GATES = (
    *(standard_gate("ry", qubit, parameters=[0.5 + 0.4 * qubit]) for qubit in range(4)),
    standard_gate("cx", 0, 3),
    standard_gate("rz", 3, parameters=[-7.0]),
    standard_gate("cx", 3, 1),
    standard_gate("t", 1),
    standard_gate("cx", 1, 0),
    standard_gate("swap", 0, 3),
)
BLOCK = (standard_gate("h", 1), standard_gate("s", 1), standard_gate("cx", 1, 0))
WAYS = [
    (sdk, Relation(name, way))
    for sdk, morphing in MORPHINGS.items()
    for name, ways in morphing.ways.items()
    for way in ways
    if (sdk, name) != ("cirq", "optimisation-level") or " " not in way
]


def case(sdk, *relations, gates=GATES):
    pytest.importorskip(sdk)
    return Case(sdk, 4, gates, tuple(Relation(*each.replace("+", " ").split("=")) for each in relations), BLOCK, seed=3)


@pytest.mark.parametrize(("sdk", "relation"), WAYS, ids=str)
def test_every_relation_keeps_the_state_of_a_plain_program(sdk, relation):
    assert run_trial(case(sdk, "=".join(relation))).status == "agreed"


@pytest.mark.parametrize(
    "words",
    [
        "qiskit qubit-order partitions added-register=two coupling-map=tree optimisation-level=3 qasm3 backend=aer",
        "qiskit injected-parameters=bound-last reset transpilation-backend=generic-ecr qpy optimisation-level=2 qasm2",
        "qiskit qasm2-import null-effect=boxed coupling-map=line cirq-qiskit backend=density",
        "cirq qubit-order partitions injected-parameters=bound-last cirq-json coupling-map=line gate-set=cz qasm3",
        "pyquil qubit-order partitions injected-parameters=bound-last null-effect reset barrier quil copy=pickle",
    ],
)
def test_relations_combine(words):
    assert run_trial(case(*words.split())).status == "agreed"


@pytest.mark.parametrize("sdk", ["qiskit", "cirq", "pyquil"])
@pytest.mark.parametrize(
    ("right", "wrong"),
    [("second, first", "first, second"), ("-7.0", "-7.0001"), ("[0, 1, 2]\nvalues", "[1, 0, 2]\nvalues")],
)
def test_a_follow_up_that_is_slightly_wrong_diverges(sdk, right, wrong, monkeypatch):
    pair = case(sdk, "partitions", "injected-parameters=bound-first")
    assert right in script(pair)
    monkeypatch.setattr(trial, "script", lambda each: script(each).replace(right, wrong))
    assert run_trial(pair).status == "divergence"


@pytest.mark.parametrize(
    ("words", "gate"),
    [
        ("qiskit cirq-qiskit", standard_gate("cu", 0, 1, parameters=[1, 2, 3, 4])),
        ("qiskit coupling-map=one-way", standard_gate("cry", 1, 0, parameters=[1])),
        ("qiskit initialize=label qasm3", GATES[0]),
        ("qiskit coupling-map=line gate-set=u3+cp+swap+ccx", GATES[0]),
        ("qiskit reset backend=operator", GATES[0]),
        ("cirq initialize qasm2", GATES[0]),
        ("pyquil barrier backend=reference", GATES[0]),
    ],
)
def test_what_an_sdk_says_it_cannot_do_is_a_refusal(words, gate):
    assert run_trial(case(*words.split(), gates=(gate, gate.on([1, 0])))).status == "refused"


def test_an_sdk_that_cannot_read_its_own_export_has_crashed():
    outcome = run_trial(case("qiskit", "initialize=label", "qasm2"))
    assert (outcome.status, outcome.message.partition(":")[0]) == ("crash", "QASM2ParseError")


def test_names_that_an_sdk_invents_do_not_reach_a_message(monkeypatch):
    code = "import uuid; raise ValueError(f'{uuid.uuid4()} gate_{uuid.uuid4().hex} {object()}')"
    monkeypatch.setattr(trial, "script", lambda _: code)
    assert run_trial(case("qiskit")).message == "ValueError: ID gate_ID <object object at ID>"


@pytest.mark.parametrize(("right", "wrong"), [("circuit.t(", "circuit.s("), ("np.arange", "np.orange")])
def test_a_fault_in_the_script_itself_is_not_blamed_on_the_sdk(right, wrong, monkeypatch):
    monkeypatch.setattr(trial, "script", lambda each: script(each).replace(right, wrong, 1))
    assert run_trial(case("qiskit", "qasm2-import")).status == "undecided"


def test_a_script_imports_only_its_own_sdk_and_nothing_that_contacts_a_server():
    for sdk, relation in WAYS:
        text = script(Case(sdk, 4, GATES, (relation,), BLOCK))
        imports = [node for node in ast.parse(text).body if isinstance(node, (ast.Import, ast.ImportFrom))]
        roots = {getattr(node, "module", node.names[0].name).partition(".")[0] for node in imports}
        expected = {"qiskit", "cirq"} if relation.name == "cirq-qiskit" else {sdk}
        assert roots & {"qdebug", "qiskit", "cirq", "pyquil"} == expected
        assert "get_qc" not in text and "pyquil.api" not in text


def test_a_plan_covers_every_gate_relation_and_range_of_angles():
    cases = list(map(Plan(500, 7, SDKS).case, range(500)))
    applied = Counter((each.sdk, relation.name) for each in cases for relation in each.relations)
    assert set(applied) == {(sdk, relation.name) for sdk, relation in WAYS}
    assert {len(each.relations) for each in cases} >= {1, 2, 3, 4}
    gates = [gate for each in cases for gate in each.gates]
    assert {gate.unitary.name for gate in gates if gate.unitary.standard} == {
        spec.base for spec in STANDARD_GATES.values()
    }
    assert any(gate.negated for gate in gates) and any(gate.unitary.powers for gate in gates)
    angles = {angle for gate in gates for angle in gate.unitary.parameters}
    assert min(angles) < -math.tau and max(angles) > math.tau and {0, math.pi, -math.pi / 2} <= angles
    assert all(len(each.halves()) == 2 for each in cases if each.has("partitions"))


def test_a_pair_follows_from_the_seed_and_its_number():
    prints = [Plan(count, seed, SDKS).case(9).fingerprint() for count, seed in ((10, 1), (99, 1), (10, 2))]
    assert prints[0] == prints[1] != prints[2]


@pytest.mark.parametrize("lane", ["cirq:qasm", "qiskit:aer", "pyquil:numpy"])
def test_every_pair_of_a_lane_takes_its_route(lane):
    for each in map(Plan(20, 0, parse_lanes(lane)).case, range(20)):
        assert lane in [relation.lane(each.sdk) for relation in each.relations]


def test_a_transpiler_is_tested_on_fifty_qubits():
    names = ["coupling-map", "optimisation-level", "qubit-order", "backend"]
    cases = list(map(Plan(3, 1, parse_lanes("qiskit"), names, width=50).case, range(3)))
    assert all(case.width == 50 and not case.has("backend") for case in cases)
    assert "agreed" in (statuses := {run_trial(case).status for case in cases}) and statuses <= {"agreed", "refused"}


def test_a_fault_in_a_wide_pair_is_a_divergence():
    gates = (*(standard_gate("h", k) for k in range(20)), standard_gate("cu3", 0, 19, parameters=[-1, 0, 0]))
    assert run_trial(Case("cirq", 20, gates, (Relation("qasm2-import"),))).status == "divergence"
