"""`.stim` files, against Stim's own sampler and its analysis of detectors."""

import random
import sys

import pytest

import qdebug
from qdebug.language.program.program import all_statements
from qdebug.language.program.statements import Directive
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.text import Source
from qdebug.sdks.loading.loader import expand, load
from qdebug.session.session import Session
from tests.support.programs import probabilities

stim = pytest.importorskip("stim")
UNITARIES = sorted(name for name, gate in stim.gate_data().items() if gate.is_unitary and "SPP" not in name)
COLLAPSES = ["M", "MX", "MY", "MR", "MRX", "MRY", "R", "RX", "RY"]


def loaded(text):
    return load(Source("circuit.stim", text))


def random_line(chance):
    a, b, c = chance.sample(range(3), 3)
    x, y, z = chance.choices("XYZ", k=3)
    gate, collapse, bang = chance.choice(UNITARIES), chance.choice(COLLAPSES), chance.choice(["", "!"])
    gates = f"{gate} {a} {b} {c} {a}"
    return chance.choice(
        [
            gates,
            gates,
            f"{collapse} {bang if collapse[0] == 'M' else ''}{a} {chance.choice([a, b])}",
            f"MPP {bang}{x}{a}*{y}{b} {z}{c}*{x}{a}*{x}{a}",
            f"M{x}{x}(0.1) {a} {bang}{b}",
            f"{chance.choice(['SPP', 'SPP_DAG'])} {bang}{x}{a}*{y}{b}",
            f"C{x} rec[-1] {a} {b} {c}",
            f"{chance.choice('XY')}CZ {a} rec[-2]",
            f"CZ {a} rec[-1] sweep[1] {b}",
            f"HERALDED_ERASE(0.1) {a}\nMPAD 1\nDEPOLARIZE2(0.1) {a} {b}\nTICK",
        ]
    )


def random_circuit(seed):
    """Most of its detectors are parities that Stim's samples show to be fixed."""
    chance = random.Random(seed)
    lines = ["M 0 1", *(random_line(chance) for _ in range(4)), "REPEAT 2 {", random_line(chance), "REPEAT 2 {"]
    lines += [random_line(chance), "DETECTOR rec[-1] rec[-2]", "OBSERVABLE_INCLUDE(0) rec[-1]", "}", "}", "M 0 1 2"]
    shots = stim.Circuit("\n".join(lines)).without_noise().compile_sampler(seed=seed).sample(64)
    for trial in range(60):
        backs = chance.sample(range(1, shots.shape[1] + 1), chance.randint(1, 4))
        if trial < 3 or len(set(shots[:, [-back for back in backs]].sum(axis=1) % 2)) == 1:
            lines.append("DETECTOR " + " ".join(f"rec[-{back}]" for back in backs))
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(25))
def test_a_detector_fails_just_if_it_varies_in_stims_samples(seed):
    text = random_circuit(seed)
    sampler = stim.Circuit(text).without_noise().compile_detector_sampler(seed=seed)
    detectors, observables = sampler.sample(128, separate_observables=True)
    hits = qdebug.check(loaded(text)).assertions
    found = {kind: [hit.verdict for hit in hits if hit.span.text[0] == kind] for kind in "DO"}
    assert found["D"] == ["fail" if varies else "pass" for varies in detectors.any(axis=0)]
    assert found["O"] == ["fail" if observables.any() else "pass"]
    assert {round(hit.failure_probability, 9) for hit in hits} <= {0, 0.5}


@pytest.mark.parametrize("gate", UNITARIES)
def test_each_gate_is_undone_by_stims_inverse_of_it(gate):
    inverse = stim.Tableau.from_named_gate(gate).inverse().to_circuit()
    targets = "0 1" if stim.gate_data(gate).is_two_qubit_gate else "0"
    text = f"H 0 1\nCX 0 2 1 3\n{gate} {targets}\n{inverse}\nCX 0 2 1 3\nH 0 1\nM 0 1 2 3"
    assert probabilities(loaded(text)) == pytest.approx({"0000": 1})


@pytest.mark.parametrize(
    "task", ["surface_code:rotated_memory_x", "surface_code:unrotated_memory_z", "color_code:memory_xyz"]
)
def test_stims_own_codes_pass_with_their_noise_skipped(task):
    circuit = stim.Circuit.generated(task, distance=3, rounds=4, after_clifford_depolarization=0.1)
    result = qdebug.check(circuit)
    assert result.ok
    assert len(result.assertions) == circuit.num_detectors + circuit.num_observables


def test_a_failure_stands_at_its_line_and_traces_the_parity_back():
    (hit,) = qdebug.check(loaded("R 0 1  # start\n\nH 0\nCX 0 1\nM 1\nDETECTOR(2, 3) rec[-1]  # random\n")).failures
    assert (hit.line, hit.span.text) == (6, "DETECTOR(2, 3) rec[-1]")
    assert hit.failure_probability == pytest.approx(0.5)
    assert [(cause.kind, cause.line) for cause in hit.causes] == [("broken-parity", 1), ("broken-parity", 4)]
    assert "the parity is X(q[0])," in hit.causes[0].message
    assert "not deterministic" in hit.message


@pytest.mark.parametrize(("gate", "verdict"), [("Z", "pass"), ("H", "fail")])
def test_an_observable_with_paulis(gate, verdict):
    text = f"R 0\nH 0\nOBSERVABLE_INCLUDE(1) X0\n{gate} 0\nOBSERVABLE_INCLUDE(1) X0"
    assert [hit.verdict for hit in qdebug.check(loaded(text)).assertions] == [verdict]


def test_noise_is_kept_as_channels():
    program = loaded("X_ERROR(0.25) 0 1\nE(0.1) X0 Z2\nPAULI_CHANNEL_1(0.1, 0.2, 0.3) 1\nM(0.01) 0")
    flip, correlated, biased, readout = (s.noise for s in all_statements(program.statements) if type(s) is Directive)
    assert (flip.groups, flip.paulis) == (((0,), (1,)), (("X", 0.25),))
    assert (correlated.groups, correlated.paulis, correlated.chain) == (((0, 2),), (("XZ", 0.1),), "first")
    assert dict(biased.paulis) == {"X": 0.1, "Y": 0.2, "Z": 0.3}
    assert readout.flip == 0.01


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("H 0\nT 0", 2, "Gate not found"),
        ("H 0\nCX 0", 2, "even number"),
        ("M 0\nDETECTOR rec[-2]", 2, "no `rec[-2]`"),
        ("M 0\nCX 0 rec[-1]", 2, "cannot be its target"),
        ("H 0\nMPP X0*Z0", 2, "not Hermitian"),
        ("REPEAT 2 {\nH 0", 1, "no closing"),
        ("H 0\n}", 2, "closes no"),
        ("H 0\nREPEAT 0 {\n}", 2, "Stim cannot read"),
        ("REPEAT 1000000000000 {\nH 0\n}", 1, "too many operations"),
        ("H 0\nH é", 2, "Stim cannot read"),
    ],
)
def test_bad_input_is_an_error_at_its_line(text, line, words):
    with pytest.raises(QdebugError) as raised:
        loaded(text)
    assert raised.value.diagnostics[0].line == line
    assert words in raised.value.diagnostics[0].message


def test_without_stim_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "stim", None)
    with pytest.raises(QdebugError, match="pip install"):
        loaded("H 0")


def test_a_folder_includes_stim_files(tmp_path):
    (tmp_path / "code.stim").write_text("H 0")
    assert expand(str(tmp_path)) == [str(tmp_path / "code.stim")]


def test_one_line_is_one_step():
    session = Session(loaded("RX 0 1\nTICK\nX_ERROR(0.1) 0\nREPEAT 2 {\n  MPP Y0*X1 Z0\n  MRY !0\n}\nH 0"))
    assert [session.step_in().span.line for _ in range(6)] == [4, 5, 6, 4, 5, 6]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_line_end_ends_a_comment(line_end):
    lines = ["# a pair", "H 0", "CX 0 1", "M 0 1  # both", "DETECTOR rec[-1] rec[-2]", "DETECTOR rec[-1]"]
    hits = qdebug.check(loaded(line_end.join(lines))).assertions
    assert [(hit.line, hit.verdict) for hit in hits] == [(5, "pass"), (6, "fail")]
