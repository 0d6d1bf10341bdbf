import pytest

from qdebug.campaigns.morph.cases import Case, Relation
from qdebug.campaigns.morph.reduction import ReductionJob, reduce_pair
from qdebug.campaigns.morph.results import Reduction, TrialOutcome
from qdebug.campaigns.morph.script import script
from qdebug.campaigns.morph.trial import check_script
from qdebug.language.gates.table import standard_gate

AROUND = (*(standard_gate("ry", qubit, parameters=[1.3]) for qubit in range(3)), standard_gate("cx", 1, 2))


def reduced(sdk, relations, *gates):
    pytest.importorskip(sdk)
    return reduce_pair(
        ReductionJob(Case(sdk, 3, (*AROUND, *gates, *AROUND), tuple(Relation(*each) for each in relations)))
    )


def test_gates_that_cirq_imports_as_cu3_come_to_one_cause():
    plain = standard_gate("cu3", 2, 0, parameters=[-0.7, 1.1, 2.3])
    others = [plain, standard_gate("cu", 0, 1, parameters=[2.2, 1.1, 0.3, 0.4]).inverse()]
    found = [reduced("cirq", [("qubit-order",), ("qasm2-import",), ("cirq-json",)], gate) for gate in others]
    assert found[0].cause == found[1].cause
    for each in found:
        assert (each.lane, each.relations, each.qubits, each.minimal) == ("cirq:qasm", ["qasm2-import"], 2, True)
        assert [gate.split()[0].partition("(")[0] for gate in each.gates] == ["h", "cu3"]


def test_an_ignored_dagger_is_one_cause_whatever_the_gate():
    gates = [
        standard_gate("tdg", 1),
        standard_gate("rx", 0, parameters=[0.4]).inverse(),
        standard_gate("iswap", 0, 1).inverse(),
    ]
    found = [reduced("pyquil", [("quil",), ("backend", "numpy")], gate) for gate in gates]
    assert len({each.cause for each in found}) == 1
    assert all(each.lane == "pyquil:numpy" and each.relations == ["backend"] and len(each.gates) <= 2 for each in found)


def test_a_fault_on_a_trip_through_two_sdks_is_pinned_on_one():
    pytest.importorskip("cirq")
    found = reduced("qiskit", [("initialize", "label"), ("cirq-qiskit",)])
    assert (found.relations, found.gates) == (["initialize", "qasm2"], [])
    assert "cirq" not in found.script


def test_a_sound_pair_has_nothing_to_reduce():
    assert reduced("pyquil", [("quil",)]) == Reduction(TrialOutcome("agreed"))


@pytest.mark.parametrize(
    ("text", "status"), [("raise KeyError", "crash"), ("raise OSError", "undecided"), ("", "undecided")]
)
def test_a_script_must_show_its_own_fault(text, status):
    assert check_script((Reduction(TrialOutcome("crash", "KeyError: 0", "here"), script=text), 5)).status == status


def test_the_script_of_a_pair_that_stays_wide_shows_its_fault():
    pytest.importorskip("cirq")
    gates = (*(standard_gate("h", k) for k in range(20)), standard_gate("cu3", 0, 19, parameters=[-1, 0, 0]))
    wide = Case("cirq", 20, gates, (Relation("qasm2-import"),))
    reduction = Reduction(TrialOutcome("divergence"), qubits=wide.width, script=script(wide))
    assert check_script((reduction, 60)).status == "divergence"
