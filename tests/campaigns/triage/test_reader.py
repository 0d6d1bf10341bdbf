import inspect
import re

import numpy as np
import pytest

from qdebug.campaigns.triage.outcomes import distribution
from qdebug.campaigns.triage.reader.interpreter import read_circuits
from qdebug.campaigns.triage.reader.stand_ins import Faulty, Unreadable
from tests.support.triage_records import GATES, SHOTS, cirq_program, edited, exact, pyquil_program, qiskit_program

KINDS = (
    "C3SX C3X C4X CCX CCZ CH CPhase CRX CRY CRZ CS CSX CSdg CSwap CU1 CU3 CU CX CY CZ DCX ECR H I Phase RC3X RCCX R RV "
    "RX RXX RY RYY RZ RZX RZZ S SX SXdg Sdg Swap T Tdg U1 U2 U3 U X Y Z iSwap XXPlusYY XXMinusYY"
)


def probabilities(text):
    (circuit,) = read_circuits(text)
    found = distribution(circuit)
    return found.at(np.arange(1 << found.width))


@pytest.mark.parametrize("kind", KINDS.split())
def test_each_gate_means_what_it_does_in_qiskit(kind):
    gate_class = getattr(pytest.importorskip("qiskit.circuit.library"), f"{kind}Gate")
    arguments = inspect.signature(gate_class.__init__).parameters
    count = sum(name in ("theta", "phi", "lam", "gamma", "beta", "v_x", "v_y", "v_z") for name in arguments)
    parameters = (0.7, -1.9, 2.6, 4.1)[:count]
    gate = (kind, parameters, (3, 0, 4, 1, 2)[: gate_class(*parameters).num_qubits])
    # Rotations on both sides turn every phase into odds.
    layer = tuple(("U", (0.9 + k / 3, 0.5 * k, 1.0 - k), (k,)) for k in range(5))
    gates = (*layer, gate, *layer)
    for program in (qiskit_program, cirq_program, pyquil_program):
        assert probabilities(program(gates, 5)) == pytest.approx(exact(gates, 5), abs=1e-9)


def test_the_angle_of_an_old_c3x_is_a_power_of_x():
    start = tuple(("RY", (2.0,), (k,)) for k in range(4))
    for angle, kind in ((np.pi / 4, "C3X"), (np.pi / 8, "C3SX")):
        text = qiskit_program((*start, ("C3X", (angle,), (0, 1, 2, 3))))
        assert probabilities(text) == pytest.approx(exact((*start, (kind, (), (0, 1, 2, 3)))))


SYMBOLIC = edited("CRX", lambda parameters, qubits: (("angle",), qubits))
NULL_EFFECT = """
inner = QuantumCircuit(wires, bits)
inner.append(RYGate(0.3), [wires[0]])
inner.append(iSwapGate(), [wires[0], wires[2]])
qc.append(inner, qargs=wires, cargs=bits)
qc.append(inner.inverse(), qargs=wires, cargs=bits)
qc.add_register(QuantumRegister(3))
"""
QPY = """
def again(circuit):
    import os, uuid
    from qiskit import qpy
    name = f"{uuid.uuid4().hex}.qpy"
    with open(name, "wb") as out:
        qpy.dump(circuit, out)
    with open(name, "rb") as back:
        copy = qpy.load(back)[0]
    os.remove(name)
    return copy
before = qc
qc = again(qc)
assert before == qc
"""
SAME_PROGRAMS = {
    "subcircuit and inverse": qiskit_program(after=NULL_EFFECT),
    "qpy": qiskit_program(after=QPY),
    "qasm 2": qiskit_program(after="qc = QuantumCircuit.from_qasm_str(qc.qasm())"),
    "qasm 3": qiskit_program(after="from qiskit import qasm3\nqc = qasm3.loads(qasm3.dumps(qc))"),
    "qiskit binding": qiskit_program(
        SYMBOLIC, before="angle = Parameter('a')", after="qc = qc.bind_parameters({angle: 2 * 0.65})"
    ),
    "a binding that is thrown away": qiskit_program(after="qc.copy().append(XGate(), [0])"),
    "cirq binding": cirq_program(SYMBOLIC, after="c = cirq.resolve_parameters(c, {'a': 1.3})").replace(
        "c = cirq.Circuit()", "c, angle = cirq.Circuit(), sympy.Symbol('a')"
    ),
    "cirq qasm": cirq_program(after="c = cirq.contrib.qasm_import.circuit_from_qasm(cirq.qasm(c))", key="m_b{}_0"),
    "cirq passes": cirq_program(after="def tidy(x, context=None):\n    return cirq.eject_z(x)\nc = tidy(c)"),
    "pyquil memory": pyquil_program(
        SYMBOLIC,
        before="angle = p.declare('a', 'REAL')",
        after="for k, v in {'a': 1.3}.items():\n    binary.write_memory(region_name=k, value=v)",
    ),
    "pyquil dagger": pyquil_program(before="s = Program(Gates.HGate(1), Gates.SGate(1))\np.inst(s, s.dagger())"),
    "main block": qiskit_program() + "if __name__ == '__main__':\n    anything()\n",
}


@pytest.mark.parametrize("name", SAME_PROGRAMS)
def test_what_should_change_nothing_changes_nothing(name):
    assert probabilities(SAME_PROGRAMS[name]) == pytest.approx(exact(GATES))


def test_a_helper_function_is_followed_and_not_trusted_by_its_name():
    helper = "def qpy_roundtrip(c):\n    c.append(XGate(), [0])\n    return c\nqc = qpy_roundtrip(qc)"
    assert probabilities(qiskit_program(after=helper)) == pytest.approx(exact((*GATES, ("X", (), (0,)))))


def test_gates_keep_their_lines_and_circuits_their_shots():
    text = cirq_program()
    (circuit,) = read_circuits(text)
    assert circuit.shots == SHOTS
    assert all(f"Gates.{step.kind}Gate" in text.splitlines()[step.line - 1] for step in circuit.steps)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import os\nos.system('true')", "calls `os.system`"),
        ("__import__('os').getcwd()", "calls `__import__`"),
        ("exec('1')", "calls `exec`"),
        ("open('notes.txt', 'w')", "opens a file"),
        ("import os\nos.remove('notes.txt')", "removes a file"),
        ("x = qc.__class__", "uses `.__class__`"),
        ("while True:\n    pass", "`while` loop"),
        ("for k in range(1000000000000):\n    pass", "steps to follow"),
        ("r = range(2000)\nfor a in r:\n    for b in r:\n        pass", "steps to follow"),
        ("def f():\n    f()\nf()", "nested too deeply"),
        ("for k in range(99):\n    qc.append(XGate(), [0])\n    qc.append(qc, wires, bits)", "more than 20,000 gates"),
        ("s = 'ab'\nfor k in range(99):\n    s = s + s", "huge string"),
        ("x = 9 ** 9 ** 9", "BinOp"),
        ("x = 99999\nfor k in range(99):\n    x = x * x", "finite number"),
        ("x = 0x" + "f" * 9999 + " * 1.5", "finite number"),
        ("x = " + "(" * 5000 + ")" * 5000, "not Python"),
        ("x = " + "-" * 90000 + "1", "nested too deeply"),
        ("x = " + "+".join(["1"] * 90000), "nested too deeply"),
        ("QuantumRegister(10000000000)", "steps to follow"),
        ("qc.append(RXGate(1e999), [0])", "finite number"),
        ("qc.append(MysteryGate(), [0])", "not a gate that triage knows"),
        ("qc.append(CXGate(ctrl_state=0), [0, 1])", "arguments that triage does not know"),
        ("qc.reset(0)", "uses `.reset`"),
        ("qc.measure(0, 0)\nqc.append(XGate(), [0])", "follows a measurement"),
        ("Aer.get_backend('ibm_oslo')", "not an ideal simulator"),
        ("execute(qc, Aer.get_backend('qasm_simulator'), noise_model=1)", "arguments that triage does not know"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_followed_is_refused(code, reason):
    with pytest.raises(Unreadable, match=reason) as caught:
        read_circuits(qiskit_program(after=code))
    assert not isinstance(caught.value, Faulty)


@pytest.mark.parametrize(
    "code",
    [
        "qc.append(XGate(), [wires[9]])",
        "qc.append(CXGate(), [0])",
        "qc.append(CXGate(), [0, 0])",
        "qc.append(RXGate(Parameter('free')), [0])",
        "qc.append(RXGate(1 / 0), [0])",
        "qc = other",
    ],
)
def test_a_program_that_cannot_work_is_faulty_at_its_line(code):
    text = qiskit_program(after=code)
    with pytest.raises(Faulty) as caught:
        read_circuits(text)
    assert text.splitlines()[caught.value.line - 1] == code


def test_mangled_programs_are_read_or_refused():
    random = np.random.default_rng(3)
    programs = list(SAME_PROGRAMS.values())
    words = sorted({word for text in programs for word in re.findall(r"[\w.]+", text)} | {"None", "[]", "{}", "-1"})
    refused = 0
    for _ in range(600):
        text = programs[random.integers(len(programs))]
        spots = list(re.finditer(r"[\w.]+|\[[^\[\]]*\]", text))
        spot = spots[random.integers(len(spots))]
        try:
            for circuit in read_circuits(text[: spot.start()] + random.choice(words) + text[spot.end() :]):
                assert distribution(circuit).total == pytest.approx(1)
        except Unreadable:
            refused += 1
    assert 0 < refused < 600
