"""Measurements, classical control and names survive translation, judged by running it in its own SDK."""

import ast
from collections import Counter

import numpy as np
import pytest

import qdebug
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Source
from qdebug.runtime.options import Options
from qdebug.runtime.outputs import exact_probabilities
from qdebug.sdks.translation import WRITERS, translate
from tests.support.random_gates import program_matrix, qasm3

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
SHOTS = 120
ALL = set(WRITERS)
RICH = {"qasm3", "qiskit", "quil", "pyquil"}
START = "bit[3] c; h q[0]; h q[1]; c[0] = measure q[0]; c[1] = measure q[1];"
END = "c[2] = measure q[2];"

# name: (statements on q[0:2] and c, the targets that can express them)
PROGRAMS = {
    "register": ([START, "if (c == 2) x q[2];", END], ALL),
    "bit and else": ([START, "if (c[0]) { x q[2]; } else { reset q[1]; h q[2]; }", END], ALL),
    "not equal": ([START, "if (c != 1) x q[2];", END], ALL),
    "formula": ([START, "if ((c[0] ^ c[1]) == 1 || uint[3](c) > 6) x q[2];", END], ALL),
    "nested": ([START, "if (c[0]) { if (!c[1]) x q[2]; else h q[2]; } else { x q[2]; }", END], ALL),
    "switch": ([START, "switch (int(c)) { case 1, 2 { x q[2]; } case 0 { h q[2]; } default { } }", END], ALL),
    "unrolled": (["bit[3] c;", "for int i in [0:2] { if (i != 1) x q[i]; }", "c = measure q;"], ALL),
    "constants": (['bit[3] k = "110"; bit[3] c;', "for int i in [0:2] { if (k[i]) x q[i]; }", "c = measure q;"], ALL),
    "subroutine": (
        [
            "def look(qubit a) -> bit { h a; return measure a; }",
            "def copy(qubit a, qubit b) -> bit { bit r; cx a, b; r = measure b; return r; }",
            "bit[3] c; c[0] = look(q[0]); c[1] = copy(q[0], q[1]); if (c[1]) x q[2];",
            END,
        ],
        ALL,
    ),
    "measured under a condition": ([START, "x q[2];", "if (c == 1) c[2] = measure q[2];"], ALL - {"cirq"}),
    "until": (["bit[3] c;", "while (!c[0]) { h q[0]; x q[2]; c[0] = measure q[0]; }", END], RICH | {"cirq"}),
    "break": (["bit[3] c;", "while (true) { h q[0]; c[0] = measure q[0]; if (c[0]) break; x q[2]; }", END], RICH),
    "one turn tells the next": (
        [
            "bit[3] c; x q[0]; c[0] = measure q[0]; if (c == 1) x q[2]; h q[1]; c[1] = measure q[1];",
            "while (c[1]) { if (c == 1) x q[2]; h q[1]; c[1] = measure q[1]; }",
            END,
        ],
        RICH,
    ),
    "assignment": ([START, "c[2] = c[0] & c[1];", "c[0] = 1;"], RICH),
}


def built(source):
    names = {}
    exec(source, names)
    return names.get("circuit", names.get("program"))


def counts_in_sdk(source, target):
    """Of the register `c`."""
    if target == "cirq":
        import cirq

        simulator, circuit = cirq.Simulator(seed=1), built(source)
        runs = [simulator.simulate(circuit).measurements for _ in range(SHOTS)]
        shots = [run["c"] if "c" in run else [run.get(f"c_{k}", [0])[0] for k in (2, 1, 0)] for run in runs]
    elif target in ("quil", "pyquil"):
        from pyquil import Program

        program = Program(source) if target == "quil" else built(source)
        shots = [run_quil(program, np.random.RandomState(seed))[::-1] for seed in range(SHOTS)]
    else:
        from qiskit import qasm2
        from qiskit_aer import AerSimulator

        circuit = qasm2.loads(source) if target == "qasm2" else built(source)
        return AerSimulator().run(circuit, shots=SHOTS, seed_simulator=1).result().get_counts()
    return Counter("".join(str(int(bit)) for bit in shot) for shot in shots)


def run_quil(program, random):
    """PyQuil's in-process machine cannot reset one qubit, so its simulator is driven from here."""
    from pyquil import gates, quilbase
    from pyquil.simulation import NumpyWavefunctionSimulator

    steps, simulator, bits, at = program.instructions, NumpyWavefunctionSimulator(3, random), [0, 0, 0], 0
    labels = {str(step.label): k for k, step in enumerate(steps) if isinstance(step, quilbase.JumpTarget)}
    while at < len(steps):
        step, at = steps[at], at + 1
        if isinstance(step, quilbase.Gate):
            simulator.do_gate(step)
        elif isinstance(step, quilbase.Measurement):
            bits[step.classical_reg.offset] = simulator.do_measurement(step.qubit.index)
        elif isinstance(step, quilbase.ResetQubit) and simulator.do_measurement(step.qubit.index):
            simulator.do_gate(gates.X(step.qubit.index))
        elif isinstance(step, quilbase.ClassicalMove):
            bits[step.left.offset] = int(step.right)
        elif isinstance(step, (quilbase.JumpWhen, quilbase.JumpUnless)):
            taken = bits[step.condition.offset] == isinstance(step, quilbase.JumpWhen)
            at = labels[str(step.target)] if taken else at
        elif isinstance(step, quilbase.Jump):
            at = labels[str(step.target)]
    return bits


def odds(program):
    return {key[:3]: value for key, value in exact_probabilities(program, Options()).probabilities.items()}


@pytest.mark.parametrize("target", WRITERS)
@pytest.mark.parametrize("name", PROGRAMS)
def test_classical_control(name, target):
    lines, targets = PROGRAMS[name]
    program = qdebug.load(qasm3(3, lines))
    if target not in targets:
        with pytest.raises(InputError, match="cannot express") as error:
            translate(program, target)
        assert error.value.diagnostics[0].line in (4, 5)
        return
    source, expected = translate(program, target), odds(program)
    if target in ("qasm2", "qasm3", "quil"):
        assert odds(qdebug.load(Source(f"a.{target}", source))) == pytest.approx(expected, abs=1e-6), source
    if (name, target) == ("assignment", "qiskit"):
        # Aer 0.18 loses the stores of this if and else, also where the circuit is written by hand.
        assert odds(qdebug.load(built(source))) == pytest.approx(expected)
        return
    if target == "qasm3":
        pytest.importorskip("openqasm3").parse(source)
        return
    counts = counts_in_sdk(source, target)
    assert {key: count / SHOTS for key, count in counts.items()} == pytest.approx(expected, abs=0.15), source


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("rx(uint[3](c)) q[2];", "computed from a measurement"),
        ("if (c[0]) n += 1;", "a change to `n`"),
        ("if (c[0]) end;", "`end`"),
        ("for int i in [0:2] { if (c[0]) break; x q[2]; }", "`break`"),
        ("if (bool(measure q[2])) x q[0];", "a measurement inside an expression"),
    ],
)
def test_what_cannot_be_translated_is_named_at_its_line(statement, named):
    with pytest.raises(InputError, match=named) as error:
        translate(qdebug.load(qasm3(3, [START, "int n;", statement])), "qasm3")
    assert error.value.diagnostics[0].line == 5


def test_a_wide_condition_and_a_wide_program_need_no_simulation():
    text = "qreg q[300]; creg c[300]; h q; measure q -> c; if (c == 12345678901234567890) x q[0];"
    assert "if (c == 12345678901234567890) x q[0];" in translate(qdebug.load(text), "qasm2")


AWKWARD = """
gate class(π2, np) self, program { rx(π2 - np) self; cx self, program; }
gate H cirq { t cirq; }
qreg circuit[1]; qreg x[1]; qreg Θ[1]; qreg _a[1]; creg import[1]; creg RX[1];
class(1, 0.25) circuit, x; H Θ; h _a; swap x, _a;
assert-sup x /* ' " \\ */;
"""


@pytest.mark.parametrize("target", WRITERS)
def test_users_names_never_become_code(target):
    program = qdebug.load(AWKWARD)
    source = translate(program, target)
    if target in ("qiskit", "cirq", "pyquil"):
        ast.parse(source)
        source = built(source)
    elif target == "qasm2":
        pytest.importorskip("qiskit.qasm2").loads(source)
    back = qdebug.load(Source(f"a.{target}", source) if isinstance(source, str) else source)
    assert np.allclose(program_matrix(back), program_matrix(program))


def test_register_names_are_kept():
    circuit = built(translate(qdebug.load("qreg data[2]; qreg anc[1]; creg out[2]; measure data -> out;"), "qiskit"))
    assert [(each.name, each.size) for each in circuit.qregs + circuit.cregs] == [("data", 2), ("anc", 1), ("out", 2)]


@pytest.mark.parametrize("target", sorted(ALL - {"qasm2"}))
def test_an_unbound_input_stays_a_parameter(target):
    lines = [
        "input float w;",
        "gate g(a) b { p(a / 2) b; gphase(a); }",
        "rx(2 * w + 1) q[0];",
        "ctrl @ g(-w) q[0], q[1];",
    ]
    program, options = qdebug.load(qasm3(2, lines)), Options(inputs={"w": 0.7})
    source = translate(program, target)
    back = qdebug.load(Source(f"a.{target}", source) if target in ("qasm3", "quil") else built(source))
    assert np.allclose(program_matrix(back, options), program_matrix(program, options))
    with pytest.raises(InputError, match="--input w=VALUE"):
        translate(program, "qasm2")


def test_all_of_qiskits_standard_gates():
    from qiskit import QuantumCircuit
    from qiskit.circuit import Gate
    from qiskit.circuit.library import C3XGate, C4XGate, RVGate, get_standard_gate_name_mapping
    from qiskit.quantum_info import Operator

    random, circuit = np.random.default_rng(0), QuantumCircuit(5)
    known = [each for each in get_standard_gate_name_mapping().values() if isinstance(each, Gate)]
    gates = [type(g)(*random.uniform(-7, 7, len(g.params))) if g.params else g for g in known]
    for gate in (*gates, RVGate(0.1, -2, 3), C3XGate(), C4XGate()):
        circuit.append(gate, random.permutation(5)[: gate.num_qubits].tolist())
    for target in WRITERS:
        source = translate(qdebug.load(circuit), target)
        back = qdebug.load(built(source) if target in ("qiskit", "cirq", "pyquil") else Source(f"a.{target}", source))
        assert np.abs(program_matrix(back) - Operator(circuit).data).max() < 1e-9, target


@pytest.mark.parametrize("change", ["theta = 0.5;", "theta += 1;"])
def test_an_input_that_is_changed_does_not_stay_a_parameter(change):
    program = qdebug.load(f"input float theta; qubit q; {change} rx(theta) q;")
    with pytest.raises(InputError, match="a change to the input `theta`"):
        translate(program, "qasm3")
    assert "rx(0.5)" in translate(program, "qasm3", Options(inputs={"theta": -0.5}))
