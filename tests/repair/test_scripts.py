"""Repair of Python scripts, with the real SDKs."""

import textwrap

import pytest

from qdebug.repair.script.fixing import add_script_lead, find_script_repairs
from qdebug.repair.script.propose.proposer import edits_of
from qdebug.repair.script.reruns import Baseline, checked
from qdebug.repair.text.edits import Draft, edited_texts, save
from qdebug.report.checks.check_text import render_check
from qdebug.report.formats.text import plain
from qdebug.report.repair import fix_json, render_fix
from qdebug.runtime.workers.worker import Worker
from qdebug.sdks.loading.inputs import RunSettings
from qdebug.sdks.scripts.script import Script

SETTINGS = RunSettings()
QISKIT = "import numpy as np\nfrom qiskit import QuantumCircuit\nimport qdebug\n"
CIRQ = "import cirq\nimport numpy as np\nimport qdebug\n"
PYQUIL = "from math import pi\nfrom pyquil import Program\nfrom pyquil.gates import CNOT, H, RX\nimport qdebug\n"
BELL = 'qc = QuantumCircuit(2)\nqc.h(0)\nqc.cx(1, 0)\nqdebug.assert_eq(qc, [0, 1], "|00> + |11>")\n'


@pytest.fixture(scope="module")
def worker():
    """One for all scripts, so that each SDK is imported once."""
    with Worker(environment={}) as shared:
        yield shared


@pytest.fixture
def script_of(tmp_path, worker):
    def make(text):
        path = tmp_path / "script.py"
        path.write_bytes(text.encode())
        script = Script(path, is_rerun=True)
        script.worker = worker
        return script

    return make


def fix(script):
    return find_script_repairs(script, SETTINGS, seconds=300, most_repairs=1)


def offered_texts(script):
    baseline = Baseline(script, script.run(), SETTINGS)
    (file,) = baseline.watched(Draft(baseline.files))
    return {text for edit in edits_of(file) for text in edited_texts(edit.edits).values()}


# Its assertion fails with or without a slip, which is all that proposing edits needs.
LADDER = QISKIT + textwrap.dedent("""
    class Ladder:
        def __init__(self, bits):
            self.bits, self.qc = bits, QuantumCircuit(4, 3)

        def flip(self):
            for k, bit in enumerate(reversed(self.bits)):
                if bit == "1":
                    self.qc.x(k)

        def build(self, part):
            self.qc.h(range(3))
            self.flip()
            self.qc.mcx([0, 1], 3)
            for k in range(1, 3):
                self.qc.cp(np.pi / 2**k, k, 3)
                self.qc.ry(np.radians(30), k)
            self.qc.compose(part, [0, 1], inplace=True)
            self.qc.cz(0, 3)
            self.qc.compose(part.inverse(), [0, 1], inplace=True)
            self.qc.measure(range(3), range(3))
            return self.qc

    part = QuantumCircuit(2)
    part.ch(0, 1)
    qdebug.assert_probability(Ladder("110").build(part), [3], "1", at_least=0.99)
    """)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("reversed(self.bits)", "self.bits"),
        ('bit == "1"', "bit == 1"),
        ("mcx(", "cx("),
        ("range(1, 3)", "range(1, 2)"),
        ("np.pi / 2**k", "np.pi // 2**k"),
        ("np.radians(30)", "30"),
        ("            self.qc.ry", "        self.qc.ry"),
        ("(part, [0, 1], inplace=True)", "(part, [0, 1])"),
        ("part.inverse()", "part"),
        ("        self.qc.compose(part.inverse(), [0, 1], inplace=True)\n", ""),
        ("        self.flip()\n", ""),
        ("        self.qc.h(range(3))\n", "        self.qc.h(range(3))\n        self.qc.x(3)\n"),
        ("cz(0, 3)", "cx(0, 3)"),
    ],
)
def test_the_way_back_from_a_slip_is_among_the_edits(script_of, right, wrong):
    assert LADDER.count(right) == 1
    assert LADDER in offered_texts(script_of(LADDER.replace(right, wrong)))


@pytest.mark.parametrize(
    ("head", "text", "missing"),
    [
        (
            CIRQ,
            """
            qubits = cirq.LineQubit.range(2)
            circuit = cirq.Circuit(cirq.H.on_each(qubits))
            circuit.append(cirq.measure(*qubits, key="m"))
            circuit.append(cirq.reset_each(*qubits))
            qdebug.assert_eq(circuit, qubits, "|00>")
            """,
            "circuit.append(cirq.reset_each(*qubits))\n",
        ),
        (
            PYQUIL,
            """
            from pyquil.gates import MEASURE, X
            class Cooler:
                def build(self):
                    self.p = Program(H(0))
                    ro = self.p.declare("ro", "BIT", 1)
                    self.p += MEASURE(0, ro[0])
                    self.p.if_then(ro[0], Program(X(0)))
                    return self.p
            qdebug.assert_eq(Cooler().build(), [0], "|0>")
            """,
            "        self.p.if_then(ro[0], Program(X(0)))\n",
        ),
    ],
    ids=["cirq", "pyquil"],
)
def test_a_missing_statement_is_offered_as_its_sdk_spells_it(script_of, head, text, missing):
    meant = head + textwrap.dedent(text)
    assert meant in offered_texts(script_of(meant.replace(missing, "")))


def test_no_edit_touches_an_assertion_or_what_only_feeds_it(script_of):
    claim = "expected = [1, 0, 0, 1 * 1]\nqdebug.assert_eq(qc, [0, 1], expected)\n"
    texts = offered_texts(script_of(QISKIT + "qc = QuantumCircuit(2)\nqc.h(0)\n" + claim))
    assert texts
    assert all(line in text for text in texts for line in claim.splitlines())


@pytest.mark.parametrize(
    ("head", "text", "right", "wrong"),
    [
        (
            CIRQ,
            """
            def turn(qubit, angle):
                yield cirq.X(qubit) ** (angle / np.pi)

            q = cirq.LineQubit(0)
            qdebug.assert_eq(cirq.Circuit(turn(q, 0.8)), [q], [np.cos(0.4), -1j * np.sin(0.4)])
            """,
            "(angle / np.pi)",
            "angle",
        ),
        (
            PYQUIL,
            """
            from pyquil.gates import RY, RZ
            p = Program(RY(pi / 3, 0))
            qdebug.assert_eq(p, [0], [3**0.5 / 2, 1 / 2])
            """,
            "RY(",
            "RZ(",
        ),
        (
            QISKIT,
            """
            qc = QuantumCircuit(1)
            qc.ry(np.pi / 5, 0)
            qdebug.assert_eq(qc, [0], [np.cos(np.pi / 10), np.sin(np.pi / 10)])
            """,
            "np.pi / 5",
            "np.pi / 16",
        ),
    ],
    ids=["cirq", "pyquil", "fitted angle"],
)
def test_the_first_offer_is_what_its_author_meant(script_of, head, text, right, wrong):
    meant = head + textwrap.dedent(text)
    assert fix(script_of(meant.replace(right, wrong))).repairs[0].source == meant


def test_applying_keeps_all_other_text_and_reruns_write_nothing(script_of, tmp_path):
    log = tmp_path / "log.txt"
    text = f"{QISKIT}open({str(log)!r}, 'a').write('x')  # é 🙂\n{BELL}".replace("\n", "\r\n").rstrip()
    script = script_of(text)
    result = fix(script)
    assert log.read_text() == "x"
    assert (fix_json(result)["repairs"][0]["line"], "was run again" in plain(render_fix(result))) == (7, True)
    save(result.repairs[0].edits)
    assert script.source.path.read_bytes() == text.replace("cx(1, 0)", "cx(0, 1)").encode()


def test_an_edit_that_changes_the_claim_too_is_no_repair(script_of):
    text = "bits = '1'\nqc = QuantumCircuit(1)\nif bits == '0':\n    qc.z(0)\nqdebug.assert_eq(qc, [0], bits)\n"
    script = script_of(QISKIT + text)
    baseline = Baseline(script, script.run(), SETTINGS)
    (main,) = baseline.files
    assert not baseline.confirms({main: main.text.replace("bits = '1'", "bits = '0'")})
    assert baseline.confirms({main: main.text.replace("if bits", "qc.x(0)\nif bits")})


def test_edits_that_hang_raise_or_end_the_process_are_only_rejected(script_of):
    script = script_of(QISKIT + BELL)
    baseline = Baseline(script, script.run(), SETTINGS)
    (main,) = baseline.files
    heads = ["while True: pass\n", "1 / 0\n", "import os; os._exit(3)\n", ""]
    found = baseline.rehearse([{main: head + main.text.replace("1, 0", "0, 1")} for head in heads], 300)
    assert [each and each.all_pass for each in found] == [None, None, None, True]


def test_a_random_problem_in_a_module_before_a_remote_job(script_of, tmp_path):
    (tmp_path / "parts.py").write_text("def tilt(qc, angle):\n    qc.ry(angle, 0)\n")
    sent = tmp_path / "sent"
    text = f"""
        from qiskit.primitives import BaseSamplerV2
        from parts import tilt

        class Remote(BaseSamplerV2):
            def run(self, pubs):
                np.zeros(1).tofile({str(sent)!r})

        angle = np.random.default_rng().uniform(0.3, 0.7)
        qc = QuantumCircuit(1)
        tilt(qc, angle)
        qdebug.assert_eq(qc, [0], [np.cos(angle), np.sin(angle)])
        Remote().run([qc])
        """
    (repair,) = fix(script_of(QISKIT + textwrap.dedent(text))).repairs
    assert list(repair.texts.values()) == ["def tilt(qc, angle):\n    qc.ry(2 * angle, 0)\n"]
    assert not sent.exists()


def test_a_rerun_removes_no_folder(script_of, tmp_path):
    kept = tmp_path / "kept"
    script = script_of(f"{QISKIT}{BELL}import shutil\nshutil.rmtree({str(kept)!r})\n")
    kept.mkdir()
    baseline = Baseline(script, script.run(), SETTINGS)
    kept.mkdir()
    assert baseline.confirms({baseline.files[0]: baseline.files[0].text.replace("1, 0", "0, 1")})
    assert kept.exists()
    assert "line 9 reaches outside" in baseline.caveats[0]


def test_check_shows_the_lead_and_the_suspects(script_of):
    script = script_of(QISKIT + BELL)
    run = script.run()
    result = checked(run, SETTINGS)
    add_script_lead(result, script, run, SETTINGS)
    assert (result.failures[0].lead.line, result.failures[0].suspects[0].line) == (6, 6)
    assert "the likeliest place" in plain(render_check(result))


def test_no_edit_calls_a_function_that_leads_back_to_it(script_of):
    text = textwrap.dedent("""
        def layer(qc):
            qc.h(0)

        def step(qc):
            layer(qc)

        def run_all(qc):
            step(qc)

        qc = QuantumCircuit(2)
        layer(qc)
        qdebug.assert_ent(qc, [0, 1])
    """)
    offered = offered_texts(script_of(QISKIT + text))
    assert any("run_all(qc)" in each.partition("qc = QuantumCircuit")[2] for each in offered)
    assert not any("run_all(qc)" in each.partition("def step")[0] for each in offered)


@pytest.mark.parametrize(
    ("header", "verify"),
    [
        ("import qdebug", "qdebug.verify"),
        ("import qdebug as qd", "qd.verify"),
        ("from qdebug import verify as prove", "prove"),
        ("from math import *\nfrom qdebug import *", "verify"),
    ],
)
def test_a_specification_is_never_edited_whatever_the_script_calls_qdebug(script_of, header, verify):
    specification = "wanted = QuantumCircuit(2)\nwanted.h(0)\nwanted.cx(0, 1)\n"
    circuit = "qc = QuantumCircuit(2)\nqc.h(0)\nqc.cz(0, 1)\n"
    claim = f"{verify}(qc, wanted)\n"
    offered = offered_texts(script_of(f"from qiskit import QuantumCircuit\n{header}\n{specification}{circuit}{claim}"))
    assert any("qc.cx(0, 1)" in text for text in offered)
    assert all(line in text for text in offered for line in (specification + claim).splitlines())


def test_a_specification_that_a_function_passes_on_is_never_edited(script_of):
    helper = "def prove(circuit, wanted):\n    qdebug.verify(circuit=circuit, specification=wanted)\n"
    specification = 'def flipped(q):\n    return {"q": q ^ 1}\n'
    claim = "prove(qc, flipped)\n"
    offered = offered_texts(script_of(f"{QISKIT}{helper}{specification}qc = QuantumCircuit(2)\nqc.x(1)\n{claim}"))
    assert any("qc.x(0)" in text for text in offered)
    assert all(specification in text and claim in text for text in offered)


def test_an_edit_that_changes_a_part_of_a_specification_is_no_repair(script_of):
    part = "part = QuantumCircuit(2)\npart.cx(0, 1)\nwanted = QuantumCircuit(2)\nwanted.compose(part, inplace=True)\n"
    script = script_of(f"{QISKIT}{part}qc = QuantumCircuit(2)\nqc.cz(0, 1)\nqdebug.verify(qc, wanted)\n")
    baseline = Baseline(script, script.run(), SETTINGS)
    (file,) = baseline.files
    assert baseline.confirms({file: file.text.replace("qc.cz", "qc.cx")})
    assert not baseline.confirms({file: file.text.replace("part.cx", "part.cz")})


@pytest.mark.parametrize(
    ("width", "claim", "edit"),
    [
        (3, 'lambda q: {"q": q ^ 2}', ("q ^ 2", "q ^ 1")),
        (3, 'lambda q: {"q": q ^ 1, "phase": 1.5 * q}', ("1.5", "0.0")),
        (3, 'lambda q: {"q": q + 1}, lambda q: q < 2', ("q < 2", "q < 1")),
        (3, 'lambda q: {"q": q + 1}', ("QuantumCircuit(3)", "QuantumCircuit(1)")),
        (20, 'lambda q: {"q": q ^ 1 ^ (q >> 1 == 12345)}', ("== 12345", "== -1")),
    ],
)
def test_an_edit_that_changes_what_a_function_specifies_is_no_repair(script_of, width, claim, edit):
    script = script_of(f"{QISKIT}qc = QuantumCircuit({width})\nqc.x(0)\ncase = qc, {claim}\nqdebug.verify(*case)\n")
    baseline = Baseline(script, script.run(), SETTINGS)
    (file,) = baseline.files
    edited = {file: file.text.replace(*edit)}
    assert script.run(edits=edited).results[0].ok
    assert not baseline.confirms(edited)


def test_a_circuit_is_mended_to_a_function_that_an_edit_only_rewords(script_of):
    script = script_of(f'{QISKIT}qc = QuantumCircuit(9)\nqc.x(0)\nqdebug.verify(qc, lambda q: {{"q": q ^ 2}})\n')
    baseline = Baseline(script, script.run(), SETTINGS)
    (file,) = baseline.files
    assert baseline.confirms({file: file.text.replace("x(0)", "x(1)").replace("q ^ 2", "2 ^ q")})


def test_the_order_of_a_verified_circuit_s_registers_may_be_mended(script_of):
    registers = 'from qiskit import QuantumRegister\na, b = QuantumRegister(1, "a"), QuantumRegister(1, "b")\n'
    claim = 'qdebug.verify(qc, lambda a, b: {"b": a ^ b})\n'
    script = script_of(f"{QISKIT}{registers}qc = QuantumCircuit(b, a)\nqc.cx(0, 1)\n{claim}")
    baseline = Baseline(script, script.run(), SETTINGS)
    (file,) = baseline.files
    assert baseline.confirms({file: file.text.replace("(b, a)", "(a, b)")})
