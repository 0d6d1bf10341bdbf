"""A witness is positive on the state that it was made for, and on no state that has a separable split."""

from itertools import combinations

import numpy as np
import pytest

from qdebug.checks.assertions.witness import find_witness, stabilizers_in, uncertified_side
from qdebug.language.gates.kernel import Wires
from qdebug.language.gates.table import standard_gate
from qdebug.runtime.options import Options


def prepared(gates, engine="dense"):
    state = Options(engine).new_engine()
    state.apply(gates)
    return state


def ghz(width):
    return [standard_gate("h", 0), *(standard_gate("cx", k, k + 1) for k in range(width - 1))]


def scrambled(width, seed, is_clifford):
    random, gates = np.random.default_rng(seed), []
    for _ in range(8 * width):
        first, second = random.choice(width, 2, replace=False).tolist()
        turn = standard_gate("u", first, parameters=random.uniform(0, 3, 3).tolist())
        gates += [standard_gate(random.choice(["h", "s", "x"]), first) if is_clifford else turn]
        gates += [standard_gate("cx", first, second)]
    return gates


def value(observable, density, width):
    values, vectors = np.linalg.eigh(density)
    wires = Wires(range(width))
    return values @ observable.of_columns(wires, wires.batch(vectors))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("engine", "is_clifford"), [("dense", False), ("dense", True), ("stabilizer", True)])
def test_a_witness_is_positive_on_its_state_and_on_no_product(engine, is_clifford, seed):
    width = 2 + seed % 3
    state, qubits = prepared(scrambled(width, seed, is_clifford), engine), list(range(width))
    witness, density = find_witness(state, qubits), state.reduced_state(qubits)
    assert (witness is None) == (len(state.product_groups(qubits)) > 1) == bool(uncertified_side(density, qubits))
    for link in witness or ():
        assert value(link.observable, density, width) == pytest.approx(link.ideal)
    wires, random = Wires(qubits), np.random.default_rng(seed)
    for side in (list(each) for size in range(1, width) for each in combinations(qubits, size) if witness):
        # The products that are nearest to the state are the likeliest to fool its witness.
        parts = wires.split(wires.batch(np.linalg.eigh(density)[1][:, -1:]), side)[..., 0]
        left = random.normal(size=(len(parts), 200)) + 1j * random.normal(size=(len(parts), 200))
        products = left[:, None] * (parts.T @ left.conj())[None]
        products = wires.joined(products / np.linalg.norm(products, axis=(0, 1)), side)
        assert np.min([link.observable.of_columns(wires, products) for link in witness], axis=0).max() < 1e-9


@pytest.mark.parametrize("seed", range(8))
def test_stabilizers_are_found_from_amplitudes(seed):
    state = prepared(scrambled(4, seed, is_clifford=True))
    found = stabilizers_in(state, [2, 0, 3, 1])
    assert len(found) == 4
    assert [state.expectation(each.pauli) for each in found] == pytest.approx([each.sign for each in found])
    state.apply([standard_gate("u", 0, parameters=[0.3, 0.4, 0.5])])
    assert stabilizers_in(state, range(4)) is None


@pytest.mark.parametrize("engine", ["dense", "stabilizer"])
def test_correlation_has_no_witness(engine):
    state = prepared(ghz(3), engine)
    assert find_witness(state, [0, 2]) is None
    assert uncertified_side(state.reduced_state([0, 2]), [0, 2]) == [0]


def test_a_wide_state_has_a_witness():
    assert len(find_witness(prepared(ghz(100), "stabilizer"), range(100))) == 99
