"""Random dynamic programs against an oracle that forks at every measurement and reset, on Qiskit's states.

Light cones, deferred outcomes, irrelevant measurements and merged paths must all leave the answers unchanged.
"""

import itertools
import random
from collections import defaultdict

import numpy as np
import pytest
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Statevector, partial_trace

import qdebug
from qdebug.runtime import backend
from tests.support.programs import probabilities

GATES = get_standard_gate_name_mapping()
QUBITS, BITS = 5, 3


def random_steps(rng, clifford):
    for _ in range(rng.randint(8, 22)):
        kind = rng.choices(["gate", "if", "measure", "reset", "sup", "ent", "eq"], [11, 2, 3, 2, 1, 1, 1])[0]
        name = rng.choice(["h", "h", "x", "s", "cx", "cx", "cz", "swap"] + ([] if clifford else ["t", "ch", "ccx"]))
        width = GATES[name].num_qubits if kind in ("gate", "if") else 1 if kind in ("measure", "reset") else 2
        yield kind, name, rng.sample(range(QUBITS), width + (kind == "ent" and rng.random() < 0.3)), rng.randrange(BITS)


def as_text(steps):
    lines = [f"qreg q[{QUBITS}]; creg c[{BITS}];"]
    for kind, name, qubits, bit in steps:
        on = ", ".join(f"q[{qubit}]" for qubit in qubits)
        forms = {"gate": f"{name} {on};", "if": f"if (c[{bit}] == 1) {name} {on};", "reset": f"reset {on};"}
        forms |= {"measure": f"measure {on} -> c[{bit}];", "eq": f"assert-eq 0.6, {on} {{ 1, 0, 0, 0 }}"}
        lines.append(forms.get(kind, f"assert-{kind} {on};"))
    return "\n".join(lines)


def reduced(state, qubits):
    return partial_trace(state, [q for q in range(state.num_qubits) if q not in qubits])


def holds(kind, state, qubits):
    density = reduced(state, qubits)
    if kind == "sup":
        return np.count_nonzero(density.probabilities() > 1e-12) > 1
    if kind == "eq":
        return density.data[0, 0].real >= 0.36 - 1e-9
    count = len(qubits)
    for lone in range(count):  # With at most three targets, every split has a lone side.
        order = [lone, *(k for k in range(count) if k != lone)]
        axes = [count - 1 - k for k in order[::-1]]
        whole = density.data.reshape([2] * 2 * count).transpose(axes + [count + a for a in axes])
        product = np.kron(reduced(density, order[1:]).data, reduced(density, order[:1]).data)
        if np.linalg.norm(whole.reshape(product.shape) - product) < 1e-9:
            return False
    return True


def collapsed(paths, qubit, bit):
    """`bit` is None for a reset."""
    for (weight, state, bits), value in itertools.product(paths, (0, 1)):
        kept = np.where((np.arange(2**QUBITS) >> qubit) & 1 == value, state.data, 0)
        if (odds := np.vdot(kept, kept).real) > 1e-12:
            after = Statevector(kept / np.sqrt(odds))
            if bit is None:
                yield weight * odds, after.evolve(GATES["x"], [qubit]) if value else after, bits
            else:
                yield weight * odds, after, bits & ~(1 << bit) | value << bit


def brute_force(steps):
    paths, failures = [(1.0, Statevector.from_int(0, 2**QUBITS), 0)], []
    for kind, name, qubits, bit in steps:
        if kind in ("gate", "if"):
            paths = [
                (w, s.evolve(GATES[name], qubits) if kind == "gate" or c >> bit & 1 else s, c) for w, s, c in paths
            ]
        elif kind in ("measure", "reset"):
            paths = list(collapsed(paths, qubits[0], bit if kind == "measure" else None))
        else:
            failures.append(sum(weight for weight, state, _ in paths if not holds(kind, state, qubits)))
    totals = defaultdict(float)
    for weight, _, bits in paths:
        totals[format(bits, f"0{BITS}b")] += weight
    return failures, totals


@pytest.mark.parametrize("engine", ["auto", "dense", "dd", "mps", "stabilizer"])
@pytest.mark.parametrize("narrow", [20, 0], ids=["shared-state", "own-light-cones"])
def test_failure_probabilities_and_outputs(engine, narrow, monkeypatch):
    monkeypatch.setattr(backend, "NARROW", narrow)
    for seed in range(120 if engine == "auto" else 25):
        steps = list(random_steps(random.Random(seed + narrow * 1000), clifford=engine == "stabilizer"))
        text, (failures, totals) = as_text(steps), brute_force(steps)
        hits = qdebug.check(text, engine=engine).assertions
        assert [hit.failure_probability for hit in hits] == pytest.approx(failures, abs=1e-9), text
        assert [hit.verdict for hit in hits] == ["fail" if odds else "pass" for odds in failures], text
        if engine == "auto" and "measure" in text:
            assert probabilities(text) == pytest.approx(totals, abs=1e-9), text
