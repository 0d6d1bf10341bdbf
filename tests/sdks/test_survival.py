"""An assertion keeps its verdict through an SDK's transformations and through `translate`, or is named as lost."""

import io
import random
from functools import partial

import cirq
import pytest
from pyquil import Program
from pyquil import gates as quil
from qiskit import QuantumCircuit, qasm2, qasm3, qpy, transpile
from qiskit.primitives import StatevectorSampler
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.qasm2 import loads
from qiskit.quantum_info import Operator
from qiskit.transpiler import CouplingMap, PassManager, TransformationPass, passes
from qiskit_aer import AerSimulator

import qdebug
from qdebug.language.source.text import Source
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import exact_probabilities
from qdebug.sdks.translation import WRITERS, translate

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
A, B, C = cirq.LineQubit.range(3)
BACKEND = GenericBackendV2(4, coupling_map=CouplingMap.from_line(4), seed=1)


def verdicts(given):
    result = qdebug.check(given)
    assert not result.errors
    return {(hit.kind, hit.verdict) for hit in result.assertions}


# In each of these circuits `eq` is true and `ent` is false, but only at their own place and on their own qubits.
JUDGED = {("eq", "pass"), ("ent", "fail")}
LOST = {("eq", "undecided"), ("ent", "undecided")}


def block():
    circuit = QuantumCircuit(3, name="block")
    circuit.x(0)
    circuit.h(1)
    circuit.cx(1, 2)
    circuit.s(2)
    qdebug.assert_eq(circuit, [0, 1, 2], "|001> + i|111>")
    qdebug.assert_ent(circuit, [0, 1])
    circuit.t(2)
    circuit.cx(1, 0)
    return circuit


def in_cirq():
    circuit = cirq.Circuit(cirq.X(A), cirq.H(B), cirq.CNOT(B, C), cirq.S(C))
    qdebug.assert_eq(circuit, [A, B, C], circuit.copy())
    qdebug.assert_ent(circuit, [A, B])
    return circuit + cirq.Circuit(cirq.T(C), cirq.CNOT(B, A))


def in_pyquil():
    program = Program(quil.X(0), quil.H(1), quil.CNOT(1, 2), quil.S(2))
    qdebug.assert_eq(program, [0, 1, 2], program.copy())
    qdebug.assert_ent(program, [0, 1])
    return program + [quil.T(2), quil.CNOT(1, 0)]  # noqa: RUF005


def nested(circuit, convert=QuantumCircuit.to_instruction):
    outer = QuantumCircuit(circuit.num_qubits, circuit.num_clbits)
    outer.append(convert(circuit), outer.qubits[::-1], outer.clbits)
    return outer


def controlled(circuit, annotated=False, state=1):
    outer = QuantumCircuit(circuit.num_qubits + 1)
    outer.h(0)
    outer.append(circuit.to_gate().control(1, ctrl_state=state, annotated=annotated), outer.qubits)
    return outer


def through_qpy(circuit):
    qpy.dump(circuit, saved := io.BytesIO())
    return qpy.load(io.BytesIO(saved.getvalue()))[0]


def compiled(circuit, level=1):
    return transpile(circuit, basis_gates=["u", "cx"], optimization_level=level, seed_transpiler=1)


class DropBarriers(TransformationPass):
    def run(self, dag):
        dag.remove_all_ops_named("barrier")
        return dag


def measured(circuit):
    return circuit.measure_all(inplace=False)


KEPT_BY_QISKIT = {
    "nested": lambda c: compiled(nested(c)),
    "gate": lambda c: compiled(nested(c, QuantumCircuit.to_gate), 3),
    "backend": lambda c: transpile(measured(nested(c)), BACKEND, optimization_level=3, scheduling_method="alap"),
    "decompose": lambda c: nested(c).decompose(),
    "inverse twice": lambda c: c.inverse().inverse(),
    "uncomputed": lambda c: compiled(c.compose(c.inverse())),
    "control": controlled,
    "open control": lambda c: compiled(controlled(c, state=0)),
    "annotated control": lambda c: controlled(c, annotated=True),
    "compiled annotated control": lambda c: compiled(controlled(c, annotated=True, state=0)),
    "saved control": lambda c: compiled(through_qpy(controlled(c))),
    "reverse_bits": QuantumCircuit.reverse_bits,
    "remove barriers": passes.RemoveBarriers(),
    "merge barriers": passes.MergeAdjacentBarriers(),
    "pauli rotations": lambda c: compiled(passes.ConvertToPauliRotations()(compiled(c))),
    "final barrier": lambda c: passes.BarrierBeforeFinalMeasurements()(measured(c)),
    "final measurements": lambda c: measured(c).remove_final_measurements(inplace=False),
    "qasm2": qasm2.dumps,
    "qasm3": qasm3.dumps,
    "nested qasm2": lambda c: qasm2.dumps(nested(c)),
    "nested qasm3": lambda c: qasm3.dumps(nested(c, QuantumCircuit.to_gate)),
    "physical qasm3": lambda c: qasm3.dumps(transpile(c, BACKEND, seed_transpiler=1)),
}
LOST_BY_QISKIT = {
    "inverse": QuantumCircuit.inverse,
    "reverse_ops": QuantumCircuit.reverse_ops,
    "root": lambda c: c.power(0.5),
    "own pass": lambda c: PassManager([DropBarriers()]).run(c),
    "controlled qasm3": lambda c: qasm3.dumps(controlled(c)),
}
KEPT_BY_CIRQ = {
    **{
        transformer.__name__: transformer
        for transformer in (
            cirq.align_right,
            cirq.drop_negligible_operations,
            cirq.eject_z,
            cirq.eject_phased_paulis,
            cirq.expand_composite,
            cirq.merge_single_qubit_gates_to_phxz,
            cirq.merge_single_qubit_moments_to_phxz,
            cirq.stratified_circuit,
        )
    },
    "merge": partial(cirq.merge_k_qubit_unitaries, k=3),
    "inverse twice": lambda c: cirq.inverse(cirq.inverse(c)),
    "uncomputed": lambda c: c + cirq.inverse(c),
    "nested": lambda c: cirq.Circuit(cirq.CircuitOperation(c.freeze())),
    "control": lambda c: cirq.Circuit(cirq.H(cirq.q(9)), cirq.CircuitOperation(c.freeze()).controlled_by(cirq.q(9))),
    "each controlled": lambda c: cirq.Circuit(
        cirq.H(cirq.q(8)), (operation.controlled_by(cirq.q(8)) for operation in c.all_operations())
    ),
    "json": lambda c: cirq.read_json(json_text=cirq.to_json(c)),
    "qasm": lambda c: c.to_qasm(),
}
LOST_BY_CIRQ = {
    "inverse": cirq.inverse,
    "gate set": partial(cirq.optimize_for_target_gateset, gateset=cirq.CZTargetGateset()),
    "sort": cirq.transformers.insertion_sort_transformer,
    "decouple": cirq.add_dynamical_decoupling,
    "decompose": lambda c: cirq.Circuit(cirq.decompose(c)),
}


@pytest.mark.parametrize("name", [*KEPT_BY_QISKIT, *LOST_BY_QISKIT])
def test_each_qiskit_transformation(name):
    assert verdicts((KEPT_BY_QISKIT | LOST_BY_QISKIT)[name](block())) == (JUDGED if name in KEPT_BY_QISKIT else LOST)


@pytest.mark.parametrize("name", [*KEPT_BY_CIRQ, *LOST_BY_CIRQ])
def test_each_cirq_transformation(name):
    assert verdicts((KEPT_BY_CIRQ | LOST_BY_CIRQ)[name](in_cirq())) == (JUDGED if name in KEPT_BY_CIRQ else LOST)


def translated(given, target):
    text = translate(qdebug.load(given), target)
    if target in ("qasm2", "qasm3", "quil"):
        return Source(f"translated.{target}", text)
    exec(text, names := {})
    return names["program" if target == "pyquil" else "circuit"]


def steps_for(given):
    if isinstance(given, QuantumCircuit):
        steps = KEPT_BY_QISKIT | LOST_BY_QISKIT
        fits = given.num_qubits <= 3 and not given.num_clbits
        return [step for name, step in steps.items() if fits or not any(word in name for word in _NEED_SMALL_GATES)]
    if isinstance(given, cirq.Circuit):
        steps = KEPT_BY_CIRQ | LOST_BY_CIRQ
        fits = len(given.all_qubits()) <= 3 and not given.has_measurements()
        return [step for name, step in steps.items() if fits or not any(word in name for word in _NEED_SMALL_GATES)]
    if isinstance(given, Program):
        return [Program.copy, lambda p: Program(p.out()), Program.remove_quil_t_instructions]
    return []


_NEED_SMALL_GATES = ("control", "inverse", "uncomputed", "root", "gate", "qasm", "backend", "final", "decompose")


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("make", [block, in_cirq, in_pyquil])
def test_no_chain_hides_a_false_assertion_or_fails_a_true_one(make, seed):
    rng, given = random.Random(f"{make.__name__} {seed}"), make()
    for _ in range(4):
        steps = steps_for(given)
        given = rng.choice(steps)(given) if steps and rng.random() < 0.65 else translated(given, rng.choice([*WRITERS]))
        found = verdicts(given)
        assert {kind for kind, _ in found} == {"eq", "ent"}
        assert found <= JUDGED | LOST


SOURCES = {
    "in a loop": "for int k in [0:1] { x q[k]; assert-eq q[k] { k - k, k + 1 }; assert-ent q[0], q[k + 1]; }",
    "in a gate": "gate g(t) a, b { ry(t) a; assert-eq a { ry(t) a; } assert-ent a, b; cx a, b; } g(0.3) q[1], q[0];",
    "own gate expected": "gate g a, b { h a; ctrl @ sx a, b; } g q[1], q[0];"
    "assert-eq q[0:1] { g q[1], q[0]; } assert-ent q[1:2];",
    "rounded": "h q[1]; t q[1]; assert-eq q[1], q[2] { 0.707, 0.5+0.5im, 0, 0 } assert-ent q[0:1];",
    "under a condition": "bit[1] c; h q[0]; c[0] = measure q[0];"
    "if (c[0]) { assert-eq 0.9, q[0] { |1> } } else { assert-ent q[1:2]; }",
    "under a control": "gate g a, b { x a; assert-eq a, b { |01> } assert-ent a, b; }"
    "h q[0]; negctrl @ g q[0], q[1], q[2];",
    "also inverted": "gate g a, b { x a; assert-eq a { |1> } assert-ent a, b; s a; }g q[0], q[1]; inv @ g q[0], q[1];",
    "only inverted": "gate g a, b { x a; assert-eq a { |1> } assert-ent a, b; } inv @ g q[0], q[1];",
    "only a root": "gate g a, b { x a; assert-eq a { |1> } assert-ent a, b; } pow(0.5) @ g q[0], q[1];",
}
LOSING = {
    "under a condition": {"qasm2"},
    "under a control": {"qasm2", "quil", "pyquil"},
    "only inverted": set(WRITERS),
    "only a root": set(WRITERS),
}


@pytest.mark.parametrize("target", WRITERS)
@pytest.mark.parametrize("name", SOURCES)
def test_translate_carries_each_assertion_or_warns_of_it(name, target):
    text, warnings = f"OPENQASM 3.0; qubit[3] q; {SOURCES[name]}", []
    translate(qdebug.load(text), target, warn=warnings.append)
    is_lost = target in LOSING.get(name, ())
    assert verdicts(translated(text, target)) == (LOST if is_lost else JUDGED)
    assert [warning.span.text.split()[0] for warning in warnings] == (["assert-eq", "assert-ent"] if is_lost else [])


@pytest.mark.parametrize("target", WRITERS)
def test_translate_keeps_an_output_that_holds_a_constant(target):
    text = 'OPENQASM 3.0; qubit q; output bit[2] ok; output bit m; h q; ok = "10"; h q; m = measure q;'
    result = exact_probabilities(qdebug.load(translated(text, target)), Options())
    (key,) = result.probabilities
    bits = dict(zip(result.registers, key.split(), strict=True))
    assert bits == ({"ok_1": "1", "ok_0": "0", "m": "0"} if target == "cirq" else {"ok": "10", "m": "0"})


def test_a_lost_assertion_is_named_at_its_line_beside_one_that_survives():
    circuit = QuantumCircuit(1, 1)
    circuit.h(0)
    qdebug.assert_sup(circuit, 0)
    circuit.measure(0, 0)
    qdebug.assert_ineq(circuit, 0, [1, 1])
    circuit.remove_final_measurements()
    result = qdebug.check(circuit)
    lost, kept = result.assertions
    assert (result.exit_code, kept.verdict, lost.verdict, "measure" in circuit.count_ops()) == (
        3,
        "pass",
        "undecided",
        False,
    )
    assert lost.span.text == "qdebug.assert_ineq(circuit, 0, [1, 1])"
    assert "`remove_final_measurements` removed it" in lost.message
    assert verdicts(through_qpy(compiled(circuit))) == {("sup", "pass"), ("ineq", "undecided")}


@pytest.mark.parametrize("is_measured_first", [False, True])
@pytest.mark.parametrize("transform", [compiled, lambda c: c.decompose()])
def test_no_measurement_moves_across_the_assertion_of_a_subcircuit(transform, is_measured_first):
    part = QuantumCircuit(1)
    qdebug.assert_sup(part, 0)
    circuit = QuantumCircuit(2, 1)
    circuit.h(0)
    circuit.cx(0, 1)
    if is_measured_first:
        circuit.measure(1, 0)
        circuit.append(part, [0])
    else:
        circuit.append(part, [1])
        circuit.measure(0, 0)
    assert verdicts(transform(circuit)) == verdicts(circuit) == {("sup", "fail" if is_measured_first else "pass")}


def test_a_cirq_measurement_that_moves_across_an_assertion_loses_it():
    part = cirq.Circuit(cirq.I(A))
    qdebug.assert_sup(part, A)
    moments = map(cirq.Moment, [cirq.X(A), cirq.CircuitOperation(part.freeze()), cirq.measure(B)])
    circuit = cirq.Circuit(cirq.H(A), cirq.CNOT(A, B), *moments)
    assert verdicts(circuit) == {("sup", "pass")}
    assert verdicts(cirq.align_left(circuit)) == {("sup", "undecided")}


def test_other_circuits_are_not_affected():
    asserted = block()
    PassManager([DropBarriers()]).run(asserted)
    other = asserted.copy_empty_like()
    other.h(0)
    other.barrier(label="mine")
    qdebug.assert_sup(other, 0)
    assert verdicts(asserted) == JUDGED
    assert [each.label for each in passes.RemoveBarriers()(other).data][1:] == [other.data[-1].label]
    assert qdebug.check(compiled(other)).ok
    with pytest.raises(Exception, match="not a gate"):
        other.to_gate()


def test_a_controlled_block_runs_on_aer_a_sampler_and_a_device():
    circuit, plain = controlled(block()), controlled(qdebug.strip(block()))
    assert Operator(circuit) == Operator(plain)
    sampled = [StatevectorSampler(seed=1).run([measured(each)]).result()[0].data.meas for each in (circuit, plain)]
    assert sampled[0] == sampled[1]
    on_device = transpile(measured(circuit), BACKEND, seed_transpiler=1)
    assert all(each.name == "barrier" or each.name in BACKEND.target for each in on_device.data)
    counts = AerSimulator(seed_simulator=1).run(through_qpy(on_device)).result().get_counts()
    assert counts.keys() == sampled[1].get_counts().keys()


def test_a_circuit_compiled_for_a_gate_set_is_in_that_gate_set():
    gates = cirq.CZTargetGateset()
    assert gates.validate(cirq.optimize_for_target_gateset(in_cirq(), gateset=gates))


@pytest.mark.parametrize("wrap", [lambda c: c, nested, controlled, partial(controlled, annotated=True)])
def test_a_stripped_qiskit_circuit_compiles_as_if_it_never_had_assertions(wrap):
    plain = block()
    del plain.data[4:6]
    asserted = measured(wrap(block()))
    options = {"backend": BACKEND, "optimization_level": 3, "seed_transpiler": 1}
    assert transpile(qdebug.strip(asserted), **options) == transpile(measured(wrap(plain)), **options)
    assert verdicts(asserted) == JUDGED
    assert not qdebug.check(qdebug.strip(compiled(asserted).remove_final_measurements(inplace=False))).assertions


def test_stripped_cirq_and_pyquil_circuits_equal_those_that_never_had_assertions():
    circuit = cirq.Circuit(cirq.H(A))
    qdebug.assert_sup(circuit, A)
    circuit.append([cirq.X(B), cirq.CNOT(A, B)])
    plain = cirq.Circuit(cirq.H(A), cirq.X(B), cirq.CNOT(A, B))
    assert qdebug.strip(circuit) == plain != circuit
    assert qdebug.strip(cirq.inverse(circuit)).unitary() == pytest.approx(cirq.inverse(plain).unitary())
    assert qdebug.strip(KEPT_BY_CIRQ["control"](circuit)) == KEPT_BY_CIRQ["control"](plain)
    assert qdebug.strip(LOST_BY_CIRQ["gate set"](circuit)) == LOST_BY_CIRQ["gate set"](plain)
    assert qdebug.strip(in_pyquil()).out() == "X 0\nH 1\nCNOT 1 2\nS 2\nT 2\nCNOT 1 0\n"


def test_an_assertion_added_after_transpiling_names_the_layout_or_follows_it():
    from qiskit import QuantumRegister

    source = QuantumCircuit(data := QuantumRegister(3, "data"))
    source.x(0)
    source.swap(0, 2)
    by_number, by_qubit = compiled(source, 2), compiled(source, 2)
    qdebug.assert_eq(by_number, [0, 1, 2], "100")
    (warning,) = qdebug.check(by_number).warnings
    assert "qubits [0, 1, 2] end at [2, 1, 0]" in warning.message
    on_device = transpile(source, BACKEND, initial_layout=[3, 1, 2], seed_transpiler=1)
    qdebug.assert_eq(on_device, data, "100")
    qdebug.assert_eq(by_qubit, by_qubit.layout.final_index_layout(), "100")
    assert all(result.ok and not result.warnings for result in map(qdebug.check, (on_device, by_qubit)))


def test_an_importer_leaves_a_record_of_the_assertions_in_its_text(tmp_path):
    from cirq.contrib.qasm_import import circuit_from_qasm

    (path := tmp_path / "block.qasm").write_text(qasm2.dumps(block()))
    inverted = qasm2.dumps(block().inverse())
    for imported in (
        loads(qasm2.dumps(block())),
        qasm2.load(path),
        qasm2.loads(inverted),
        QuantumCircuit.from_qasm_file(path),
        qasm3.loads(qasm3.dumps(block())),
    ):
        qdebug.assert_sup(imported, [0, 1, 2])
        assert verdicts(imported) == LOST | {("sup", "pass")}
        assert len(qdebug.check(imported).assertions) == 3
    assert verdicts(circuit_from_qasm(in_cirq().to_qasm())) == LOST
    assert qasm2.loads(qasm2.dumps(qdebug.strip(block()))) == qdebug.strip(block())


def test_an_assertion_that_is_deleted_by_hand_is_lost_to_its_circuit():
    circuit = block()
    circuit.data = [each for each in circuit.data if each.name != "barrier"]
    qdebug.assert_sup(circuit, 1)
    assert verdicts(circuit) == LOST | {("sup", "pass")}
    assert qdebug.check(circuit.copy()).ok
    other = cirq.Circuit(cirq.H(A))
    qdebug.assert_eq(other, A, "1")
    del other[-1]
    qdebug.assert_sup(other, A)
    assert verdicts(other) == {("eq", "undecided"), ("sup", "pass")}


def test_a_deleted_assertion_is_lost_though_its_line_made_others():
    circuit, other = QuantumCircuit(3), cirq.Circuit(cirq.H(A), cirq.H(B))
    circuit.h([0, 1])
    for number, qubit in enumerate((A, B, C)):
        qdebug.assert_sup(circuit, number)
        qdebug.assert_sup(other, qubit)
    circuit.data.pop()
    del other[-1]
    for each in (circuit, circuit, other):
        assert verdicts(each) == {("sup", "pass"), ("sup", "undecided")}


def test_a_circuit_may_be_cleared_and_built_again_after_a_check():
    circuit = QuantumCircuit(2)
    for _ in range(3):
        circuit.clear()
        circuit.h([0, 1])
        for qubit in range(2):
            qdebug.assert_sup(circuit, qubit)
        assert qdebug.check(circuit).ok
