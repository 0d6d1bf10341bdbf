"""Proofs of equivalence, against whole matrices on small circuits and against known edits on wide ones."""

import random
from dataclasses import replace
from math import pi

import numpy as np
import pytest

from qdebug.engines.equivalence import proof
from qdebug.engines.equivalence.problem import Problem
from qdebug.engines.equivalence.proof import prove
from qdebug.language.gates.gate import wires_of
from qdebug.language.gates.kernel import basis_state, evolved
from qdebug.language.gates.table import standard_gate as gate

CLIFFORD = {"h": 1, "s": 1, "x": 1, "z": 1, "sx": 1, "cx": 2, "cz": 2, "swap": 2}
GENERAL = CLIFFORD | {"t": 1, "rz": 1, "ry": 1, "cp": 2, "rzz": 2, "ccx": 3}


def random_gate(rng, wires, kinds):
    name = rng.choice([name for name, width in kinds.items() if width <= len(wires)])
    angles = [rng.uniform(0.1, 3)] if name in ("rz", "ry", "cp", "rzz") else []
    return gate(name, *rng.sample(wires, kinds[name]), parameters=angles)


def rewritten(each):
    *controls, target = each.qubits
    if each.unitary.name == "x" and controls:
        return [gate("h", target), gate("c" * len(controls) + "z", *controls, target), gate("h", target)]
    if each.unitary.name == "swap":
        return [gate("cx", *each.qubits), gate("cx", *each.qubits[::-1]), gate("cx", *each.qubits)]
    return [each]


def routed(rng, gates, width, spare):
    """The same circuit on a wider device, in other gates and with swaps all along."""
    places = rng.sample(range(width + spare), width + spare)
    initial, found = dict(enumerate(places[:width])), []
    for each in gates:
        if rng.random() < 0.4 and len(places) > 1:
            a, b = rng.sample(range(len(places)), 2)
            found += rewritten(gate("swap", places[a], places[b]))
            places[a], places[b] = places[b], places[a]
        found += rewritten(each.on(places))
    return Problem(gates, found, initial, dict(enumerate(places[:width])))


def result_of(problem, side, start):
    """The amplitudes in which the ancillas are |0>, with a row for each outcome."""
    same = {wire: wire for wire in problem.initial}
    gates, starts, ends = [(problem.first, same, same), (problem.second, problem.initial, problem.final)][side]
    wires = [starts[wire] for wire in same]
    wires += sorted(wires_of(gates).union(ends.values()) - set(wires))
    state = evolved(np.pad(start, (0, (1 << len(wires)) - len(start))), gates, wires)
    outputs = sorted(same, key=lambda wire: wire in problem.measured)
    bits = [1 << wires.index(ends[wire]) for wire in outputs]
    indices = [sum(bit for k, bit in enumerate(bits) if value >> k & 1) for value in range(1 << len(bits))]
    return state[indices].reshape(1 << len(problem.measured), -1)


def overlap(problem, starts):
    pairs = [(result_of(problem, 0, start), result_of(problem, 1, start)) for start in starts]
    return np.abs(sum((one.conj() * other).sum(axis=1) for one, other in pairs)).sum() / len(starts)


def random_problem(seed):
    rng = random.Random(seed)
    width, kinds = rng.randint(1, 4), rng.choice([CLIFFORD, GENERAL, GENERAL])
    gates = [random_gate(rng, range(width), kinds) for _ in range(rng.randint(1, 14))]
    problem = routed(rng, gates, width, rng.randint(0, 2))
    second, wires = list(problem.second), sorted(wires_of(problem.second))
    for _ in range(rng.choice([0, 1, 1, 1, 2])):
        place = rng.choice([rng.randrange(len(second) + 1), len(second)])
        tiny = gate(rng.choice(["rz", "ry"]), rng.choice(wires), parameters=[3e-3])
        second[place : place + rng.randint(0, 1)] = rng.choice([[], [tiny], [random_gate(rng, wires, kinds)]])
    clean, measured = (frozenset(rng.sample(range(width), rng.choice([0, rng.randint(0, width), width]))) for _ in "cm")
    problem = replace(problem, second=second, clean=clean, measured=measured)
    if rng.random() < 0.3:
        first = [gate("swap", 0, width), *(each.on({**dict(enumerate(range(width))), 0: width}) for each in gates)]
        problem = replace(problem, first=[*first, gate("swap", 0, width)][: len(first) + (rng.random() < 0.9)])
    return problem


@pytest.mark.parametrize("methods", ["all", "cancellation"])
def test_small_pairs_match_their_matrices(monkeypatch, methods, seeds=range(100)):
    if methods == "cancellation":
        monkeypatch.setattr(proof, "_QUICK_DENSE", 0)
        monkeypatch.setattr(proof, "_SLOW_DENSE", 0)
        monkeypatch.setattr(proof, "by_tableau", lambda *_: None)
    verdicts = []
    for seed in seeds:
        problem = random_problem(seed)
        width, fixed = len(problem.initial), sum(1 << wire for wire in problem.clean)
        is_equal = overlap(problem, [basis_state(width, k) for k in range(1 << width) if not k & fixed]) > 1 - 1e-11
        found = prove(problem)
        verdicts.append(found.verdict)
        assert found.verdict in ("equal" if is_equal else "different", "undecided"), seed
        if found.witness:
            assert wires_of(found.witness.preparation).isdisjoint(problem.clean), seed
            start = evolved(basis_state(width), found.witness.preparation)
            seen = overlap(
                replace(problem, measured=frozenset()) if found.witness.before_measurement else problem, [start]
            )
            assert seen < 1 - 1e-10 and found.witness.similarity in (None, pytest.approx(seen, abs=1e-6)), seed
        assert found.witness or found.verdict != "different" or methods != "all", seed
    assert verdicts.count("undecided") <= (0 if methods == "all" else len(seeds) // 8)
    assert min(verdicts.count("equal"), verdicts.count("different")) > len(seeds) // 5


def brickwork(rng, width, depth):
    gates = []
    for _ in range(depth):
        wires = rng.sample(range(width), width)
        gates += [gate("u", wire, parameters=[rng.uniform(0.3, 2.8) for _ in range(3)]) for wire in wires]
        gates += [gate("cx", *wires[k : k + 2]) for k in range(0, width - 1, 2)]
    return gates


@pytest.mark.parametrize("seed", range(3))
def test_a_fault_in_a_wide_deep_circuit_is_found(seed):
    rng = random.Random(seed)
    problem = routed(rng, brickwork(rng, 40, 8), 40, 10)
    assert prove(problem).verdict == "equal"
    place = rng.choice([k for k, each in enumerate(problem.second) if each.unitary.name == "u"])
    changed = list(problem.second)
    changed[place] = gate("u", *changed[place].qubits, parameters=[1, 2, 3])
    found = prove(replace(problem, second=changed))
    assert (found.verdict, found.places[1].gates, found.places[1].edit) == ("different", (place,), "change")
    assert problem.first[found.places[0].gates[0]].unitary is problem.second[place].unitary
    assert found.witness.similarity < 1


def test_another_final_order_is_named():
    first = brickwork(random.Random(0), 30, 4)
    found = prove(Problem.on_same_wires(first, [*first, gate("swap", 3, 7)], range(30)))
    assert found.verdict == "different"
    assert {wire: end for wire, end in found.order.items() if wire != end} == {3: 7, 7: 3}


def test_a_phase_that_spreads_through_reversible_logic_is_erased():
    rng = random.Random(0)
    start, logic = brickwork(rng, 30, 3), [gate("ccx", *rng.sample(range(30), 3)) for _ in range(60)]
    problem = Problem.on_same_wires([*start, *logic], [*start, gate("t", 4), *logic], range(30))
    assert prove(problem).verdict == "different"
    found = prove(replace(problem, measured=frozenset(range(30))))
    assert (found.verdict, found.phases_only) == ("equal", True)


@pytest.mark.parametrize(("fault", "verdict"), [("rx", "equal"), ("ry", "different")])
def test_a_rotation_that_spreads_through_clifford_gates_is_followed_into_the_measurements(fault, verdict):
    start = brickwork(random.Random(0), 30, 6)
    end = [*(gate("cx", wire, wire + 1) for wire in range(29)), *(gate("h", wire) for wire in range(30))]
    problem = Problem.on_same_wires([*start, *end], [*start, gate(fault, 0, parameters=[0.3]), *end], range(30))
    found = prove(replace(problem, measured=frozenset(range(30))))
    assert (found.verdict, found.may_be_erased) == (verdict, False)


def test_a_gate_with_many_controls_cancels_against_itself():
    gates = [*brickwork(random.Random(0), 30, 2), gate("mcx", *range(30)), gate("t", 3)]
    assert prove(Problem.on_same_wires(gates, list(gates), range(30))).verdict == "equal"


def test_a_difference_on_one_basis_state_of_many_is_seen():
    problem = Problem.on_same_wires([], [gate("mcphase", *range(13), parameters=[pi / 1000])], range(13))
    assert prove(problem).verdict == "different"


def test_unrelated_wide_circuits_are_not_guessed_at(monkeypatch):
    monkeypatch.setattr(proof, "_SEARCH_SECONDS", 0.1)
    first, second = (brickwork(random.Random(seed), 40, 12) for seed in (1, 2))
    assert prove(Problem.on_same_wires(first, second, range(40))).verdict != "equal"
