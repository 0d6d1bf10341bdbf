import inspect
import random
from collections import Counter

import numpy as np
import pytest
from pyquil import Program, gates
from pyquil.pyqvm import PyQVM
from pyquil.quilatom import Parameter, QubitPlaceholder, quil_cos, quil_sin
from pyquil.quilbase import DefGate, Gate
from pyquil.simulation import NumpyWavefunctionSimulator
from pyquil.simulation.matrices import QUANTUM_GATES
from pyquil.simulation.tools import lifted_gate_matrix, program_unitary
from scipy.linalg import sqrtm
from scipy.stats import unitary_group

import qdebug
from qdebug.language.source.text import Source
from tests.support.loaded import assert_fits, assert_same_matrix, outcomes_of, quil, unitary_of

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
# PyQuil's matrix for BARENCO is not unitary, and no instruction makes it.
NAMES = sorted(set(QUANTUM_GATES) - {"BARENCO"})


def idle(width):
    return Program(gates.I(k) for k in range(width))


def drawn(rng, name, modifiers, width):
    entry = QUANTUM_GATES[name]
    count = len(inspect.signature(entry).parameters) if callable(entry) else 0
    size = len(entry(*[0.1] * count) if count else entry).bit_length() - 1
    qubits = rng.sample(range(width), size + sum(modifier != "DAGGER" for modifier in modifiers))
    values = ", ".join(repr(rng.uniform(-7, 7)) for _ in range(count << modifiers.count("FORKED")))
    return f"{' '.join([*modifiers, name])}{f'({values})' if values else ''} {' '.join(map(str, qubits))}"


def test_can_multiplies_each_bell_state_by_the_specification_s_phase():
    a, b, c = 0.3, 1.1, -0.7
    states = np.array([[1, 0, 0, 1], [1, 0, 0, -1], [0, 1, 1, 0], [0, 1, -1, 0]]).T
    phases = np.exp(0.5j * np.array([a - b + c, a + b - c, -a - b - c, b + c - a]))
    assert np.allclose(unitary_of(quil(f"CAN({a}, {b}, {c}) 0 1")) @ states, states * phases)


def test_sqiswap_is_the_root_of_iswap():
    assert np.allclose(unitary_of(quil("SQISWAP 0 1")), sqrtm(QUANTUM_GATES["ISWAP"]))


def test_barenco_is_pyquil_s_matrix_where_that_is_unitary_and_else_the_published_one():
    assert np.allclose(unitary_of(quil("BARENCO(0.4, 0.4, 1.1) 1 0")), QUANTUM_GATES["BARENCO"](0.4, 0.4, 1.1))
    published = QUANTUM_GATES["BARENCO"](0.9, 0.4, 1.1)
    published[2, 2] = published[3, 3]
    assert np.allclose(unitary_of(quil("BARENCO(0.9, 0.4, 1.1) 1 0")), published)


@pytest.mark.parametrize(("name", "hint"), [("CX", "; did you mean `CNOT`?"), ("BSWAP", ""), ("MS", "")])
def test_a_hint_offers_only_the_same_gate(name, hint):
    with pytest.raises(qdebug.InputError) as raised:
        qdebug.load(quil(f"{name} 0 1"))
    assert raised.value.diagnostics[0].message == f"there is no gate `{name}`{hint}"


@pytest.mark.parametrize("name", NAMES)
def test_each_gate_under_each_modifier(name):
    rng = random.Random(name)
    for modifiers in ([], ["DAGGER"], ["CONTROLLED"], ["FORKED"], ["FORKED", "DAGGER", "CONTROLLED"], ["FORKED"] * 2):
        program = idle(5) + drawn(rng, name, modifiers, 5)
        assert_same_matrix(unitary_of(program), program_unitary(program, 5), program)


@pytest.mark.parametrize("seed", range(5))
def test_random_programs_as_text(seed):
    rng = random.Random(seed)
    lines = [drawn(rng, rng.choice(NAMES), rng.choice([[], ["DAGGER"], ["CONTROLLED"]]), 4) for _ in range(25)]
    program = idle(4) + "\n".join(lines)
    assert_same_matrix(unitary_of(quil(program.out())), program_unitary(program, 4))


def test_defined_gates():
    matrix, t = unitary_group.rvs(4, random_state=1), Parameter("t")
    turn = DefGate("TURN", np.array([[quil_cos(t), -quil_sin(t)], [quil_sin(t), quil_cos(t)]]), [t])
    program = idle(3) + DefGate("MINE", matrix) + turn + Gate("MINE", [], [2, 0]) + "CONTROLLED TURN(0.4) 1 2"
    expected = program_unitary(Program("CONTROLLED RY(0.8) 1 2"), 3) @ lifted_gate_matrix(matrix, [2, 0], 3)
    assert_same_matrix(unitary_of(program), expected)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("DEFGATE P AS PERMUTATION:\n    0, 2, 3, 1\nP 0 1", "CNOT 0 1\nCNOT 1 0"),
        ("DEFGATE G(%a) p q AS PAULI-SUM:\n    ZZ(%a/2) p q\n    Z(0.2) q\nG(0.6) 1 0", "RZZ(0.6) 1 0\nRZ(0.4) 0"),
        ("DEFGATE H2:\n\t0.7071, 0.7071\n\t0.7071, -0.7071\nH2 0; X 1 # no; H 1", "H 0\nX 1"),
        ("DEFCIRCUIT C(%a-b) p q:\n    RX(%a-b-1) p\n    CNOT p q\nDAGGER C(3) 1 0", "CNOT 1 0\nRX(-2) 1"),
        ("DEFGATE G(%a) p q AS SEQUENCE:\n    RY(%a) q; CNOT q p\nDAGGER G(0.3) 0 1", "CNOT 1 0\nRY(-0.3) 1"),
        ("DECLARE n INTEGER\nMOVE n -8\nASHR n 1\nRX(n) 0\nSHR n 61\nSHL n 1\nRY(n) 1", "RX(-4) 0\nRY(14) 1"),
        ("SQISW 0 1\nSQISW 1 0", "ISWAP 0 1"),
        ("RX(-2^2/2^3^0.5*COS(pi-1)) 0\nRY(i*2i) 1", "RX(-2^2/2^3^0.5*cos(pi - 1)) 0\nRY(-2) 1"),
        ('PISWAP(0.3) 0 1\nFENCE\nDELAY 0 1e-6\nNOP\nPRAGMA X "a;#"\nHALT\nX 0', "XY(0.3) 0 1"),
    ],
)
def test_quil_text(text, same):
    assert_same_matrix(unitary_of(quil(text)), program_unitary(Program(same), 2))


def test_memory_that_is_only_read_is_an_input():
    text = "DECLARE a REAL\nDECLARE b REAL[2]\nDEFCIRCUIT C(%t) q:\n    RY(%t/2) q\nRX(-a*b[1]) 0\nC(a+1) 0"
    expected = program_unitary(Program("RX(-1.5) 0\nRY(0.75) 0"), 1)
    assert_same_matrix(unitary_of(quil(text), a=0.5, b=[0, 3]), expected)


def test_an_unbound_parameter_is_an_input():
    program = Program(gates.RX(2 * Parameter("theta"), 0))
    assert_same_matrix(unitary_of(program, theta=0.2), program_unitary(Program("RX(0.4) 0"), 1))


@pytest.mark.parametrize("innermost", ["X q", "MEASURE q"])
def test_circuits_that_double_forty_times_are_refused_at_once(innermost):
    levels = "".join(f"DEFCIRCUIT C{k + 1} q:\n    C{k} q\n    C{k} q\n" for k in range(40))
    with pytest.raises(qdebug.LimitError, match="max-operations"):
        outcomes_of(quil(f"DEFCIRCUIT C0 q:\n    {innermost}\n{levels}C40 0"))


def test_a_circuit_of_gates_is_a_frame():
    result = qdebug.check(quil("DEFCIRCUIT BELL a b:\n    H a\n    # assert-ent a, b\n\nBELL 3 7\n"))
    assert [(hit.line, hit.stack, hit.message) for hit in result.failures] == [
        (3, [5], "q_3 is not entangled with q_7")
    ]


def test_a_circuit_with_jumps_has_its_own_labels():
    text = (
        "DECLARE ro BIT[2]\nDEFCIRCUIT CLEAR q r:\n    MEASURE q r\n    JUMP-UNLESS @end r\n    X q\n    LABEL @end\n"
    )
    text += "H 0\nX 1\nCLEAR 0 ro[0]\nCLEAR 1 ro[1]\nMEASURE 0 ro[0]\nLABEL @end"
    assert outcomes_of(quil(text)) == {"10": 1}


def shots_on_pyqvm(program, width, count):
    machine, counts = PyQVM(width, quantum_simulator_type=NumpyWavefunctionSimulator, seed=1), Counter()
    for _ in range(count):
        machine.wf_simulator.reset()
        machine.execute_once(program)
        counts["".join(str(int(bit)) for bit in reversed(machine.ram["ro"]))] += 1
    return counts


def test_pyquils_own_control_flow_and_placeholders():
    program, first, second = Program(), QubitPlaceholder(), QubitPlaceholder()
    ro = program.declare("ro", "BIT", 3)
    program += [gates.RY(1.2, first), gates.MEASURE(first, ro[0]), gates.MEASURE(first, ro[1])]
    program.if_then(ro[0], Program(gates.X(second)), Program(gates.H(second)))
    program.while_do(ro[1], Program(gates.RY(2.8, first), gates.MEASURE(first, ro[1])))
    program += gates.MEASURE(second, ro[2])
    found = outcomes_of(program)
    assert "resume_at" not in qdebug.load(program).listing.text
    program.resolve_placeholders()
    assert_fits(found, shots_on_pyqvm(program, 2, 60))


def trace_of(lines):
    """The bits that a program of NOT and jumps ends with; None if it runs for long."""
    bits, at = [0] * 4, 0
    for _ in range(60):
        if at == len(lines):
            return "".join(map(str, reversed(bits)))
        word, *operands = lines[at].split()
        bit = int(operands[-1][-2]) if word in ("NOT", "JUMP-WHEN", "JUMP-UNLESS") else None
        if word == "NOT":
            bits[bit] ^= 1
        jumps = word == "JUMP" or (word.startswith("JUMP-") and bits[bit] == (word == "JUMP-WHEN"))
        at = lines.index(f"LABEL {operands[0]}") if jumps else at + 1
    return None


def test_random_jumps_nested_or_not():
    rng, kinds = random.Random(0), Counter()
    for _ in range(500):
        lines = [f"NOT ro[{rng.randrange(4)}]" for _ in range(7)] + [f"LABEL @l{k}" for k in range(3)]
        for _ in range(rng.randint(1, 4)):
            word = rng.choice(["JUMP", "JUMP-WHEN", "JUMP-UNLESS"])
            lines.append(f"{word} @l{rng.randrange(3)}" + f" ro[{rng.randrange(4)}]" * (word != "JUMP"))
        rng.shuffle(lines)
        if expected := trace_of(lines):
            program = quil("\n".join(["DECLARE ro BIT[4]", "MEASURE 0", *lines]))
            assert outcomes_of(program) == {expected: 1}, lines
            kinds["resume_at" in program.listing.text] += 1
    assert min(kinds[True], kinds[False]) > 40


def test_classical_instructions():
    text = """DECLARE ro BIT[6]; DECLARE n INTEGER[3]; DECLARE k INTEGER; DECLARE r REAL; DECLARE o OCTET
X 0; MEASURE 0 k; MOVE n[0] -7; DIV n[0] 2; STORE n k 5; MUL n[1] n[0]; EXCHANGE n[1] n[2]; LOAD k n k
EQ ro[0] n[2] -15; EQ ro[1] k 0
MOVE o 200; ADD o 100; XOR o 1; NOT o; EQ ro[2] o 210
CONVERT r n[0]; NEG r; DIV r 2; GT ro[3] r 1.4; IOR ro[4] ro[3]; EXCHANGE ro[4] ro[5]; AND ro[4] 1
MUL r 2.0943951023931953; RESET; RX(r) 0; MEASURE 0 ro[4]"""
    assert outcomes_of(quil(text)) == {"111111": 1}


def test_assertions_in_comments_and_pragmas():
    text = "# assertions follow\nH 0 # assert-sup 0\nCNOT 0 1\n# assert-ent 0, 1\n# assert-eq 0.7, 0 1 {|00>}\n"
    text += 'PRAGMA ASSERT-EQ 0 1 "|00> + |11>"\nX 0\n# assert-ineq 0, 1 { |01> + |10> }\n'
    hits = qdebug.check(quil(text)).assertions
    assert [(hit.line, hit.verdict) for hit in hits] == [
        (2, "pass"),
        (4, "pass"),
        (5, "pass"),
        (6, "pass"),
        (8, "fail"),
    ]


def test_includes(tmp_path):
    (tmp_path / "lib.quil").write_text("DEFCIRCUIT FLIP q:\n    X q\n")
    (tmp_path / "main.quil").write_text('INCLUDE "lib.quil"\nFLIP 0\n')
    (tmp_path / "loop.quil").write_text('INCLUDE "loop.quil"\n')
    assert outcomes_of(tmp_path / "main.quil") == {"1": 1}
    with pytest.raises(qdebug.InputError, match="includes itself"):
        qdebug.load(tmp_path / "loop.quil")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('PULSE 0 "rf" flat(duration: 1e-6, iq: 1)', "`PULSE` is a pulse instruction"),
        ('PRAGMA ADD-KRAUS X 0 "(0 1 1)"', "has 4 entries, not 3"),
        ("DECLARE b BIT SHARING ro", "`SHARING`"),
        ("CNTO 0 1", "did you mean `CNOT`"),
        ("CNOT 0", "takes 2 qubits, not 1"),
        ("CNOT 1 1", "used twice"),
        ("RX(1/0) 0", "has no value"),
        ("RX(1 +) 0", "ends too soon"),
        ("RX(1 0", "not closed"),
        ("RX(2i) 0", "not a finite real number"),
        ("MEASURE 0 ro[1]", "has no element 1"),
        ("JUMP @nowhere", "no label `@nowhere`"),
        ("DEFGATE G:\n    1, 1\n    1, 1\nG 0", "not unitary"),
        ("DEFCIRCUIT C q:\n    C q\nC 0", "uses itself"),
        ("# assert-entt 0, 1", "write `# assert-ent 0, 1`"),
        ("# assert-eq 0 { 1, 0, 0 }", "amplitudes"),
        ("# assert-eq 0 {", "on one line"),
    ],
)
def test_errors_stand_at_their_line(line, message):
    with pytest.raises(qdebug.InputError, match=f"test.quil:3:.*{message}"):
        quil(f"DECLARE ro BIT\nH 0\n{line}\n")


def test_damaged_text_is_an_error_never_a_crash():
    text = "DECLARE ro BIT[2]\nDECLARE t REAL\nDEFGATE G(%a):\n    cis(%a), 0\n    0, 1\n"
    text += "DEFCIRCUIT C(%b) q:\n    G(%b) q\n"
    text += 'LABEL @a\nFORKED RX(t, 2) 0 1\nC(1) 0\nMEASURE 0 ro[1]\nJUMP-WHEN @a ro[1]\nPRAGMA ASSERT-EQ 0 "1, 0"\n'
    rng, refused = random.Random(0), 0
    for _ in range(600):
        at = rng.randrange(len(text))
        damaged = text[:at] + rng.choice(["", *' \n()%@"[:,9-é²']) + text[at + rng.randrange(5) :]
        try:
            qdebug.load(Source("test.quil", damaged))
        except qdebug.InputError as error:
            assert error.diagnostics[0].span.source.name == "test.quil", damaged
            refused += 1
    assert refused > 300
