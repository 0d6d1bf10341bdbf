"""What a user of each made-up SDK sees. `test_new_sdk.py` runs these once the SDKs are registered."""

import textwrap

import bare
import numpy as np
import pytest
import toy
from toy_folder.descriptor import Bare, Toy

import qdebug
from qdebug.comparison.lanes.names import default_lanes
from qdebug.language.gates.kernel import basis_state, evolved
from qdebug.runtime.circuit import Apply
from qdebug.runtime.options import Options
from qdebug.sdks.markers.carrier import Carrier
from qdebug.sdks.translation import translate
from qdebug.sdks.writing.lowering import lower
from tests.support import commands

BELL = "OPENQASM 3; qubit[2] q; h q[0]; cx q[0], q[1];"
MANY_GATES = """OPENQASM 3;
gate turn(a) x, y { ry(a) x; cx x, y; }
gate plain x, y { t x; iswap x, y; }
qubit[4] q;
h q;
turn(0.3) q[0], q[1];
ctrl @ inv @ plain q[2], q[3], q[0];
negctrl @ pow(0.3) @ ecr q[0], q[1], q[2];
ctrl(3) @ U(0.1, 0.2, 0.3) q[0], q[1], q[2], q[3];
gphase(0.4);
barrier q;
"""


def bell():
    circuit = toy.Circuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    return circuit


def bare_bell():
    return bare.Gates(("h", [0]), ("cx", [0, 1]))


def verdicts(result):
    return [hit.verdict for hit in result.assertions]


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(name, text):
        (tmp_path / name).write_text(textwrap.dedent(text).lstrip())
        return name

    return save


@pytest.fixture
def faulty(saved):
    text = """
        import qdebug, toy
        circuit = toy.Circuit(2)
        circuit.x(0)
        circuit.cx(0, 1)
        qdebug.assert_ent(circuit, [0, 1])
    """
    return saved("faulty.py", text)


def test_assertions_are_judged_at_their_lines():
    circuit = bell()
    qdebug.assert_ent(circuit, [0, 1])
    qdebug.assert_eq(circuit, [0, 1], bell())
    qdebug.assert_probability(circuit, [0, 1], ["00", "11"])
    qdebug.assert_that(circuit, "expval(Z(q[0]) * Z(q[1])) ~= 1")
    qdebug.assert_eq(circuit, [0, 1], "01")
    result = qdebug.check(circuit)
    assert verdicts(result) == ["pass"] * 4 + ["fail"]
    assert result.assertions[-1].span.text == 'qdebug.assert_eq(circuit, [0, 1], "01")'
    assert verdicts(qdebug.check(qdebug.hand_over(circuit))) == verdicts(result)
    assert qdebug.strip(circuit).steps == bell().steps


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qdebug.assert_sup(bell(), 2), "the circuit has no qubit 2"),
        (lambda: qdebug.assert_counts(bell(), {"00": 1}), "does not know the outcomes of a Toy circuit"),
        (lambda: qdebug.assert_expectation(bell(), "ZZ", 1), "does not read Toy observables"),
        (lambda: qdebug.assert_that(bell(), object()), "must be text"),
        (lambda: qdebug.assert_sup(bare_bell(), 0), "cannot add assertions to a Bare circuit"),
        (lambda: qdebug.assert_sup("circuit", 0), "PyQuil, Toy or Bare circuit"),
        (lambda: qdebug.strip(bare_bell()), "cannot take assertions out of a Bare circuit"),
        (lambda: qdebug.check(BELL + "assert-ent q;", sampler=toy.Simulator()), "`sampler` must be"),
        (lambda: qdebug.check(BELL + "assert-ent q;", noise=toy.Simulator()), "noise must be"),
        (lambda: qdebug.compare_passes(bell(), [print]), "passes are compared on"),
        (lambda: qdebug.compare(BELL, on="bare"), "there is no lane `bare`"),
        (lambda: translate(qdebug.load(BELL), "bare"), "reads Bare circuits, but cannot write them"),
        (lambda: translate(qdebug.load(BELL + "reset q;"), "toy"), "Toy cannot express a reset"),
    ],
)
def test_what_the_folder_leaves_out_is_declined(call, message):
    with pytest.raises(qdebug.InputError, match=message):
        call()


def test_what_the_reader_refuses_is_an_input_error():
    circuit = bell()
    circuit.add("teleport", [0])
    with pytest.raises(qdebug.InputError, match="`teleport` is a step that qdebug does not know"):
        qdebug.load(circuit)


def test_a_deleted_assertion_is_undecided():
    circuit = bell()
    qdebug.assert_ent(circuit, [0, 1])
    qdebug.assert_eq(circuit, [0, 1], "01")
    circuit.steps.pop()
    assert verdicts(qdebug.check(circuit)) == ["undecided", "pass"]


def test_an_assertion_that_the_reader_passes_by_is_undecided(monkeypatch):
    class BareCarrier(Carrier):
        def append(self, circuit, marker, targets):
            circuit.pairs.append((marker.text, marker))

        def carried_in(self, circuit):
            return [marker for name, marker in circuit.pairs if name.startswith("assert-")]

    monkeypatch.setattr(Bare, "carrier", lambda self: BareCarrier(self))
    monkeypatch.setattr(Bare, "qubits_of", lambda self, circuit: [0, 1])
    circuit = bare_bell()
    qdebug.assert_eq(circuit, [0, 1], "01")
    for given in (circuit, qdebug.hand_over(circuit)):
        result = qdebug.check(given)
        assert verdicts(result) == ["undecided"] and "the reader of its circuit passed it by" in str(result)


def test_a_reader_alone_serves_verify_compare_and_translate():
    assert qdebug.verify(bare_bell(), bell()).ok
    assert not qdebug.verify(bare.Gates(("h", [1]), ("cx", [0, 1])), bell()).ok
    assert qdebug.compare(bare_bell(), BELL).ok
    assert "circuit.cx(q[0], q[1])" in translate(qdebug.load(bare_bell()), "qiskit")


def test_the_debugger_steps_through_the_listing():
    circuit = bell()
    qdebug.assert_eq(circuit, [0, 1], "01")
    session = qdebug.Session(circuit)
    stop = session.resume()
    assert session.verdicts == ["fail"] and stop.span.text.startswith("qdebug.assert_eq")
    assert session.step_back().span.text == "cx q[0], q[1];"


def test_a_script_is_checked_where_its_assertions_end_up(saved):
    text = """
        import qdebug, toy

        def main():
            part, whole = toy.Circuit(1), toy.Circuit(1)
            qdebug.assert_eq(part, 0, "1")
            whole.x(0)
            whole.extend(part)
            qdebug.assert_sup(whole, 0)
            print(toy.Simulator().run(whole))

        main()
    """
    ran = commands.qdebug("check", saved("blocks.py", text))
    assert ran.code == 1 and "1 passed" in ran.out and "1 failed" in ran.out and "blocks.py:8" in ran.out, ran


def test_a_script_submits_no_job_and_what_follows_is_undecided(saved, tmp_path):
    text = """
        import qdebug, toy, toy_cloud
        part = toy.Circuit(1)
        qdebug.assert_eq(part, 0, "1")
        whole = toy.Circuit(1)
        whole.job_file = "job.txt"
        toy_cloud.Cloud().run(whole)
        whole.x(0)
        whole.extend(part)
    """
    ran = commands.qdebug("check", saved("job.py", text))
    assert "no job was submitted" in ran.out + ran.err and not (tmp_path / "job.txt").exists()
    assert "1 undecided" in ran.out and "failed" not in ran.out, ran


def test_a_translation_is_exact_and_keeps_assertions(saved):
    ran = commands.qdebug("translate", saved("gates.qasm", MANY_GATES + "assert-sup q;"), "--to", "toy")
    made = {}
    exec(ran.out, made)
    assert verdicts(qdebug.check(made["circuit"])) == ["pass"]

    flat = lower(qdebug.load(MANY_GATES), Options())
    gates = [gate for each in flat.body if isinstance(each, Apply) for gate in each.gates]
    assert np.allclose(toy.Simulator().run(made["circuit"]), evolved(basis_state(4), gates))


def test_an_assertion_that_cannot_be_kept_or_recorded_stops_a_translation(saved):
    text = "OPENQASM 3; gate g a { h a; assert-sup a; } qubit q; inv @ g q;"
    ran = commands.qdebug("translate", saved("lost.qasm", text), "--to", "toy")
    assert ran.code == 2 and "Toy can neither keep this assertion nor record its loss" in ran.err


def test_its_lane_runs_beside_qdebug(saved):
    ran = commands.qdebug("compare", saved("gates.qasm", MANY_GATES), "--on", "toy")
    assert ran.code == 0 and "toy" in ran.out, ran


def test_it_is_a_default_lane_only_if_it_has_a_route():

    assert [lane.name for lane in default_lanes(False)] == ["qiskit", "cirq", "pyquil", "toy"]


def test_fix_mends_a_script(faulty):
    ran = commands.qdebug("fix", faulty)
    assert "circuit.h(0)" in ran.out, ran


def test_fix_says_when_it_does_not_know_the_gates(saved, monkeypatch):
    text = """
        import qdebug, toy
        circuit = toy.Circuit(1)
        qdebug.assert_eq(circuit, 0, [3, 4j])
    """
    monkeypatch.setattr(Toy, "spelling", lambda self: None)
    ran = commands.qdebug("fix", saved("unmendable.py", text))
    assert ran.code == 1 and "does not know how Python spells Toy's gates" in ran.out, ran


def test_lint_finds_a_mistake_in_a_script(saved):
    ran = commands.qdebug("lint", saved("degrees.py", "import toy\ncircuit = toy.Circuit(1)\ncircuit.p(90, 0)\n"))
    assert "degrees" in ran.out.replace("degrees.py", "") and "degrees.py:3" in ran.out, ran


def test_lint_does_not_pass_a_script_that_it_has_no_rules_for(saved):
    ran = commands.qdebug("lint", saved("unknown.py", "import bare\ncircuit = bare.Gates(('h', [0]))\n"))
    assert ran.code == 2 and "lint has no rules for scripts that use Bare" in ran.out + ran.err, ran


def test_run_works_and_morph_declines(faulty):
    assert "11  1" in commands.qdebug("run", faulty).out
    ran = commands.qdebug("morph", faulty, "--on", "toy")
    assert ran.code == 2 and "morph has no relations for `toy`" in ran.err
