"""The Python forms of `assert-that` and `assert-counts`, through what SDKs and translation do to circuits."""

import io
import math

import cirq
import pytest
import sympy
from pyquil import Program
from pyquil.gates import MEASURE, H, X
from pyquil.paulis import sX, sZ
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm2, qasm3, qpy, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.classical import expr
from qiskit.circuit.library import QFTGate, UnitaryGate
from qiskit.quantum_info import SparsePauliOp, random_unitary

import qdebug
from qdebug import assert_counts, assert_eq, assert_expectation, assert_probability, assert_that
from qdebug.runtime.options import Options
from qdebug.sdks.translation import translate

PASS, FAIL = "pass", "fail"


def verdicts(circuit, **options):
    result = qdebug.check(circuit, **options)
    assert [each for each in result.errors if each.code != "nothing-checked"] == []
    return [hit.verdict for hit in result.assertions]


def claimed():
    """Each claim once rightly and once wrongly, on a state with no symmetry."""
    circuit = QuantumCircuit(QuantumRegister(3, "q"), ClassicalRegister(1, "a"), ClassicalRegister(2, "b"))
    circuit.x(0)
    circuit.h(2)
    circuit.cx(0, 1)
    circuit.x(0)
    for outcome, label in ((2, "XZI"), (1, "XIZ")):
        assert_probability(circuit, [0, 1], outcome)
        assert_expectation(circuit, SparsePauliOp(label), -1)
    circuit.measure(range(3), range(3))
    for key, value in (("1 0", 0), ("0 1", 1)):
        assert_counts(circuit, {f"0{key}": 0.5, f"1{key}": 0.5})
        assert_that(circuit, expr.equal(circuit.cregs[0], value))
    return circuit


CLAIMED = [PASS, PASS, FAIL, FAIL] * 2


def composed(circuit):
    outer = QuantumCircuit(QuantumRegister(4, "r"), ClassicalRegister(2, "b"), ClassicalRegister(2, "a"))
    return outer.compose(circuit, [3, 0, 1], [3, 0, 2])


def appended(circuit):
    outer = QuantumCircuit(4, 4)
    outer.append(circuit, [3, 0, 1], [2, 3, 0])
    return outer


def routed(circuit):
    line = [[0, 1], [1, 2], [2, 3], [3, 4]]
    layout = [4, 0, 2, 1][: circuit.num_qubits]
    return transpile(
        circuit, coupling_map=line, basis_gates=["rz", "sx", "cx"], initial_layout=layout, seed_transpiler=1
    )


def saved(circuit):
    qpy.dump(circuit, data := io.BytesIO())
    return qpy.load(io.BytesIO(data.getvalue()))[0]


def in_a_branch(circuit):
    outer = QuantumCircuit(3, 4)
    outer.if_test((outer.clbits[0], 0), circuit, range(3), [3, 1, 2])
    return outer


@pytest.mark.parametrize(
    "change",
    [
        QuantumCircuit.copy,
        QuantumCircuit.reverse_bits,
        composed,
        appended,
        routed,
        saved,
        in_a_branch,
        qasm2.dumps,
        qasm3.dumps,
        lambda circuit: appended(circuit).decompose(),
        lambda circuit: routed(appended(circuit)),
        lambda circuit: circuit.tensor(QuantumCircuit(1, 1)),
    ],
)
def test_qiskit_keeps_each_claim_on_its_qubits_and_bits(change):
    assert verdicts(change(claimed())) == CLAIMED


def test_a_claim_whose_bits_are_gone_is_undecided():
    # One record for each line that made them.
    assert verdicts(claimed().remove_final_measurements(inplace=False)) == ["undecided"] * 2 + CLAIMED[:4]


def test_a_claim_inside_control_flow_reads_the_outer_bits():
    circuit = QuantumCircuit(2, 2)
    circuit.h(0)
    circuit.x(1)
    circuit.measure([0, 1], [0, 1])
    with circuit.if_test((circuit.clbits[0], 1)):
        assert_that(circuit, "c == 3")
        assert_counts(circuit, {"10": 1})
    assert verdicts(circuit) == verdicts(routed(circuit)) == [PASS, FAIL]


def test_claims_on_a_transpiled_circuit_follow_its_layout():
    circuit = QuantumCircuit(QuantumRegister(2, "data"))
    circuit.x(0)
    circuit = routed(circuit)
    assert_expectation(circuit, SparsePauliOp("IZ"), -1)
    assert_that(circuit, "prob(data == 1) == 1")
    assert verdicts(circuit) == [PASS, PASS]


def test_a_building_block_carries_its_claims():
    angle = Parameter("θ")
    block, expected = QuantumCircuit(2), QuantumCircuit(1)
    block.ry(angle, 1)
    expected.ry(angle, 0)
    assert_that(block, "prob(q[1]) ~= sin(θ / 2)**2")
    assert_eq(block, 1, expected)
    assert_expectation(block, SparsePauliOp("XI"), angle.cos())
    outer = QuantumCircuit(3)
    outer.h(1)
    outer.append(block.to_gate().control(1), [1, 2, 0])
    wanted = [PASS, PASS, FAIL]
    assert verdicts(outer, inputs={angle: 0.3}) == verdicts(outer.assign_parameters([0.3])) == wanted
    assert verdicts(block.assign_parameters({angle: 2 * angle + 1}), inputs={"θ": 0.1}) == wanted
    outer = QuantumCircuit(2)
    outer.append(block.to_gate({angle: angle + 1}), [1, 0])
    assert verdicts(routed(outer).assign_parameters([0.3])) == wanted
    assert verdicts(outer.compose(outer.inverse()), inputs={angle: 0.3}) == wanted
    assert qdebug.strip(block) == QuantumCircuit(2).compose(expected, [1])


def test_a_vector_of_parameters():
    angles = ParameterVector("θ", 2)
    circuit = QuantumCircuit(1)
    circuit.ry(angles[0] + angles[1], 0)
    assert_that(circuit, "expval(Z(q)) ~= cos(θ[0] + θ[1])")
    assert (
        verdicts(circuit, inputs={angles: [0.1, 0.5]})
        == verdicts(circuit.assign_parameters({angles: [1, 2]}))
        == [PASS]
    )


@pytest.mark.parametrize("gate", [QFTGate(3), QFTGate(2).inverse().control(1), UnitaryGate(random_unitary(8, seed=1))])
def test_an_expected_circuit_may_have_any_gates(gate):
    circuit = QuantumCircuit(3)
    circuit.x([0, 1])
    assert_eq(circuit, range(3), 3)
    circuit.append(gate, range(3))
    expected = qdebug.strip(circuit)
    assert_eq(circuit, range(3), expected)
    assert_eq(circuit, [2, 1, 0], expected)
    assert verdicts(circuit) == [PASS, PASS, FAIL]


def test_cirq_keeps_its_own_order_its_keys_and_its_parameters():
    (a, b), angle = cirq.LineQubit.range(2), sympy.Symbol("t")
    circuit = cirq.Circuit(cirq.X(a))
    assert_eq(circuit, [a, b], 2)
    assert_eq(circuit, [a, b], cirq.Circuit(cirq.MatrixGate(cirq.unitary(cirq.X))(a), cirq.I(b)))
    circuit.append(cirq.ry(angle)(b))
    assert_expectation(circuit, cirq.Z(a) + cirq.X(b), sympy.sin(angle) - 1)
    circuit.append([cirq.ry(-angle)(b), cirq.measure(a, b, key="m"), cirq.measure(b, key="k")])
    assert_counts(circuit, {"10 0": 1})
    assert_that(circuit, "m == 2 && m[0] == 1")
    assert_that(circuit, cirq.KeyCondition(cirq.MeasurementKey("k")))
    wanted, bound = [PASS] * 5 + [FAIL], cirq.resolve_parameters(circuit, {"t": 0.4})
    exchanged = cirq.CircuitOperation(bound.freeze(), measurement_key_map={"m": "k", "k": "m"})
    assert verdicts(circuit, inputs={"t": 0.4}) == verdicts(bound) == verdicts(cirq.Circuit(exchanged)) == wanted
    assert verdicts(cirq.read_json(json_text=cirq.to_json(bound))) == wanted


def test_pyquil_and_quil(tmp_path):
    program = Program(X(0), H(5))
    assert_probability(program, [0, 5], "11", at_least=0.5, at_most=0.5)
    assert_expectation(program, sZ(0) + 2 * sX(5), 1)
    bits = program.declare("ro", "BIT", 2)
    program += [MEASURE(0, bits[0]), MEASURE(5, bits[1])]
    assert_counts(program, {"01": 0.5, "11": 0.5})
    assert_that(program, bits[1])
    assert verdicts(program) == [PASS, PASS, PASS, FAIL]
    comments = '# assert-that expval(Z(0)) == -1 && prob(q[5]) == ro[1]\n# assert-counts ro { "10": 0.5, "11": 0.5 }\n'
    (path := tmp_path / "claims.quil").write_text(program.out() + comments)
    assert verdicts(path) == [PASS, PASS, PASS, FAIL, PASS, FAIL]


@pytest.mark.parametrize("target", ["qasm3", "qasm2", "quil", "qiskit", "cirq", "pyquil"])
def test_translation_keeps_the_verdicts(target, tmp_path):
    program = qdebug.load("""OPENQASM 3.0; include "stdgates.inc";
        qubit[3] q; bit[2] c; bit last; const uint[2] wanted = 2; x q[1]; h q[2];
        for int i in [0:1] assert-that prob(q[i]) ~= i && prob(q[0:1] == ~wanted) < 1/2;
        assert-that expval(X(q[2]) - Z(q[1]) / 4) ~= 1 atol=0.1;
        c = measure q[0:1]; last = measure q[2];
        assert-that c == wanted; assert-that c[0] == last;
        assert-counts c, last { "0 10": 0.5, "1 10": 0.5 } assert-counts c { "01": 1 }""")
    text = translate(program, target, Options())
    if target in ("qiskit", "cirq", "pyquil"):
        exec(text, names := {})
        translated = names["program" if target == "pyquil" else "circuit"]
    else:
        (translated := tmp_path / f"out.{target[:4]}").write_text(text)
    assert verdicts(translated) == verdicts(program) == [PASS, PASS, FAIL, PASS, FAIL, PASS, FAIL]


def test_the_unwritten_register_of_measure_all_is_named():
    circuit = QuantumCircuit(2, 2)
    circuit.h(0)
    circuit.measure_all()
    assert_counts(circuit, {"00": 0.5, "01": 0.5})
    assert "these would match without the unwritten c" in qdebug.check(circuit).failures[0].notes


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda c: assert_probability(c, [0, 1], "1"), "no outcome of 2 qubits"),
        (lambda c: assert_probability(c, [0, 1], 4), "no outcome of 2"),
        (lambda c: assert_probability(c, [0, 1], []), "no outcomes"),
        (lambda c: assert_probability(c, 0, 1, at_least=90), "from 0 to 1"),
        (lambda c: assert_expectation(c, SparsePauliOp("Z"), 1), "on 1 qubit"),
        (lambda c: assert_expectation(c, SparsePauliOp("II"), 1), "acts on no qubit"),
        (lambda c: assert_expectation(c, SparsePauliOp("ZZ", 1j), 1), "real number"),
        (lambda c: assert_expectation(c, "ZZ", math.nan), "real number"),
        (lambda c: assert_counts(c, {"00": 510, "11": 490}), "between 0 and 1"),
        (lambda c: assert_counts(c, {}), "expected outcomes"),
        (lambda c: assert_that(c, c.cregs[0] == 1), "already worked this out"),
        (lambda c: assert_that(c, "d == 1"), "no register, variable or parameter `d`"),
        (lambda c: assert_that(c, "c[2] == 1"), r"no `c\[2\]`"),
        (lambda c: assert_that(c, "c == 1; x q"), "not a condition"),
    ],
)
def test_a_wrong_claim_is_refused_at_once(add, message):
    with pytest.raises(qdebug.InputError, match=message):
        add(QuantumCircuit(2, 2))


def test_a_claim_on_a_variable_is_not_trusted_after_a_pass_that_may_move_its_stores():
    circuit = QuantumCircuit(1)
    total = circuit.add_var("total", expr.lift(3))
    circuit.h(0)
    assert_that(circuit, "total == 3")
    circuit.store(total, 1)
    assert (verdicts(circuit), verdicts(routed(circuit))) == ([PASS], ["undecided"])
