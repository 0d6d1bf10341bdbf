"""The automatic engine: what it keeps apart, which engine it picks, and that a change of engine keeps the state."""

import cmath
import math
import subprocess
import sys

import numpy as np
import pytest

from qdebug.engines.auto import factor, methods, product
from qdebug.engines.auto.methods import Method
from qdebug.engines.choice import create_engine
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.engines.sparse import SparseEngine
from qdebug.language.gates.table import standard_gate as gate
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.limits import Limits
from tests.support.engine_checks import check_run
from tests.support.reference_state import FAMILIES, ReferenceState, random_gates, scrambled


def after(gates, said=None, **limits):
    engine = create_engine("auto", EngineContext(Limits(**limits), explain=([] if said is None else said).append))
    engine.apply(gates)
    return engine


def rotation(name, angle, *qubits):
    return gate(name, *qubits, parameters=[angle])


def chain(name, qubits):
    return [gate(name, qubit, qubit + 1) for qubit in qubits[:-1]]


def cluster(qubits):
    return [gate("h", qubit) for qubit in qubits] + chain("cz", qubits)


def toffoli(a, b, c):
    steps = [("h", c), ("cx", b, c), ("tdg", c), ("cx", a, c), ("t", c), ("cx", b, c), ("tdg", c), ("cx", a, c)]
    steps += [("t", b), ("t", c), ("h", c), ("cx", a, b), ("t", a), ("tdg", b), ("cx", a, b)]
    return [gate(*step) for step in steps]


def adder(width):
    """Cuccaro's: adds qubits 1, 3, 5, … to qubits 2, 4, 6, …, with its Toffolis in h, t and cx."""
    triples = [(max(2 * k - 1, 0), 2 * k + 2, 2 * k + 1) for k in range(width)]
    gates = [each for c, b, a in triples for each in (gate("cx", a, b), gate("cx", a, c), *toffoli(c, b, a))]
    return gates + [
        each for c, b, a in triples[::-1] for each in (*toffoli(c, b, a), gate("cx", a, c), gate("cx", c, b))
    ]


def load(value, qubits):
    return [gate("x", qubit) for place, qubit in enumerate(qubits) if value >> place & 1]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(3))
def test_the_sparse_engine_agrees_with_qiskit(family, seed):
    check_run(SparseEngine(EngineContext(), 1 << 20), family, 4 + 2 * seed, np.random.default_rng(seed))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(8))
def test_tiny_budgets_force_changes_of_engine_that_keep_the_state(family, seed, monkeypatch):
    monkeypatch.setattr(factor, "_LARGEST_ALWAYS_DENSE", 1)
    monkeypatch.setattr(factor, "_SPARSENESS", 1)
    monkeypatch.setattr(product, "_SMALL_TABLE", 200)
    monkeypatch.setattr(methods, "_STABILIZER", Method("stabilizer", 0, 2 if seed % 2 else 99))
    monkeypatch.setattr(methods, "_SMALL_TABLE", Method("sparse", 400, 2 + seed % 4))
    monkeypatch.setattr(methods, "_SMALL_BONDS", Method("mps", 2, 2 + seed % 3))
    monkeypatch.setattr(methods, "_MIDDLE", (Method("dd", 12, 3), Method("mps", 4, 4)))
    monkeypatch.setattr(methods, "_DENSE_SECONDS", 1)
    check_run(after([]), family, 8, np.random.default_rng(seed), has_phase=not seed % 2)


@pytest.mark.parametrize("superposed", [0, 3])
def test_a_wide_adder_of_decomposed_toffolis(superposed):
    first, second = range(1, 401, 2), range(2, 402, 2)
    a, b = 3**125 >> superposed << superposed, 5**85
    engine = after(load(a, first) + load(b, second) + [gate("h", k) for k in first[:superposed]] + adder(200))
    sums = {(a + k + b) % 2**200: 0.5**superposed for k in range(1 << superposed)}
    assert engine.distribution(second, 100) == pytest.approx(sums)
    assert engine.entangled_with(first[100]) == []
    assert engine.error < 1e-11
    assert engine.memory < 100_000


def test_decomposed_toffolis_on_many_terms():
    first, second = range(1, 61, 2), range(2, 62, 2)
    engine = after(load(2**30 - 77, second) + [gate("h", k) for k in first[:11]] + adder(30))
    wanted = {k | (k - 77) % 2**30 << 30: 2**-5.5 for k in range(2**11)}
    assert engine.fidelity([*first, *second], wanted) == pytest.approx(1)


def test_phase_kickback_entangles_nothing():
    inputs = list(range(129))
    layer = [gate("h", k) for k in inputs]
    engine = after([gate("x", 129), gate("h", 129), *layer, *(gate("cx", k, 129) for k in inputs), *layer])
    assert engine.distribution(inputs, 1) == pytest.approx({2**129 - 1: 1})


@pytest.mark.parametrize("angle", [1e-6, 3e-8])
def test_faint_entanglement_is_not_rounded_away(angle):
    gates = [gate("h", k) for k in range(8)] + [rotation("cp", angle, k, k + 1) for k in range(7)]
    assert after(gates).product_groups(list(range(9))) == [list(range(8)), [8]]


def test_what_is_dropped_is_counted():
    assert after([rotation("rx", 1e-13, 0)] * 1000).error == pytest.approx(5e-11)


def test_ghz_and_its_collapse():
    qubits = list(range(130))
    engine = after([gate("h", 0), *chain("cx", qubits)])
    assert engine.product_groups(qubits[1:]) == [qubits[1:]]
    assert engine.fidelity(qubits, {0: 0.5**0.5, 2**130 - 1: 0.5**0.5}) == pytest.approx(1)
    measured = engine.copy()
    measured.project(77, 1)
    assert measured.product_groups(qubits) == [[k] for k in qubits]
    assert set(engine.sample(qubits, 50, np.random.default_rng(0))) == {0, 2**130 - 1}


def test_a_repetition_code_keeps_a_non_clifford_state_through_syndrome_rounds():
    data = list(range(0, 1001, 2))
    engine = after([rotation("ry", 0.7, 0), gate("t", 0), *(gate("cx", k, k + 2) for k in data[:-1]), gate("x", 400)])
    for flagged in ([399, 401], [], []):
        engine.apply([gate("cx", k + side, k) for k in range(1, 1000, 2) for side in (-1, 1)])
        outcomes = {k: round(engine.probability({k: 1})) for k in range(1, 1000, 2)}
        assert [k for k, outcome in outcomes.items() if outcome] == flagged
        for k, outcome in outcomes.items():
            engine.project(k, outcome)
        engine.apply([gate("x", k) for k in [*flagged, 400] if flagged])
    wanted = {0: math.cos(0.35), 2**501 - 1: math.sin(0.35) * cmath.exp(0.25j * math.pi)}
    assert engine.fidelity(data, wanted) == pytest.approx(1)


def test_a_cluster_state_moves_from_the_stabilizer_engine_when_a_t_gate_comes():
    qubits, said = list(range(200)), []
    engine = after(cluster(qubits), said)
    assert "stabilizer" in said[-1]
    assert engine.product_groups(qubits) == [qubits]
    engine.project(2, 1)
    engine.apply([gate("t", 0), gate("cz", 0, 1)])
    assert "mps" in said[-1]
    assert engine.fidelity([0, 1], {0: 0.5, 1: 0.5 * 1j**0.5, 2: -0.5, 3: -0.5 * 1j**0.5}) == pytest.approx(1)


def test_the_engine_of_a_wide_random_clifford_circuit_is_named():
    said = []
    after(random_gates("clifford", list(range(100)), 2000, np.random.default_rng(0)), said)
    assert "stabilizer" in said[-1]


def test_wide_clifford_circuits_run_without_stim(monkeypatch):
    monkeypatch.setitem(sys.modules, "stim", None)
    said = []
    assert after(cluster(range(60)), said).probability({0: 1, 59: 0}) == pytest.approx(0.25)
    assert "stabilizer" in said[-1]


def test_a_wide_brickwork_matches_its_light_cone():
    random, gates = np.random.default_rng(0), []
    for layer in range(4):
        gates += [rotation("ry", random.uniform(0, 3), k) for k in range(100)]
        gates += [gate("cx", k, k + 1) for k in range(layer % 2, 99, 2)]
    reference = ReferenceState(list(range(45, 57)))
    reference.apply([each for each in gates if set(each.qubits) <= set(reference.qubits)])
    np.testing.assert_allclose(after(gates).reduced_state([50, 51]), reference.reduced_state([50, 51]), atol=1e-9)


def test_grover_with_many_controls_and_a_chain_of_ancillas():
    inputs, ancillas = list(range(12)), list(range(12, 23))
    ladder = [gate("ccx", k + 1, ([0, *ancillas])[k], ancillas[k]) for k in range(11)]
    layer, flips = ([gate(name, k) for k in inputs] for name in "hx")
    step = [*ladder, gate("z", 22), *ladder[::-1], *layer, *flips, gate("mcz", *inputs), *flips, *layer]
    engine = after(layer + step * 5)
    assert engine.probability(dict.fromkeys(inputs, 1)) == pytest.approx(math.sin(11 * math.asin(1 / 64)) ** 2)
    assert engine.memory < 1 << 22


def test_questions_across_many_factors():
    engine = after([each for k in range(0, 60, 2) for each in (gate("h", k), gate("cx", k, k + 1))])
    halves = list(range(0, 60, 2))
    assert engine.fidelity(halves, {0: 0.6, 2**30 - 1: 0.8}) == pytest.approx(2**-30)
    assert engine.fidelity(range(60), {0: 0.6, 2**60 - 1: 0.8}) == pytest.approx(1.96 * 2**-30)
    outcomes = engine.sample(range(60), 200, np.random.default_rng(0))
    assert len(outcomes) == 200
    assert all((outcome ^ outcome >> 1) & 4**30 // 3 == 0 for outcome in outcomes)
    with pytest.raises(BeyondEngine):
        engine.distribution(halves, 1000)


def test_paths_that_meet_again_have_one_fingerprint():
    start = after([rotation("ry", 1, 0), gate("cx", 0, 3), gate("h", 1), gate("cx", 1, 2), gate("cx", 0, 1)])
    start.apply([gate("h", 0)])
    mended, unmended = set(), set()
    for z, x in np.ndindex(2, 2):
        path = start.copy()
        path.project(0, z)
        path.project(1, x)
        unmended.add(path.fingerprint(frozenset({0, 1})))
        path.apply([gate("x", 2)] * x + [gate("z", 2)] * z)
        mended.add(path.fingerprint(frozenset({0, 1})))
    assert (len(mended), len(unmended)) == (1, 4)
    assert None not in mended


def test_the_refusal_says_what_was_tried_and_what_would_help():
    with pytest.raises(BeyondEngine, match=r"40 entangled qubits.*mps:.*dense:.*--max-memory") as refusal:
        after(scrambled(list(range(40)), 20, np.random.default_rng(0)), max_memory=1 << 20)
    assert "fewer qubits" in refusal.value.diagnostics[0].help


def test_factors_share_the_memory_limit():
    random = np.random.default_rng(0)
    engine = after(scrambled(list(range(14)), 12, random), max_memory=600_000)
    with pytest.raises(BeyondEngine, match="with the other qubits"):
        engine.apply(scrambled(list(range(20, 34)), 12, random))


def test_progress_counts_each_gate_once():
    counts, gates = [], random_gates("reversible", list(range(18)), 700, np.random.default_rng(0))
    create_engine("auto", EngineContext(advance=counts.append)).apply(gates)
    assert sum(counts) == len(gates)


def test_small_programs_import_no_heavy_library():
    script = """
import sys
from qdebug.engines.choice import create_engine
from qdebug.engines.interface import EngineContext
from qdebug.language.gates.table import standard_gate
engine = create_engine("auto", EngineContext())
engine.apply([standard_gate("h", k) for k in range(14)] + [standard_gate("cz", k, k + 1) for k in range(13)])
engine.product_groups(range(9))
print(sorted({"stim", "mqt", "scipy", "networkx"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_an_unknown_engine_name():
    with pytest.raises(InputError, match="did you mean `dense`"):
        create_engine("dens", EngineContext())
