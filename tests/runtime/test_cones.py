"""Cones that know what commutes, and sums of Paulis, against the dense engine on the whole state."""

import math
import random

import numpy as np
import pytest

from qdebug.engines.dense.engine import DenseEngine
from qdebug.engines.frame import pauli_sums
from qdebug.engines.interface import BeyondEngine, EngineContext
from qdebug.language.gates.table import standard_gate
from qdebug.runtime import backend
from qdebug.runtime.state import lazy as lazy_state
from qdebug.runtime.state import wide
from tests.support.programs import V3, executed, only_hit
from tests.support.random_claims import DEFINITIONS, assert_same_hits, hits, random_program
from tests.support.reference_state import random_gates


def refuse(*_):
    raise BeyondEngine("beyond-engine", "refused")


def treat_as_wide(patch):
    patch.setattr(backend, "NARROW", 0)
    patch.setattr(lazy_state, "OWN_ENGINE_QUBITS", 0)
    patch.setattr(wide, "OWN_ENGINE_QUBITS", 0)
    patch.setattr(wide, "_TRACES_APART", math.inf)


@pytest.mark.parametrize("seed", range(24))
def test_cones_apart_give_the_verdicts_of_the_whole_state(seed, monkeypatch):
    text = random_program(random.Random(seed), is_dynamic=seed % 2)
    expected = hits(text, engine="dense")
    treat_as_wide(monkeypatch)
    assert_same_hits(hits(text, engine="dense" if seed % 4 < 2 else "auto"), expected, text)


@pytest.mark.parametrize("seed", range(5))
def test_sums_of_paulis_answer_when_no_engine_does(seed, monkeypatch):
    text = random_program(random.Random(seed + 100), is_dynamic=False)
    expected = hits(text, engine="dense")
    treat_as_wide(monkeypatch)
    monkeypatch.setattr(wide.ConeApart, "engine", None)
    monkeypatch.setattr(lazy_state.QuantumState, "cone_engine", refuse)
    assert_same_hits(hits(text), expected, text)


@pytest.mark.parametrize("seed", range(6))
def test_a_truncated_sum_is_within_its_bound(seed, monkeypatch):
    rng, qubits = np.random.default_rng(seed), list(range(5))
    gates = []
    for _ in range(25):
        gates += random_gates("clifford", qubits, 4, rng)
        gates.append(standard_gate("rx", int(rng.integers(5)), parameters=[rng.normal(0, 0.05)]))
    gates += [gate.inverse() for gate in reversed(gates) if gate.unitary.name != "rx"]
    dense = DenseEngine(EngineContext())
    dense.apply(gates)
    monkeypatch.setattr(pauli_sums, "_BOUNDED", pauli_sums._BOUNDED._replace(terms=12))
    value, bound = pauli_sums.RotatedCircuit.of(gates, EngineContext()).expectation(((2, "Z"),), is_last_resort=True)
    assert 0 < abs(value - dense.expectation(((2, "Z"),))) <= bound < 0.25


def kicked_ring(width, steps):
    lines = [f"{V3}{DEFINITIONS}qubit[{width}] q;"]
    for _ in range(steps):
        lines += ["rx(0.6) q;", *(f"zz(0.8) q[{k}], q[{(k + 1) % width}];" for k in range(width))]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(("letters", "width"), [("Z", 5), ("X", 7), ("", 7)])
def test_a_cone_grows_by_one_neighbour_for_each_commuting_layer(letters, width):
    assert wide.WideQuestions()._cone(executed(kicked_ring(40, 3)).state, [20], letters).width == width


def test_a_gate_that_only_flips_the_needed_axis_does_not_widen_the_cone():
    text = V3 + DEFINITIONS + "qubit[30] q; ry(0.4) q;" + "".join(f"echo q[{k + 1}], q[{k}];" for k in range(29))
    assert wide.WideQuestions()._cone(executed(text).state, [29], "Z").width == 1


def test_a_wide_ring_has_the_expectation_of_a_narrow_one():
    claim = "assert-that expval(Z(q[6])) > -1;"
    narrow = only_hit(kicked_ring(13, 4) + claim, engine="dense")
    assert only_hit(kicked_ring(90, 4) + claim, engine="dense").value == pytest.approx(narrow.value, abs=1e-12)


def test_a_failure_is_explained_by_its_outcomes_where_the_whole_state_is_far_wider():
    star = "".join(f"ry(1) q[{k}]; cp(0.3) q[{k}], q[0];" for k in range(2, 40))
    hit = only_hit(f"{V3}qubit[40] q; h q[0]; {star} assert-eq q[0], q[1] {{ |00> }}")
    assert hit.notes == ["expected |00>", "only q[0] is wrong: it reads 1 with probability 0.5"]


def test_the_diagnosis_keeps_a_commuting_gate_but_not_the_past_of_its_other_qubit():
    lines = [V3, "qubit a;", "qubit b;", "h b;", "cz a, b;", "z a;"]
    assert only_hit("\n".join([*lines, "assert-eq a { |1> }"])).cone == [2, 3, 5, 6]
    assert only_hit("\n".join([*lines, "assert-eq a { |0> + |1> }"])).cone == [2, 3, 4, 5, 6]
