"""The finest product split, from an engine's plain questions alone and with each engine's own exact test."""

import numpy as np
import pytest

from qdebug.engines.dd.engine import DiagramEngine
from qdebug.engines.interface import BeyondEngine
from qdebug.engines.mps.engine import MpsEngine
from qdebug.engines.splitting import product_groups
from qdebug.language.gates.table import standard_gate as gate
from tests.support.reference_state import ReferenceState, random_gates
from tests.support.wide_circuits import braided, cluster, even_parity, ghz, prepared, ring, rotations, w_state


def span(*bounds):
    return list(range(*bounds))


def generic_groups(gates, qubits):
    return product_groups(prepared(MpsEngine, gates), qubits)


@pytest.mark.parametrize("seed", range(12))
def test_random_states_split_as_a_search_of_all_subsets_says(seed):
    random = np.random.default_rng(seed)
    order = random.permutation(10).tolist()
    family = ("clifford", "general")[seed % 2]
    parts = np.split(order, [4, 7] if seed % 3 else [5])
    gates = [each for part in parts for each in random_gates(family, part.tolist(), 14, random)] + rotations(order)
    reference, asked = ReferenceState(order), random.permutation(10)[:8].tolist()
    reference.apply(gates)
    expected = reference.product_groups(asked)
    assert generic_groups(gates, asked) == expected
    for kind in (MpsEngine, DiagramEngine):
        assert prepared(kind, braided([gates], span(10))).product_groups(asked) == expected


@pytest.mark.parametrize("shape", [ring, cluster, ghz, w_state])
@pytest.mark.parametrize("width", [4, 5, 14])
def test_rotated_states_are_one_group_in_any_order(shape, width):
    asked = np.random.default_rng(width).permutation(width).tolist()
    assert generic_groups(shape(span(width)) + rotations(asked), asked) == [asked]


@pytest.mark.parametrize("width", [3, 8, 12])
def test_a_parity_that_no_subset_shows_is_found(width):
    qubits = span(width)
    gates = even_parity(qubits, span(100, 100 + width))
    assert generic_groups(gates, qubits) == [qubits]
    assert generic_groups(gates + rotations(qubits), qubits) == [qubits]


def test_small_pure_groups_split_off_at_any_width():
    groups = [[k, k + 10, k + 20] for k in range(10)] + [[30], [31]]
    gates = [each for group in groups for each in ghz(group)] + rotations(span(31))
    assert generic_groups(gates, span(32)) == groups


def test_a_wide_split_without_proof_is_refused():
    with pytest.raises(BeyondEngine, match="cannot prove"):
        generic_groups(ghz(span(8)) + ghz(span(8, 16)), span(16))


@pytest.mark.parametrize("kind", [MpsEngine, DiagramEngine])
@pytest.mark.parametrize(("angle", "is_entangled"), [(1e-8, True), (1e-10, False)])
@pytest.mark.parametrize("width", [2, 12])
def test_weak_entanglement_is_judged_by_distance_and_not_by_its_square(kind, angle, is_entangled, width):
    qubits = span(width)
    gates = [gate("ry", 0, parameters=[angle]), *ghz(qubits)[1:], *rotations(qubits[:3])]
    assert prepared(kind, gates).product_groups(qubits) == ([qubits] if is_entangled else [[k] for k in qubits])


WIDE = {
    "cluster": ([cluster(span(200)), rotations(span(200))], [span(200)]),
    "two ghz": ([ghz(span(0, 120, 2)), ghz(span(1, 120, 2))], [span(0, 120, 2), span(1, 120, 2)]),
    "two w": ([w_state(span(0, 120, 2)), w_state(span(1, 120, 2))], [span(0, 120, 2), span(1, 120, 2)]),
    "two clusters": ([cluster(span(50)), cluster(span(50, 100))], [span(50), span(50, 100)]),
    "woven clusters": ([cluster(span(k, 60, 3)) for k in range(3)], [span(k, 60, 3) for k in range(3)]),
    "parts of two ghz": ([ghz(span(0, 90, 2)), ghz(span(1, 90, 2))], [span(0, 80, 2), span(1, 80, 2)]),
    "ends of a cluster": ([cluster(span(100))], [span(30), span(60, 100)]),
    "parity": ([even_parity(span(0, 128, 2), span(1, 128, 2))], [span(0, 128, 2)]),
    "parity less one": ([even_parity(span(0, 40, 2), span(1, 40, 2))], [[k] for k in range(0, 38, 2)]),
    "two parities": (
        [even_parity(span(k, 80, 4), span(k + 1, 80, 4)) for k in (0, 2)],
        [span(0, 80, 4), span(2, 80, 4)],
    ),
}


@pytest.mark.parametrize("kind", [MpsEngine, DiagramEngine])
@pytest.mark.parametrize("name", WIDE)
def test_wide_states(kind, name):
    circuits, groups = WIDE[name]
    asked = sorted(qubit for group in groups for qubit in group)
    if kind is MpsEngine:
        circuits = [*circuits, rotations(asked)]
    elif name == "cluster":
        circuits = [circuits[0], [gate("rz", qubit, parameters=[0.1 * qubit]) for qubit in asked]]
    assert prepared(kind, braided(circuits, span(max(asked) + 2))).product_groups(asked) == groups


def test_groups_that_were_entangled_and_freed_again_are_told_apart():
    evens, odds = span(0, 60, 2), span(1, 60, 2)
    ladder = [gate("cp", *pair, parameters=[0.7]) for pair in zip(evens, odds, strict=True)]
    engine = prepared(MpsEngine, cluster(evens) + w_state(odds) + rotations(span(60)) + ladder)
    assert engine.product_groups(span(60)) == [span(60)]
    engine.apply([each.inverse() for each in ladder])
    assert engine.product_groups(span(60)) == [evens, odds]
    assert engine.entangled_with(1) == odds[1:]
