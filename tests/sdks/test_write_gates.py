"""Every translation, read by its own SDK, has exactly the source's matrix."""

import random
import warnings

import numpy as np
import pytest

import qdebug
from qdebug.language.gates.gate import Gate, Unitary
from qdebug.language.gates.kernel import operator
from qdebug.language.gates.table import STANDARD_GATES, VENDOR_GATES
from qdebug.sdks.translation import WRITERS, gates_source, translate
from tests.support.random_gates import program_matrix, qasm3, random_call, random_calls

TARGETS = list(WRITERS)


def built(source, name="circuit"):
    names = {}
    exec(source, names)
    return names[name]


def qiskit_circuit(source, target):
    from qiskit import qasm2, qasm3

    return {"qasm2": qasm2.loads, "qasm3": qasm3.loads, "qiskit": built}[target](source)


def quil_gates(program):
    """DEFCIRCUITs written out by substituting text, which PyQuil leaves to the compiler."""
    import re

    from pyquil import Program
    from pyquil.quilbase import DefCircuit, Gate

    circuits = {each.name: each for each in program.instructions if isinstance(each, DefCircuit)}

    def expand(gate):
        if gate.name not in circuits:
            return [gate]
        circuit = circuits[gate.name]
        values = {str(p): f"({complex(v).real!r})" for p, v in zip(circuit.parameters, gate.params, strict=True)}
        values |= {str(a): str(q) for a, q in zip(circuit.qubit_variables, gate.qubits, strict=True)}
        text = re.sub(r"%?\b\w+", lambda word: values.get(word[0], word[0]), "\n".join(map(str, circuit.instructions)))
        return [part for inner in Program(text).instructions for part in expand(inner)]

    return [part for each in program.instructions if isinstance(each, Gate) for part in expand(each)]


def quil_matrix(program, width, control):
    from unittest.mock import patch

    from pyquil import Program
    from pyquil.simulation.tools import QUANTUM_GATES, program_unitary

    gates = [gate.controlled(width) if control else gate for gate in quil_gates(program)]
    # PyQuil's simulator knows a DEFGATE only if it is in its table.
    with patch.dict(QUANTUM_GATES, {each.name: each.matrix.astype(complex) for each in program.defined_gates}):
        return program_unitary(Program(gates), width + control)


def sdk_matrix(source, target, width, control=False):
    """Little-endian; the added control is the last qubit."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if target == "cirq":
            import cirq

            circuit, qubits = built(source), cirq.LineQubit.range(width + control)
            assert len(circuit.all_qubits()) == width
            if control:
                circuit = cirq.Circuit(operation.controlled_by(qubits[-1]) for operation in circuit.all_operations())
            return circuit.unitary(qubit_order=qubits[::-1])
        if target in ("quil", "pyquil"):
            from pyquil import Program

            return quil_matrix(Program(source) if target == "quil" else built(source, "program"), width, control)
        from qiskit.quantum_info import Operator

        circuit = qiskit_circuit(source, target)
        if not control:
            return Operator(circuit).data
        whole = circuit.copy_empty_like().__class__(width + 1)
        whole.append(circuit.to_gate().control(1, annotated=True), [width, *range(width)])
        return Operator(whole).data


def assert_exact(text, target, width, control=False):
    program = qdebug.load(text)
    expected, source = program_matrix(program), translate(program, target)
    if control:
        expected = np.block([[np.eye(1 << width), 0 * expected], [0 * expected, expected]])
    assert np.abs(sdk_matrix(source, target, width, control) - expected).max() < 1e-9, f"{text}\n{source}"
    if target.startswith("qasm") and not control:
        assert np.abs(program_matrix(qdebug.load(source)) - expected).max() < 1e-9, source


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("modifiers", ["", "ctrl @ ", "negctrl @ inv @ ", "pow(0.3) @ "])
def test_every_gate(target, modifiers):
    rng = random.Random(target + modifiers)
    names = [name for name, spec in STANDARD_GATES.items() if not modifiers or name in (spec.base, "cu", "u3")]
    calls = [random_call(rng, 5, name, modifiers) for name in names]
    assert_exact(qasm3(5, calls), target, 5)


@pytest.mark.parametrize("target", TARGETS)
def test_under_an_added_control(target):
    rng = random.Random(target)
    calls = [random_call(rng, 4, name) for name in STANDARD_GATES]
    assert_exact(qasm3(4, filter(None, calls)), target, 4, control=True)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("vendor", "header"), [("Braket", "OPENQASM 3.0;"), ("Quantinuum", 'include "hqslib1.inc";')])
def test_vendors_gates(target, vendor, header):
    rng = random.Random(target + vendor)
    new = [name for name, spec in VENDOR_GATES[vendor].items() if spec.base not in STANDARD_GATES]
    calls = [random_call(rng, 4, name) for name in VENDOR_GATES[vendor]]
    calls += [random_call(rng, 4, name, rng.choice(["ctrl @ inv @ ", "pow(3) @ ", "pow(0.3) @ "])) for name in new]
    assert_exact(f"{header} qreg q[4]; {' '.join(calls)}", target, 4)


@pytest.mark.parametrize("target", TARGETS)
def test_random_modifiers(target):
    assert_exact(qasm3(4, random_calls(target, 4, 40, modified=1)), target, 4)


@pytest.mark.parametrize("target", TARGETS)
def test_roots_of_rotations_beyond_a_turn(target):
    angles = ("7", "-7", "pi", "-pi", "2 * pi", "-2 * pi", "13")
    calls = [f"pow(0.5) @ {name}({angle}) q[0]; ch q[0], q[1];" for name in ("p", "rz", "rx") for angle in angles]
    calls += ["gate root(t) a { pow(0.5) @ p(t) a; }", "root(7) q[1];", "pow(0.5) @ pow(3) @ s q[0];"]
    assert_exact(qasm3(2, calls), target, 2)


@pytest.mark.parametrize("target", ["qasm3", "qiskit", "cirq", "quil"])
def test_the_root_of_an_unbound_rotation_is_refused(target):
    with pytest.raises(qdebug.InputError, match="power of a gate with unbound parameters"):
        translate(qdebug.load("input float t; qubit q; pow(0.5) @ p(t) q;"), target)


CUSTOM = """
const float k = 0.25;
gate inner(θ) a { rx(θ / 2 + k) a; gphase(-θ); U(θ, 1, 2) a; }
gate rzz(t) a, b { cx a, b; p(t) b; cx a, b; }
gate outer(t, lambda) h, b {
  ctrl @ inner(t - (lambda - 1)) h, b; inv @ rzz(2 * -t) b, h; ecr h, b; pow(2) @ inner(t) h;
}
gate curved(t) a { ry(sin(t)) a; }
gate looped a { for int i in [1:3] { t a; h a; } }
gate nothing a { }
outer(0.3, 0.9) q[0], q[2];
negctrl @ inv @ outer(1.3, -2) q[1], q[2], q[0];
inner(5) q;
curved(0.4) q[1];
ctrl @ looped q[0], q[1];
nothing q[0];
pow(0.5) @ rzz(1) q[0], q[1];
"""


@pytest.mark.parametrize("target", TARGETS)
def test_custom_gates_keep_their_names_and_parameters(target):
    text = qasm3(3, [CUSTOM])
    assert_exact(text, target, 3)
    assert "outer(0.3, 0.9" in translate(qdebug.load(text), target)


@pytest.mark.parametrize("target", TARGETS)
def test_matrix_gates(target):
    from scipy.stats import unitary_group

    one, two, three = (Unitary(unitary_group.rvs(size, random_state=size), "my gate") for size in (2, 4, 8))
    shuffle = Unitary(np.diag([1, -1, 1j, 1])[[2, 0, 3, 1]])
    gates = [Gate(one, (1,)), Gate(two, (2, 0), (1,), (1,)), Gate(three, (1, 2, 0)), Gate(shuffle, (0, 1), (2,))]
    gates.append(Gate(Unitary(np.array([[1j]])), (), (0, 2), (2,)))
    assert np.abs(sdk_matrix(gates_source(gates, 3, target), target, 3) - operator(gates, range(3))).max() < 1e-9


def test_many_controls_stay_polynomial_in_openqasm_2():
    assert_exact(qasm3(7, ["ctrl(6) @ ry(0.4) q[0], q[1], q[2], q[3], q[4], q[5], q[6];"]), "qasm2", 7)
    wide = translate(qdebug.load(qasm3(21, [f"mcx {', '.join(f'q[{k}]' for k in range(21))};"])), "qasm2")
    assert wide.count("\n") < 10_000


def test_plain_gates_are_the_sdks_own():
    from qdebug.language.gates.table import standard_gate

    gates = [standard_gate("h", 0), standard_gate("cx", 0, 1)]
    assert dict(built(gates_source(gates, 2, "qiskit")).count_ops()) == {"h": 1, "cx": 1}
    assert len(built(gates_source(gates, 2, "cirq"))) == 2
    assert built(gates_source(gates, 2, "pyquil"), "program").out() == "H 0\nCNOT 0 1\n"


@pytest.mark.parametrize("target", ["qasm2", "qasm3", "qiskit"])
@pytest.mark.parametrize("name", ["mcz", "diagonal", "unitary", "permutation", "pauli_product_rotation", "qft"])
def test_qiskit_does_not_mistake_a_custom_gate_for_one_of_its_own(name, target):
    from qiskit import transpile
    from qiskit.quantum_info import Operator
    from qiskit_aer import AerSimulator

    text = f"gate {name} a, b {{ ry(0.3) a; cx a, b; t b; }} qubit[2] q; {name} q[0], q[1];"
    circuit, simulator = qiskit_circuit(translate(qdebug.load(text), target), target), AerSimulator(method="unitary")
    compiled = transpile(circuit, simulator)
    compiled.save_unitary()
    assert simulator.run(compiled).result().get_unitary().equiv(Operator(circuit))
